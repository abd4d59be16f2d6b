"""A schedule as the shell, the API and a page show it."""

from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from attrs import evolve, frozen

from nursery_tasks.chat.parsing.repeat import repeat_of
from nursery_tasks.chat.texts import Texts
from nursery_tasks.orders.order import CHAT, Ending
from nursery_tasks.orders.request import Request
from nursery_tasks.schedules.recurrence import Recurrence
from nursery_tasks.schedules.schedule import Run, Schedule, Wait, reason_text

_SAY = Texts("en")


@frozen(kw_only=True)
class ScheduleRun:
    """It has an `order_id`, or was `skipped`. `due_at` is null for one that somebody asked for.

    `complete` is as in its order's receipt, and null while there is none.
    """

    due_at: datetime | None
    ran_at: datetime
    order_id: int | None
    leads: int | None
    complete: bool | None
    skipped: str | None
    outcome: str


@frozen(kw_only=True)
class ScheduleRecord:
    """Times are in its `time_zone`. A run that is due and has not begun is the first of `next_runs`."""

    id: int
    status: Literal["active", "paused", "waiting"]
    client: str | None
    order: str
    when: str
    cron: str
    stride: int
    time_zone: str
    delivery: Literal["kept", "chat"]
    max_calls: int | None
    next_runs: list[datetime]
    waiting_for: Wait | None
    last_run: ScheduleRun | None
    created_at: datetime


def schedule_record(schedule: Schedule, now: datetime) -> ScheduleRecord:
    recurrence, zone = schedule.recurrence, ZoneInfo(schedule.time_zone)
    return ScheduleRecord(
        id=schedule.id,
        status="paused" if schedule.paused else "waiting" if schedule.waiting_for else "active",
        client=schedule.client_tag,
        order=order_text(schedule.request),
        when=times_text(recurrence),
        cron=recurrence.cron,
        stride=recurrence.stride,
        time_zone=schedule.time_zone,
        delivery="chat" if schedule.origin.kind == CHAT else "kept",
        max_calls=schedule.max_calls,
        next_runs=[run.astimezone(zone) for run in schedule.next_runs(now)],
        waiting_for=schedule.waiting_for,
        last_run=run_record(schedule.last_run, schedule.time_zone) if schedule.last_run else None,
        created_at=schedule.created_at.astimezone(zone),
    )


def order_text(request: Request) -> str:
    return _SAY.request(evolve(request, fresh=False), full=True)


def times_text(recurrence: Recurrence) -> str:
    words = _SAY.repeat(repeat) if (repeat := repeat_of(recurrence)) else str(recurrence)
    return words[0].lower() + words[1:]


def run_record(run: Run, zone: str) -> ScheduleRun:
    return ScheduleRun(
        due_at=run.due_at and run.due_at.astimezone(ZoneInfo(zone)),
        ran_at=run.ran_at.astimezone(ZoneInfo(zone)),
        order_id=run.order_id,
        leads=run.leads,
        complete=run.receipt.complete if run.receipt else None,
        skipped=run.skipped,
        outcome=_outcome(run),
    )


def _outcome(run: Run) -> str:
    if run.skipped:
        return f"skipped: {reason_text(run.skipped)}"
    if run.state != "done":
        return f"order {run.order_id}: {'waiting' if run.state == 'accepted' else run.state}"
    leads = f"{run.leads:,} new lead{'s' * (run.leads != 1)}" if run.leads else "nothing new"
    if run.receipt and run.receipt.ending is Ending.COMPLETE and not run.receipt.complete:
        leads += ", may be incomplete"
    return f"order {run.order_id}: {leads}{', partial' * run.partial}"

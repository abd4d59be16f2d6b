"""SCHEDULES: a person makes, sees and ends the schedules whose lists come to their chat."""

from attrs import evolve

from config.settings import Settings
from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.chat.parsing.repeat import Repeat, repeat_of
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.accounts import Account
from nursery_tasks.database.pool import Connection
from nursery_tasks.orders.lifecycle import cancel_order
from nursery_tasks.orders.order import Origin
from nursery_tasks.orders.request import Request
from nursery_tasks.runtime.text import one_line
from nursery_tasks.schedules import registry
from nursery_tasks.schedules.schedule import Run, Schedule

_OPEN_ORDERS = "SELECT id FROM leadline.orders WHERE finished_at IS NULL AND schedule_id = ANY ($1::bigint[])"
# So that the most schedules that a person can have fit in one message.
_REQUEST_LENGTH = 70


async def add(
    connection: Connection,
    account: Account,
    request: Request,
    repeat: Repeat,
    origin: Origin,
    settings: Settings,
) -> str:
    """Raises ``OrderRefused`` or ``TooManySchedules``."""
    say = Texts(origin.language)
    added = await registry.add_schedule(connection, account, request, origin, repeat.recurrence, settings)
    return say("schedule_added", number=added.id, next=say.moment(added.next_run_at, added.time_zone))


async def listing(connection: Connection, account: Account, say: Texts) -> str:
    if not (schedules := await registry.list_schedules(connection, account_id=account.id)):
        return say("schedules_none")
    lines = [say("schedule_line", **_named(one, say), state=_state(one, say)) for one in schedules]
    return say("schedules_list", schedules="\n".join(lines), number=schedules[0].id)


async def end(connection: Connection, account: Account, schedule_id: int | None, say: Texts) -> str:
    """One, or with None all. A list that is being made is cancelled, so nothing more is charged."""
    schedules = await registry.list_schedules(connection, account_id=account.id)
    ended = [
        await registry.remove_schedule(connection, one.id)
        for one in schedules
        if schedule_id in (None, one.id)
    ]
    for order in await connection.fetch(_OPEN_ORDERS, [schedule.id for schedule in ended]):
        await cancel_order(connection, order["id"], notifiers())
    lines = [say("schedule_ended", **_named(schedule, say)) for schedule in ended]
    return "\n".join(lines) or (
        say("schedules_none") if schedule_id is None else say("schedule_unknown", number=schedule_id)
    )


def _named(schedule: Schedule, say: Texts) -> dict[str, object]:
    repeat, request = repeat_of(schedule.recurrence), say.request(evolve(schedule.request, fresh=False))
    return {
        "number": schedule.id,
        "request": one_line(request, _REQUEST_LENGTH) + "…" * (len(request) > _REQUEST_LENGTH),
        "when": say.repeat(repeat) if repeat else str(schedule.recurrence),
    }


def _state(schedule: Schedule, say: Texts) -> str:
    if schedule.paused:
        return say("schedule_paused")
    moment = say.moment(schedule.next_run_at, schedule.time_zone)
    parts = [say("schedule_due") if schedule.waiting_for else say("schedule_next", next=moment)]
    if run := schedule.last_run:
        parts.append(say("schedule_last", outcome=_outcome(run, say)))
    return "; ".join(parts)


def _outcome(run: Run, say: Texts) -> str:
    if run.state in (None, "failed"):
        return say("schedule_no_list")
    return say("order_open") if run.leads is None else say("order_leads", count=run.leads)

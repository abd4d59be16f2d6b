"""One run of a schedule. Each function is a transaction.

A due time becomes an order, is skipped or waits. The first two commit with the move to the next time, so
each happens once. Times that pass while one waits, or while no daemon runs, are part of it.
"""

from datetime import datetime

import structlog
from attrs import evolve

from config.settings import Settings
from nursery_tasks.clients.accounts import Account, lock_account, may_order
from nursery_tasks.database.incidents import raise_alert
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.lifecycle import place_order
from nursery_tasks.orders.order import CHAT
from nursery_tasks.orders.refusals import OrderRefused, Refusal, refusal_sentence
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.schedules.notifier import ScheduleNotifier, ScheduleNotifiers
from nursery_tasks.schedules.recurrence import run_after
from nursery_tasks.schedules.registry import (
    KEPT_RUNS,
    database_time,
    find_schedule,
    lock_schedule,
    usual_zone,
)
from nursery_tasks.schedules.schedule import Schedule, Skip, Wait, reason_text

log = structlog.get_logger()
SQL = load_statements(__file__)

_PASSING = {Refusal.QUEUE_FULL: Wait.QUEUE, Refusal.QUOTA_USED: Wait.QUOTA}
_RETRY_SECONDS = {Wait.OWN_ORDER: 5, Wait.QUEUE: 15, Wait.QUOTA: 300, Wait.FAULT: 600}
_USUAL_RETRY_SECONDS = 60


class CannotRunNow(BadInput):
    pass


async def run_schedule(
    connection: Connection, schedule_id: int, settings: Settings, notifiers: ScheduleNotifiers
) -> int:
    """One more run, now, even of a paused one. Returns the order. Raises ``OrderRefused`` or ``BadInput``."""
    schedule, account = await _lock(connection, schedule_id, settings)
    notifier = notifiers.get(schedule.origin.kind, ScheduleNotifier())
    if obstacle := await _obstacle(connection, schedule, account, settings, notifier):
        raise CannotRunNow(f"Schedule {schedule_id} cannot run now: {reason_text(obstacle)}.")
    now = await database_time(connection)
    # It stands for a run that was due, which would otherwise search again straight after it.
    return await _place(connection, schedule, account, settings, now)


async def run_if_due(
    connection: Connection, schedule_id: int, settings: Settings, notifiers: ScheduleNotifiers
) -> None:
    schedule, account = await _lock(connection, schedule_id, settings)
    if not schedule.is_due(now := await database_time(connection)):
        return
    notifier = notifiers.get(schedule.origin.kind, ScheduleNotifier())
    match await _obstacle(connection, schedule, account, settings, notifier):
        case Wait() as reason:
            await _wait(connection, schedule, reason, notifier)
        case Skip() as reason:
            if await _skip(connection, schedule, reason, now) and reason is Skip.NO_ACCESS:
                await _alert(connection, schedule, reason, f"was skipped: {reason_text(reason)}.")
        case None:
            try:
                order_id = await _place(connection, schedule, account, settings, now)
                log.info("A schedule placed its order.", schedule_id=schedule_id, order_id=order_id)
            except OrderRefused as refusal:
                await _refused(connection, schedule, refusal, settings, notifier, now)


async def set_aside(connection: Connection, schedule_id: int, cause: str) -> None:
    """For one whose run crashed, so that it holds up no other."""
    await connection.execute(SQL["wait"], schedule_id, Wait.FAULT, _RETRY_SECONDS[Wait.FAULT])
    text = f"Schedule {schedule_id} cannot run, and is tried again every ten minutes. {cause}"
    await raise_alert(connection, f"schedule:{schedule_id}", text)


async def _lock(connection: Connection, schedule_id: int, settings: Settings) -> tuple[Schedule, Account]:
    """The account before its schedule, as a message's handler takes them."""
    while True:
        owner = (await find_schedule(connection, schedule_id)).account_id
        account = await lock_account(connection, owner, settings)
        schedule = await lock_schedule(connection, schedule_id)
        if account and account.id == schedule.account_id:  # Or else it was merged meanwhile.
            break
    account = schedule.acting(account)
    return schedule, evolve(account, time_zone=await usual_zone(connection, account, settings))


async def _obstacle(
    connection: Connection,
    schedule: Schedule,
    account: Account,
    settings: Settings,
    notifier: ScheduleNotifier,
) -> Skip | Wait | None:
    in_chat = schedule.origin.kind == CHAT
    allowed = may_order(account, settings) if in_chat else not account.blocked
    if not allowed or account.client_tag != schedule.client_tag:
        return Skip.NO_ACCESS
    if await connection.fetchval(SQL["has_open_order"], schedule.id, None):
        return Skip.STILL_RUNNING
    if in_chat and await connection.fetchval(SQL["has_open_order"], None, account.id):
        return Wait.OWN_ORDER
    return await notifier.wait_for(connection, schedule)


async def _place(
    connection: Connection, schedule: Schedule, account: Account, settings: Settings, now: datetime
) -> int:
    order_id = await place_order(
        connection, account, schedule.request, schedule.origin, settings, max_calls=schedule.max_calls
    )
    await _record(connection, schedule, now, order_id, None)
    return order_id


async def _refused(
    connection: Connection,
    schedule: Schedule,
    refusal: OrderRefused,
    settings: Settings,
    notifier: ScheduleNotifier,
    now: datetime,
) -> None:
    why = refusal_sentence(refusal, schedule.client_tag, settings)
    if reason := _PASSING.get(refusal.code):
        if await _wait(connection, schedule, reason, notifier) and reason is Wait.QUOTA:
            advice = f"To raise it: leadline admin quota '#{schedule.account_id}' {refusal.limit + 10}"
            await _alert(connection, schedule, reason, f"waits. {why} {advice}")
    elif await _skip(connection, schedule, refusal.code, now):
        await notifier.refused(connection, schedule, refusal)
        if refusal.code is not Refusal.ARCHIVED:  # That was the admins' own doing.
            await _alert(connection, schedule, refusal.code, f"was skipped. {why}")


async def _wait(connection: Connection, schedule: Schedule, reason: Wait, notifier: ScheduleNotifier) -> bool:
    """Returns whether that is news."""
    seconds = _RETRY_SECONDS.get(reason, _USUAL_RETRY_SECONDS)
    if await connection.fetchval(SQL["wait"], schedule.id, reason, seconds) and reason is not Wait.QUOTA:
        await _alert(connection, schedule, reason, f"is over a day late: {reason_text(reason)}.")
    if news := reason is not schedule.waiting_for:
        log.info("A schedule's run waits.", schedule_id=schedule.id, reason=str(reason))
        await notifier.waiting(connection, schedule, reason)
    return news


async def _skip(connection: Connection, schedule: Schedule, reason: Skip | Refusal, now: datetime) -> bool:
    """Returns whether that is news."""
    await _record(connection, schedule, now, None, reason)
    await connection.execute(SQL["announce_skipped"], schedule.client_tag)
    log.info("A schedule's run was skipped.", schedule_id=schedule.id, reason=str(reason))
    return schedule.last_run is None or schedule.last_run.skipped != reason


async def _record(
    connection: Connection, schedule: Schedule, now: datetime, order_id: int | None, skipped: str | None
) -> None:
    due = schedule.next_run_at if schedule.is_due(now) else None
    await connection.execute(SQL["record"], schedule.id, due, order_id, skipped, KEPT_RUNS)
    if due:
        next_run = run_after(schedule.recurrence, schedule.time_zone, due, now)
        await connection.execute(SQL["move_on"], schedule.id, next_run)


async def _alert(connection: Connection, schedule: Schedule, reason: str, text: str) -> None:
    """An account's schedules share a subject, so that one cause makes one alert."""
    whose = f" of {schedule.client_tag}" if schedule.client_tag else ""
    subject = f"schedule:{schedule.account_id}:{reason}"
    await raise_alert(connection, subject, f"A run of schedule {schedule.id}{whose} {text}")

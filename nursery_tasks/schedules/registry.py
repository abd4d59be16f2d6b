"""Adding, finding, changing, pausing and removing schedules. Whatever writes needs a transaction."""

from datetime import datetime

import cattrs
from attrs import evolve, frozen

from config.settings import Settings
from nursery_tasks.clients.accounts import Account
from nursery_tasks.clients.profiles import read_profile
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.lifecycle import check_request
from nursery_tasks.orders.order import CHAT, Origin
from nursery_tasks.orders.request import Request
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.schedules.recurrence import Recurrence, next_runs, run_after
from nursery_tasks.schedules.schedule import Change, Run, Schedule, run_of, schedule_of

SQL = load_statements(__file__)

MAX_PER_PERSON = 20
MAX_PER_CLIENT = 1000  # of those whose lists are kept
KEPT_RUNS = 100


class NoSuchSchedule(BadInput):
    pass


@frozen
class ScheduleCounts:
    active: int
    waiting: int
    paused: int
    next_run_at: datetime | None


@frozen
class SkippedRun:
    schedule_id: int
    due_at: datetime
    skipped: str  # a Skip or a Refusal


class TooManySchedules(BadInput):
    pass


async def database_time(connection: Connection) -> datetime:
    """The one clock that every daemon and command goes by."""
    now: datetime = await connection.fetchval("SELECT now()")
    return now


async def usual_zone(connection: Connection, account: Account, settings: Settings) -> str:
    profile = await read_profile(connection, account.client_tag)
    return account.time_zone or profile.time_zone or settings.time_zone


async def checked_request(
    connection: Connection, client_tag: str | None, request: Request, settings: Settings
) -> Request:
    """As each run places it. Raises ``OrderRefused`` or ``BadInput``."""
    if request.include_sent:
        raise BadInput("A schedule delivers only new leads. Leave out the words that ask for earlier ones.")
    await check_request(connection, client_tag, request, settings)
    return evolve(request, fresh=True)


async def add_schedule(
    connection: Connection,
    account: Account,
    request: Request,
    origin: Origin,
    recurrence: Recurrence,
    settings: Settings,
    time_zone: str | None = None,
    max_calls: int | None = None,
) -> Schedule:
    """The caller holds the account's row. Raises ``OrderRefused`` or ``BadInput``, having written nothing.

    Adding what the account already has gives that schedule, running, so a repeat doubles nothing.
    """
    stored = cattrs.unstructure(await checked_request(connection, account.client_tag, request, settings))
    zone = time_zone or await usual_zone(connection, account, settings)
    when = recurrence.cron, recurrence.stride, zone
    same = account.id, origin.kind, stored, *when, account.client_tag, max_calls
    if schedule_id := await connection.fetchval(SQL["same"], *same):
        return await resume_schedule(connection, schedule_id)
    (first,) = next_runs(recurrence, zone, await database_time(connection), 1)
    most = MAX_PER_PERSON if origin.kind == CHAT else MAX_PER_CLIENT
    rest = origin.instance, origin.chat, origin.language, time_zone is not None, first, most
    if not (schedule_id := await connection.fetchval(SQL["add"], *same, *rest)):
        raise TooManySchedules(
            f"There are already {most:,} schedules here, which is the most. Remove one first."
        )
    return await find_schedule(connection, schedule_id)


async def change_schedule(
    connection: Connection, schedule_id: int, change: Change, settings: Settings
) -> Schedule:
    """It keeps its number, its runs and any pause. Raises ``OrderRefused`` or ``BadInput``."""
    old = await lock_schedule(connection, schedule_id)
    if change.request:
        request = await checked_request(connection, old.client_tag, change.request, settings)
        change = evolve(change, request=request)
    new = old.changed(change, await database_time(connection))
    own = cattrs.unstructure(new.request), new.recurrence.cron, new.recurrence.stride, new.time_zone
    twins = await connection.fetch(
        SQL["same"], old.account_id, old.origin.kind, *own, old.client_tag, new.max_calls
    )
    if twin := next((row["id"] for row in twins if row["id"] != old.id), None):
        raise BadInput(f"Schedule {twin} does just that already, so each search would be paid for twice.")
    await connection.execute(SQL["change"], old.id, *own, new.zone_fixed, new.max_calls, new.next_run_at)
    return await find_schedule(connection, schedule_id)


async def list_schedules(
    connection: Connection,
    client_tag: str | None = None,
    account_id: int | None = None,
    after: int = 0,
    limit: int | None = None,
) -> list[Schedule]:
    """Oldest first: all, or a client's, or an account's."""
    statement = f"{SQL['select']} AND id > $3 ORDER BY id LIMIT $4"
    return list(map(schedule_of, await connection.fetch(statement, client_tag, account_id, after, limit)))


async def find_schedule(connection: Connection, schedule_id: int, client_tag: str | None = None) -> Schedule:
    """With a client, another's schedule is as good as none."""
    statement = f"{SQL['select']} AND id = $3"
    if 0 < schedule_id < 2**63 and (
        row := await connection.fetchrow(statement, client_tag, None, schedule_id)
    ):
        return schedule_of(row)
    raise NoSuchSchedule(f"There is no schedule {schedule_id}.")


async def lock_schedule(connection: Connection, schedule_id: int) -> Schedule:
    # Read apart from the lock, so that it shows the run of whoever held it.
    await find_schedule(connection, schedule_id)
    await connection.execute(SQL["lock"], schedule_id)
    return await find_schedule(connection, schedule_id)


async def list_runs(connection: Connection, schedule_id: int) -> list[Run]:
    """Newest first."""
    return list(map(run_of, await connection.fetch(SQL["runs"], schedule_id, KEPT_RUNS)))


async def find_skipped_run(connection: Connection, client_tag: str | None, at: datetime) -> SkippedRun | None:
    """None if its schedule has been removed, or no longer keeps it."""
    row = await connection.fetchrow(SQL["skipped_at"], client_tag, at)
    return SkippedRun(**row) if row else None


async def pause_schedule(connection: Connection, schedule_id: int) -> Schedule:
    await lock_schedule(connection, schedule_id)
    await connection.execute(SQL["pause"], schedule_id)
    return await find_schedule(connection, schedule_id)


async def resume_schedule(connection: Connection, schedule_id: int) -> Schedule:
    """The times that passed during the pause are not made up for."""
    schedule, now = await lock_schedule(connection, schedule_id), await database_time(connection)
    if schedule.paused:
        due = schedule.next_run_at
        next_run = due if due > now else run_after(schedule.recurrence, schedule.time_zone, due, now)
        await connection.execute(SQL["resume"], schedule_id, next_run)
    return await find_schedule(connection, schedule_id)


async def remove_schedule(connection: Connection, schedule_id: int) -> Schedule:
    """Its orders stay, and one that is open goes on."""
    schedule = await lock_schedule(connection, schedule_id)
    await connection.execute(SQL["remove"], schedule_id)
    return schedule


async def count_schedules(connection: Connection) -> ScheduleCounts:
    (row,) = await connection.fetch(SQL["counts"])
    return ScheduleCounts(**row)

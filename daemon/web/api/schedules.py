"""Orders that are placed again and again."""

from datetime import UTC, datetime
from typing import Annotated

from attrs import frozen
from msgspec import Meta

from daemon.web.api.asking import Asking, asked_of, order_problems
from daemon.web.api.operation import Call, ForClient, Id, Operation, Page, Paging
from daemon.web.api.problem import Problem, not_found
from nursery_tasks.chat.schedule_records import ScheduleRecord, ScheduleRun, run_record, schedule_record
from nursery_tasks.chat.scheduling_by_text import When, add_wanted, read_wanted, run_now
from nursery_tasks.database.pool import Connection
from nursery_tasks.schedules import registry
from nursery_tasks.schedules.recurrence import MAX_CRON
from nursery_tasks.schedules.runs import CannotRunNow
from nursery_tasks.schedules.schedule import Schedule

Short = Annotated[str, Meta(min_length=1, max_length=MAX_CRON)]


@frozen(kw_only=True)
class NewSchedule(Asking):
    """What to search for, as for an order. When: in `text` ("every Monday"), `every` or `cron`."""

    every: Annotated[Short | None, Meta(examples=["monday at 9:30"])] = None
    cron: Annotated[Short | None, Meta(description="Five fields, such as `0 8 * * 1`.")] = None
    time_zone: Annotated[Short | None, Meta(description="By default, it follows the client's.")] = None


@frozen
class SchedulePath:
    id: Id


@frozen
class SchedulesQuery(Paging):
    client: ForClient = None


@frozen
class Placed:
    order_id: int


async def add_schedule(call: Call, body: NewSchedule) -> ScheduleRecord:
    """Add a schedule.

    Each run searches afresh and brings only new leads. Adding one that exists gives that one.
    """
    client, when = await call.client(body.client), When(body.cron, body.every, body.time_zone)

    async def add(connection: Connection) -> int:
        return (await add_wanted(connection, wanted, client, call.settings, None, body.max_calls)).id

    with order_problems(call, client):
        wanted = await read_wanted(call.database, asked_of(call, body), when, client, call.settings)
        return _record(await _find(call, await call.once(int, add)))


async def list_schedules(call: Call, query: SchedulesQuery) -> Page[ScheduleRecord]:
    """The schedules, oldest first, wherever they were added."""
    client = await call.client(query.client)
    found = await registry.list_schedules(call.database, client, None, query.after or 0, query.wanted)
    return query.page({schedule.id: _record(schedule) for schedule in found})


async def get_schedule(call: Call, path: SchedulePath) -> ScheduleRecord:
    """A schedule, with its last and next runs."""
    return _record(await _find(call, path.id))


async def list_schedule_runs(call: Call, path: SchedulePath) -> Page[ScheduleRun]:
    """What became of a schedule's last 100 runs, latest first."""
    zone = (await _find(call, path.id)).time_zone
    return Page([run_record(run, zone) for run in await registry.list_runs(call.database, path.id)], None)


async def pause_schedule(call: Call, path: SchedulePath) -> ScheduleRecord:
    """Stop a schedule's runs for now."""
    await _find(call, path.id)
    return _record(await call.database.transaction(registry.pause_schedule, path.id))


async def resume_schedule(call: Call, path: SchedulePath) -> ScheduleRecord:
    """Let a paused schedule run again. The runs that it missed are not made up for."""
    await _find(call, path.id)
    return _record(await call.database.transaction(registry.resume_schedule, path.id))


async def run_schedule(call: Call, path: SchedulePath) -> Placed:
    """Run a schedule now, once more."""
    schedule = await _find(call, path.id)
    try:
        with order_problems(call, schedule.client_tag):
            return Placed(await call.once(int, lambda within: run_now(within, path.id, call.settings)))
    except CannotRunNow as obstacle:
        raise Problem(409, "cannot_run_now", str(obstacle)) from None


async def remove_schedule(call: Call, path: SchedulePath) -> None:
    """End a schedule for good. Its orders and their leads stay."""
    await _find(call, path.id)
    await call.database.transaction(registry.remove_schedule, path.id)


async def _find(call: Call, schedule_id: int) -> Schedule:
    try:
        return await registry.find_schedule(call.database, schedule_id, call.caller.client)
    except registry.NoSuchSchedule:
        raise not_found(f"schedule {schedule_id}") from None


def _record(schedule: Schedule) -> ScheduleRecord:
    return schedule_record(schedule, datetime.now(UTC))


OPERATIONS = [
    Operation("POST", "/schedules", add_schedule, status=201, idempotent=True),
    Operation("GET", "/schedules", list_schedules),
    Operation("GET", "/schedules/{id}", get_schedule),
    Operation("DELETE", "/schedules/{id}", remove_schedule, status=204),
    Operation("GET", "/schedules/{id}/runs", list_schedule_runs),
    Operation("POST", "/schedules/{id}/pause", pause_schedule),
    Operation("POST", "/schedules/{id}/resume", resume_schedule),
    Operation(
        "POST",
        "/schedules/{id}/run",
        run_schedule,
        status=202,
        idempotent=True,
        problems={402: "The prepaid leads are used up.", 409: "Its last run is open, or its chat must wait."},
    ),
]

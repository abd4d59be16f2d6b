"""The loop that runs the schedules that are due, a few at a time, so that people's own orders find a slot."""

from collections.abc import Awaitable, Callable
from typing import TypeVarTuple

import structlog
from attrs import define

from config.settings import Settings
from nursery_tasks.database.controls import Controls
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.text import redact
from nursery_tasks.schedules.notifier import ScheduleNotifiers
from nursery_tasks.schedules.recurrence import in_new_zone
from nursery_tasks.schedules.registry import NoSuchSchedule, database_time, lock_schedule
from nursery_tasks.schedules.runs import run_if_due, set_aside

log = structlog.get_logger()
SQL = load_statements(__file__)

Args = TypeVarTuple("Args")

# How often it looks while a run is due and has no place.
_LOOK_SECONDS = 0.25


@define(eq=False, slots=False)
class Scheduler:
    _database: Database
    _listener: Listener
    _controls: Controls
    _settings: Settings
    _notifiers: ScheduleNotifiers

    def __attrs_post_init__(self) -> None:
        self._changed = self._listener.subscribe("schedules")

    async def run(self) -> None:
        while True:
            await self.run_due()
            seconds = await patiently(self._database.fetchval, SQL["seconds_to_next"])
            usual = self._listener.poll_seconds
            await self._changed.wait(usual if seconds is None else min(max(seconds, _LOOK_SECONDS), usual))

    async def run_due(self) -> None:
        database, settings = self._database, self._settings
        for schedule_id, zone in await patiently(database.fetch, SQL["in_old_zone"], settings.time_zone):
            await self._failing_alone(_follow_zone, schedule_id, zone)
        while schedule_id := await patiently(database.fetchval, SQL["next"], self._places()):
            await self._failing_alone(run_if_due, schedule_id, settings, self._notifiers)

    def _places(self) -> int:
        controls = self._controls.current
        return 0 if controls.paused else max(controls.limit - 1, 1)

    async def _failing_alone(
        self, work: Callable[[Connection, int, *Args], Awaitable[None]], schedule_id: int, *args: *Args
    ) -> None:
        try:
            await patiently(lambda: self._database.transaction(work, schedule_id, *args))
        except NoSuchSchedule:
            pass  # It has just been removed.
        except Exception as error:
            log.exception("A schedule crashed.", schedule_id=schedule_id)
            cause = redact(f"{type(error).__name__}: {error}", self._settings.secrets())
            await patiently(self._database.transaction, set_aside, schedule_id, cause)


async def _follow_zone(connection: Connection, schedule_id: int, zone: str) -> None:
    schedule, now = await lock_schedule(connection, schedule_id), await database_time(connection)
    if schedule.time_zone != zone:
        due = in_new_zone(schedule.recurrence, schedule.next_run_at, schedule.time_zone, zone, now)
        await connection.execute(SQL["set_zone"], schedule_id, zone, due)

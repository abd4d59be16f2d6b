"""This process's share of ``API_CALLS_PER_DAY``, reserved in blocks so that few calls wait for the database.

A call is counted before it is made, so the cap holds. A crash forfeits the rest of one block.
"""

from contextlib import suppress
from datetime import date

import trio

from config.settings import Settings
from nursery_tasks.database.pool import Database, DatabaseAway, patiently
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)

IDLE_SECONDS = 1
_LARGEST_BLOCK = 500


class Allowance:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.left = 0
        self._database = database
        self._settings = settings
        self._block = 1
        self._day = date.min
        self._day_ends_at = self._used_at = 0.0
        self._reserving = trio.StrictFIFOLock()

    async def take(self) -> bool:
        """Return whether one more call may be made today."""
        if not self._settings.calls_per_day:
            return True
        # The lock passes on only once in each turn of the event loop, so it is kept for reserving.
        if self._used_up():
            async with self._reserving:
                while self._used_up():
                    if not await self._reserve():
                        return False
        self.left -= 1
        self._used_at = trio.current_time()
        return True

    async def give_back(self, idle_for: float = 0) -> None:
        if self.left and trio.current_time() - self._used_at >= idle_for:
            unused, self.left, self._block = self.left, 0, 1
            with suppress(DatabaseAway):  # Never repeated: given back twice, they would break the cap.
                await self._database.execute(SQL["give_back"], unused, self._day)

    def _used_up(self) -> bool:
        return not self.left or trio.current_time() >= self._day_ends_at

    async def _reserve(self) -> bool:
        cap, zone, asked_at = self._settings.calls_per_day, self._settings.time_zone, trio.current_time()
        if row := await patiently(self._database.fetchrow, SQL["reserve"], cap, zone, self._block):
            self.left, self._day, self._day_ends_at = row["calls"], row["day"], asked_at + row["seconds"]
            self._block = min(self._block * 4, _LARGEST_BLOCK)
        return bool(row)

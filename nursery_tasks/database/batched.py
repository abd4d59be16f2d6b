"""One statement for many tasks: whatever has gathered while it last ran goes in its next run.

A hundred tasks with a statement each would take the whole pool, and the chat would queue behind them.
"""

import trio
from attrs import define

from nursery_tasks.database.pool import Database, Refused, Row, patiently


@define(eq=False)
class _Entry:
    values: dict[str, object]
    done: bool = False
    alone: bool = False  # it was in a batch that was refused
    row: Row | None = None


class Batched:
    """The statement takes a JSON array of objects, each with a `number`, which it returns with any row."""

    def __init__(self, database: Database, sql: str) -> None:
        self._database = database
        self._sql = sql
        self._waiting: list[_Entry] = []
        self._running = trio.Lock()

    async def run(self, **values: object) -> Row | None:
        """It may run more than once for the same values."""
        self._waiting.append(mine := _Entry(values))
        try:
            async with self._running:
                while not mine.done:
                    others = (entry for entry in self._waiting if not entry.done and not entry.alone)
                    await self._run([mine] if mine.alone else list(others))
        finally:
            self._waiting.remove(mine)
        return mine.row

    async def _run(self, batch: list[_Entry]) -> None:
        given = [entry.values | {"number": number} for number, entry in enumerate(batch)]
        try:
            rows = await patiently(self._database.fetch_by_index, self._sql, given)
        except Refused:
            if len(batch) == 1:
                raise
            for entry in batch:
                entry.alone = True
            return
        for row in rows:
            batch[row["number"]].row = row
        for entry in batch:
            entry.done = True

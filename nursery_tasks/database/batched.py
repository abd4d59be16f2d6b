"""One statement for many tasks: whatever has gathered while it last ran goes in its next run.

A hundred tasks with a statement each would take the whole pool, and the chat would queue behind them.
"""

from collections.abc import Awaitable, Callable, Sequence
from itertools import islice
from typing import Any, Generic, TypeVar

import trio
from attrs import define, field

from nursery_tasks.database.pool import Database, Row, patiently
from nursery_tasks.runtime.wakeup import Wakeup

T = TypeVar("T")
R = TypeVar("R")


@define(eq=False)
class _Entry:
    item: Any
    wakeup: Wakeup = field(factory=Wakeup)
    in_a_batch: bool = False
    done: bool = False
    result: Any = None


class GroupCommit(Generic[T, R]):
    """A caller that finds a free lane commits for everybody who waits. An item may be committed twice."""

    def __init__(
        self, commit: Callable[[list[T]], Awaitable[Sequence[R]]], *, lanes: int = 1, largest: int = 1000
    ) -> None:
        self._commit = commit
        self._free_lanes = lanes
        self._largest = largest
        self._waiting: dict[_Entry, None] = {}

    async def submit(self, item: T) -> R:
        mine = _Entry(item)
        self._waiting[mine] = None
        try:
            await trio.lowlevel.checkpoint()  # Those that are ready in the same turn join the batch.
            while not mine.done:
                await (self._lead() if self._free_lanes and not mine.in_a_batch else mine.wakeup.wait())
        finally:
            del self._waiting[mine]
            self._wake_a_leader()
        if isinstance(mine.result, Exception):
            raise mine.result
        result: R = mine.result
        return result

    async def _lead(self) -> None:
        batch = self._next(self._largest)
        self._free_lanes -= 1
        for entry in batch:
            entry.in_a_batch = True
        try:
            await self._settle(batch)
        finally:
            self._free_lanes += 1
            for entry in batch:
                entry.in_a_batch = entry.done
            self._wake_a_leader()

    async def _settle(self, batch: list[_Entry]) -> None:
        """What fails is narrowed down by halves, so that it fails only its own caller."""
        results: Sequence[object]
        try:
            results = await self._commit([entry.item for entry in batch])
        except Exception as error:
            if len(batch) > 1:
                await self._settle(batch[: len(batch) // 2])
                await self._settle(batch[len(batch) // 2 :])
                return
            results = [error]
        for entry, result in zip(batch, results, strict=True):
            entry.done, entry.result = True, result
            entry.wakeup.ring()

    def _next(self, at_most: int) -> list[_Entry]:
        return list(islice((entry for entry in self._waiting if not entry.in_a_batch), at_most))

    def _wake_a_leader(self) -> None:
        for entry in self._next(self._free_lanes):
            entry.wakeup.ring()


class Batched:
    """The statement takes a JSON array of objects, each with a `number`, which it returns with any row."""

    def __init__(self, database: Database, sql: str) -> None:
        async def commit(batch: list[dict[str, object]]) -> list[Row | None]:
            given = [values | {"number": number} for number, values in enumerate(batch)]
            rows = {row["number"]: row for row in await patiently(database.fetch_by_index, sql, given)}
            return [rows.get(number) for number in range(len(batch))]

        self._group = GroupCommit(commit)

    async def run(self, **values: object) -> Row | None:
        return await self._group.submit(values)

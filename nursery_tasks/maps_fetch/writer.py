"""Stores outcomes. Whatever has gathered goes in one statement, so a busy daemon commits rarely."""

from contextlib import suppress

import trio
from attrs import define, evolve, field, frozen

from config.settings import MAX_WORKERS
from nursery_tasks.database.pool import Connection, Database, Refused, Row, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.maps_fetch.query import Completed, Failed, Outcome, Query

SQL = load_statements(__file__)

_WRITERS = 2
# Well under MAX_CONCURRENCY, so that some slots are being refilled while others are being written.
_MAX_BATCH = 40
# Bad data, a broken constraint, an oversized value, a trigger's RAISE: things that one record can cause.
_RECORD_FAULTS = ("22", "23", "54", "P0")


@frozen
class Stored:
    kept: int = 0
    dropped: dict[str, int] = field(factory=dict)


@define(eq=False)
class _Pending:
    query: Query
    outcome: Outcome
    settled: trio.Event = field(factory=trio.Event)
    result: Stored | Exception | None = None


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._send, self._receive = trio.open_memory_channel[_Pending](MAX_WORKERS)

    async def store(self, query: Query, outcome: Outcome) -> Stored | None:
        """Wait out any outage and commit. None means that the claim was lost and nothing was written."""
        pending = _Pending(query, outcome)
        await self._send.send(pending)
        await pending.settled.wait()
        if isinstance(pending.result, Exception):
            raise pending.result
        return pending.result

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            for _ in range(_WRITERS):
                nursery.start_soon(self._write_forever, name="writer")

    async def _write_forever(self) -> None:
        async for first in self._receive:
            batch = [first]
            with suppress(trio.WouldBlock):
                while len(batch) < _MAX_BATCH:
                    batch.append(self._receive.receive_nowait())
            await self._write([item for item in batch if isinstance(item.outcome, Completed)])
            await self._write([item for item in batch if not isinstance(item.outcome, Completed)])

    async def _write(self, batch: list[_Pending]) -> None:
        """Settle outcomes of one kind. What the database refuses is narrowed down by halves."""
        if not batch:
            return
        try:
            rows = await self._commit(batch)
        except Exception as error:
            if len(batch) > 1:
                await self._write(batch[: len(batch) // 2])
                await self._write(batch[len(batch) // 2 :])
                return
            batch[0].result = error
        else:
            stored = {(row["id"], row["claim"]): row for row in rows}
            for item in batch:
                if row := stored.get((item.query.id, item.query.claim)):
                    item.result = Stored(row.get("kept", 0), row.get("dropped", {}))
        for item in batch:
            item.settled.set()

    async def _commit(self, batch: list[_Pending]) -> list[Row]:
        fetch = self._database.fetch_by_index
        completed = [(item.query, item.outcome) for item in batch if isinstance(item.outcome, Completed)]
        if not completed:
            backs = [_put_back(item.query, item.outcome) for item in batch]
            return await patiently(fetch, SQL["put_back"], backs, [item.query.id for item in batch])
        try:
            return await patiently(fetch, SQL["complete"], *_arguments(completed))
        except Refused as refusal:
            if len(completed) > 1 or not refusal.sqlstate.startswith(_RECORD_FAULTS):
                raise
            ((query, outcome),) = completed
            good = [lead for lead in outcome.leads if await self._accepts(query, outcome, lead)]
            if not good and len(outcome.leads) != 1:
                raise  # When it refuses them all, the table is at fault and the operator must hear of it.
            refused = outcome.dropped.get("bad_record", 0) + len(outcome.leads) - len(good)
            outcome = evolve(outcome, leads=good, dropped=outcome.dropped | {"bad_record": refused})
            return await patiently(fetch, SQL["complete"], *_arguments([(query, outcome)]))

    async def _accepts(self, query: Query, outcome: Completed, lead: dict[str, object]) -> bool:
        async def rehearse(connection: Connection) -> None:
            await connection.execute("SAVEPOINT rehearsal")
            await connection.fetch(SQL["complete"], *_arguments([(query, evolve(outcome, leads=[lead]))]))
            await connection.execute("ROLLBACK TO rehearsal")

        try:
            await patiently(self._database.transaction, rehearse)
        except Refused:
            return False
        return True


def _arguments(completed: list[tuple[Query, Completed]]) -> tuple[object, object]:
    queries = [
        {
            "id": query.id,
            "claim": query.claim,
            "length": outcome.length,
            "calls": outcome.calls,
            "offered": len(outcome.leads),
            "dropped": outcome.dropped,
        }
        for query, outcome in completed
    ]
    return queries, [lead for _, outcome in completed for lead in outcome.leads]


def _put_back(query: Query, outcome: Outcome) -> dict[str, object]:
    row: dict[str, object] = {"id": query.id, "claim": query.claim, "calls": outcome.calls}
    if isinstance(outcome, Failed):
        retry_in = None if outcome.parked else outcome.retry_in
        return row | {"reason": outcome.reason, "refund": not outcome.spends_attempt, "retry_in": retry_in}
    return row | {"requeue": query.was_queued, "refund": True, "retry_in": 0}

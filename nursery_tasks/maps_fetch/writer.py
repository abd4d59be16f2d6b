"""Stores outcomes. Whatever has gathered goes in one statement, so a busy daemon commits rarely."""

from collections.abc import Sequence

from attrs import evolve, field, frozen

from nursery_tasks.clients.credit import NOT_COVERED
from nursery_tasks.database.batched import GroupCommit
from nursery_tasks.database.pool import Connection, Database, Refused, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.maps_fetch.query import Completed, Failed, Outcome, Query
from nursery_tasks.places.sources.cost import cost_json

SQL = load_statements(__file__)

_LANES = 2
# Well under MAX_CONCURRENCY, so that some slots are being refilled while others are being written.
_MAX_BATCH = 40
# Bad data, a broken constraint, an oversized value, a trigger's RAISE: things that one record can cause.
_RECORD_FAULTS = ("22", "23", "54", "P0")


@frozen
class Stored:
    kept: int = 0
    dropped: dict[str, int] = field(factory=dict)


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._completions = GroupCommit(self._complete, lanes=_LANES, largest=_MAX_BATCH)
        self._returns = GroupCommit(self._put_back, largest=_MAX_BATCH)

    async def store(self, query: Query, outcome: Outcome) -> Stored | None:
        """Wait out any outage and commit. None means that the claim was lost and nothing was written."""
        if not isinstance(outcome, Completed):
            return await self._returns.submit((query, outcome))
        try:
            return await self._store_covered(query, outcome)
        except Refused as refusal:
            if not refusal.sqlstate.startswith(_RECORD_FAULTS):
                raise
            good = [lead for lead in outcome.leads if await self._accepts(query, outcome, lead)]
            if not good and len(outcome.leads) != 1:
                raise  # When it refuses them all, the table is at fault and the operator must hear of it.
        refused = outcome.dropped.get("bad_record", 0) + len(outcome.leads) - len(good)
        outcome = evolve(outcome, leads=good, dropped=outcome.dropped | {"bad_record": refused})
        return await self._store_covered(query, outcome)

    async def _store_covered(self, query: Query, outcome: Completed) -> Stored | None:
        """If the client's balance covers only the first leads, store those and queue the query again."""
        while True:
            try:
                return await self._completions.submit((query, outcome))
            except Refused as refusal:
                if refusal.sqlstate != NOT_COVERED:
                    raise
            part = evolve(outcome, leads=outcome.leads[: await self._count_covered(query, outcome)])
            try:
                return await patiently(self._database.transaction, _complete_in_part, query, part)
            except Refused as refusal:
                if refusal.sqlstate != NOT_COVERED:  # Otherwise the balance has fallen again meanwhile.
                    raise

    async def _count_covered(self, query: Query, outcome: Completed) -> int:
        """Only a write shows which leads are new, so this halves its way to the longest one that fits."""
        fits, too_many = 0, len(outcome.leads)
        while too_many - fits > 1:
            middle = (fits + too_many) // 2
            if await self._refusal(query, evolve(outcome, leads=outcome.leads[:middle])) == NOT_COVERED:
                too_many = middle
            else:
                fits = middle
        return fits

    async def _complete(self, batch: list[tuple[Query, Completed]]) -> list[Stored | None]:
        return await self._write(batch, SQL["complete"], *_arguments(batch))

    async def _put_back(self, batch: list[tuple[Query, Outcome]]) -> list[Stored | None]:
        rows = [_put_back(query, outcome) for query, outcome in batch]
        return await self._write(batch, SQL["put_back"], rows, [query.id for query, _ in batch])

    async def _write(
        self, batch: Sequence[tuple[Query, Outcome]], sql: str, *args: object
    ) -> list[Stored | None]:
        stored = {
            (row["id"], row["claim"]): Stored(row.get("kept", 0), row.get("dropped", {}))
            for row in await patiently(self._database.fetch_by_index, sql, *args)
        }
        return [stored.get((query.id, query.claim)) for query, _ in batch]

    async def _accepts(self, query: Query, outcome: Completed, lead: dict[str, object]) -> bool:
        return await self._refusal(query, evolve(outcome, leads=[lead])) in (None, NOT_COVERED)

    async def _refusal(self, query: Query, outcome: Completed) -> str | None:
        """The SQLSTATE that storing it would meet."""

        async def rehearse(connection: Connection) -> None:
            await connection.execute("SAVEPOINT rehearsal")
            await connection.fetch(SQL["complete"], *_arguments([(query, outcome)]))
            await connection.execute("ROLLBACK TO rehearsal")

        try:
            await patiently(self._database.transaction, rehearse)
        except Refused as refusal:
            return refusal.sqlstate
        return None


async def _complete_in_part(connection: Connection, query: Query, part: Completed) -> Stored | None:
    if (row := await connection.fetchrow(SQL["complete"], *_arguments([(query, part)]))) is None:
        return None
    await connection.execute(SQL["await_credit"], query.id)
    return Stored(row["kept"], row["dropped"])


def _arguments(completed: list[tuple[Query, Completed]]) -> tuple[object, object]:
    queries = [
        {
            "id": query.id,
            "claim": query.claim,
            "claimed_at": query.claimed_at,
            "length": outcome.length,
            "calls": outcome.calls,
            "cost": cost_json(outcome.cost),
            "offered": len(outcome.leads),
            "dropped": outcome.dropped,
        }
        for query, outcome in completed
    ]
    return queries, [lead for _, outcome in completed for lead in outcome.leads]


def _put_back(query: Query, outcome: Outcome) -> dict[str, object]:
    row: dict[str, object] = {
        "id": query.id,
        "claim": query.claim,
        "claimed_for": query.client_tag,
        "calls": outcome.calls,
        "cost": cost_json(outcome.cost),
    }
    if isinstance(outcome, Failed):
        retry_in = None if outcome.parked else outcome.retry_in
        return row | {"reason": outcome.reason, "refund": not outcome.spends_attempt, "retry_in": retry_in}
    return row | {"requeue": query.was_queued, "refund": True, "retry_in": 0}

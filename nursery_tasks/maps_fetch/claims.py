"""Taking queries and keeping them: each claim has a token, and a lease on the database's clock.

Every later write names the token, so a worker that lost its claim changes nothing.
"""

import math
from collections.abc import Collection
from uuid import UUID, uuid4

from config.settings import Settings
from nursery_tasks.database.pool import Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.maps_fetch.query import Query

SQL = load_statements(__file__)

# A worker without leases may make up to three calls for one row.
_GRACE_CALLS = 3


class Claims:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._last_client = ""

    async def claim(self, at_most: int) -> list[Query]:
        token = uuid4()
        rows = await self._database.fetch_by_index(
            SQL["claim"], at_most, token, self._settings.lease_seconds, self._last_client
        )
        if rows:
            self._last_client = rows[-1]["client_tag"] or ""
        return [
            Query(
                id=row["id"],
                claim=token,
                client_tag=row["client_tag"],
                text=row["query"],
                region=row["region"],
                latitude=_degrees(row["latitude"]),
                longitude=_degrees(row["longitude"]),
                attempt=row["leadline_attempts"],
                was_queued=row["was_queued"],
            )
            for row in rows
        ]

    async def seconds_to_next_retry(self) -> float:
        ((seconds,),) = await self._database.fetch_by_index(SQL["seconds_to_next_retry"])
        return math.inf if seconds is None else max(float(seconds), 0.01)

    async def renew(self, held: Collection[Query]) -> list[Query]:
        """Extend the leases, and return the queries that are no longer ours."""
        rows = await self._database.fetch_by_index(
            SQL["renew"], [query.id for query in held], _tokens(held), self._settings.lease_seconds
        )
        kept = {(row["id"], row["leadline_claim"]) for row in rows}
        return [query for query in held if (query.id, query.claim) not in kept]

    async def rescue(self, held: Collection[Query]) -> int:
        grace = _GRACE_CALLS * self._settings.provider_timeout + self._settings.lease_seconds
        rows = await self._database.fetch_by_index(
            SQL["rescue"], _tokens(held), self._settings.max_attempts, grace
        )
        return len(rows)

    async def forgive(self, ids: list[int]) -> None:
        await self._database.execute(SQL["forgive"], ids)

    async def count_queued(self) -> int:
        return int((await self._database.fetch_by_index(SQL["count_queued"]))[0][0])

    async def count_clients(self) -> int:
        return int(await self._database.fetchval(SQL["count_clients"]))


def _degrees(text: str | None) -> float | None:
    """Some installs keep coordinates as text. What is no number becomes NaN, which fails only its query."""
    try:
        return float(text) if text and text.strip() else None
    except ValueError:
        return math.nan


def _tokens(held: Collection[Query]) -> list[UUID]:
    return list({query.claim for query in held})

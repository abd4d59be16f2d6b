"""Taking queries, in turns between the clients."""

import math
from uuid import uuid4

from nursery_tasks.database.leases import Leases
from nursery_tasks.database.pool import Refused
from nursery_tasks.database.statements import load_statements
from nursery_tasks.maps_fetch.query import Query

SQL = load_statements(__file__)


class Claims(Leases[Query]):
    table = "public.client_queries"
    _last_client = ""

    async def claim(self, at_most: int) -> list[Query]:
        token = uuid4()
        rows = await self._take(SQL, token, at_most, self._last_client)
        if rows:
            self._last_client = rows[-1]["client_tag"] or ""
        return [
            Query(
                id=row["id"],
                claim=token,
                claimed_at=row["claimed_at"],
                client_tag=row["client_tag"],
                text=row["query"],
                region=row["region"],
                latitude=_degrees(row["latitude"]),
                longitude=_degrees(row["longitude"]),
                attempt=row["leadline_attempts"],
                was_queued=row["was_queued"],
                zoom=row["zoom"],
            )
            for row in rows
        ]

    async def forgive(self, ids: list[int]) -> None:
        await self._database.execute(SQL["forgive"], ids)

    async def requeue_unanswered(self) -> int:
        await self._database.execute(SQL["prune_empty_answers"])
        try:
            return int(await self._database.fetchval(SQL["requeue_unanswered"]))
        except Refused as refusal:
            await self.alert("requeue", f"Queries answered with nothing cannot be queued again: {refusal}")
            return 0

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

"""Reading clients' territories. Bulk work caches them briefly, so that an edit applies within seconds."""

from collections.abc import Mapping
from typing import Any

import cattrs
import trio
from attrs import evolve, frozen

from nursery_tasks.database.pool import Connection, Database, Row, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.area import Area
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.territory_boundary import Boundary
from nursery_tasks.runtime.recent import remember

SQL = load_statements(__file__)

_FRESH_SECONDS = 2
_MAX_CACHED = 1000


def territory_of(row: Row | Mapping[str, Any] | None) -> Territory:
    if row is None:
        return Territory([])
    return Territory(row["postcodes"] or [], cattrs.structure(row["areas"] or [], list[Area]), row["country"])


async def read_territory(connection: Connection, client_tag: str | None) -> Territory | None:
    """None for an account with no client, which may order anywhere."""
    if client_tag is None:
        return None
    return territory_of(await connection.fetchrow(SQL["territory"], client_tag))


async def read_entries(connection: Connection, client_tag: str | None) -> Row | None:
    """The client's postcodes as they were typed, and the ids of its areas. None when it has no row."""
    return await connection.fetchrow(SQL["version"], client_tag)


@frozen
class BoundedTerritory:
    """A territory with the stored boundaries of its towns and regions."""

    territory: Territory
    boundaries: list[Boundary]

    def holds(self, place: Place, country: str | None) -> bool:
        """*country* is the search's."""
        if place.postcode and self.territory.admits(place.postcode, country):
            return True
        return bool(self.boundaries) and any(boundary.contains(place) for boundary in self.boundaries)


@frozen
class _Cached:
    read_at: float
    version: Row | None
    bounded: BoundedTerritory | None


class Territories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: dict[str | None, _Cached] = {}
        self._reading = trio.Lock()

    async def of(self, client_tag: str | None) -> BoundedTerritory | None:
        """None when the client has no row."""
        asked_at = trio.current_time()
        if not self._is_fresh(client_tag, asked_at):
            async with self._reading:
                if not self._is_fresh(client_tag, asked_at):
                    await self._read(client_tag)
        return self._cache[client_tag].bounded

    def _is_fresh(self, client_tag: str | None, asked_at: float) -> bool:
        if (cached := self._cache.get(client_tag)) is None:
            return False
        # "No postcodes" fails a query, so it is believed only if it was still so after the question.
        usable = cached.bounded and cached.bounded.territory
        return cached.read_at >= asked_at - (_FRESH_SECONDS if usable else 0)

    async def _read(self, client_tag: str | None) -> None:
        version = await patiently(read_entries, self._database, client_tag)
        cached = self._cache.get(client_tag)
        if cached is None or cached.version != version:
            cached = _Cached(0, version, version and await self._bounded(client_tag, version))
        remember(self._cache, client_tag, evolve(cached, read_at=trio.current_time()), _MAX_CACHED)

    async def _bounded(self, client_tag: str | None, version: Row) -> BoundedTerritory:
        parts = await patiently(self._database.fetch, SQL["parts"], client_tag) if version["ids"] else []
        return await trio.to_thread.run_sync(_bounded_of, version["postcodes"] or [], parts)


def _bounded_of(postcodes: list[str], parts: list[Row]) -> BoundedTerritory:
    return BoundedTerritory(
        Territory(postcodes, [cattrs.structure(part["area"], Area) for part in parts]),
        [cattrs.structure(part["boundary"], Boundary) for part in parts if part["boundary"]],
    )

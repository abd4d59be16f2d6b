"""Clients' postcode lists, cached briefly so that an edit applies within seconds."""

import trio
from attrs import frozen

from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.places.postcodes import Territory

_FRESH_SECONDS = 2
_MAX_CACHED = 1000
_READ = "SELECT zip_codes::text[] FROM public.client_details WHERE client_tag = $1 LIMIT 1"


async def read_entries(connection: Connection, client_tag: str | None) -> list[str | None] | None:
    """The client's postcodes as they were typed. None when it has no row."""
    row = await connection.fetchrow(_READ, client_tag)
    return None if row is None else row["zip_codes"] or []


async def read_territory(connection: Connection, client_tag: str | None) -> Territory | None:
    """None for an account with no client, which may order anywhere."""
    return None if client_tag is None else Territory(await read_entries(connection, client_tag) or [])


@frozen
class _Cached:
    read_at: float
    entries: list[str | None] | None
    territory: Territory | None


class Territories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: dict[str | None, _Cached] = {}
        self._reading = trio.Lock()

    async def of(self, client_tag: str | None) -> Territory | None:
        """None when the client has no row."""
        asked_at = trio.current_time()
        if not self._is_fresh(client_tag, asked_at):
            async with self._reading:
                if not self._is_fresh(client_tag, asked_at):
                    await self._read(client_tag)
        return self._cache[client_tag].territory

    def _is_fresh(self, client_tag: str | None, asked_at: float) -> bool:
        cached = self._cache.get(client_tag)
        # "No postcodes" fails a query, so it is believed only if it was still so after the question.
        return cached is not None and cached.read_at >= asked_at - (_FRESH_SECONDS if cached.territory else 0)

    async def _read(self, client_tag: str | None) -> None:
        entries = await patiently(read_entries, self._database, client_tag)
        before = self._cache.pop(client_tag, None)
        if before and before.entries == entries:
            territory = before.territory
        else:
            territory = None if entries is None else Territory(entries)
        self._cache[client_tag] = _Cached(trio.current_time(), entries, territory)
        if len(self._cache) > _MAX_CACHED:
            del self._cache[next(iter(self._cache))]

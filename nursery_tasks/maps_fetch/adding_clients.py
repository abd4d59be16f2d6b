"""From what somebody entered to stored clients."""

from collections.abc import Sequence

import trio

from nursery_tasks.clients import registry
from nursery_tasks.clients.countries import agreed_countries, read_countries, save_countries
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.maps_fetch.client_entries import countries_named, read_clients
from nursery_tasks.maps_fetch.entries import Entry
from nursery_tasks.runtime.bad_input import Notes


async def add_clients(
    database: Database, entries: Sequence[Entry], replace: bool, country: str | None, home: str, notes: Notes
) -> list[registry.Saved]:
    """Create them, or add to their territories, or *replace* those. See ``read_clients`` for the rest."""
    homes = await read_countries(database)
    given = await trio.to_thread.run_sync(read_clients, entries, country, notes, home, homes)
    countries = agreed_countries(countries_named(entries, country))

    async def save(connection: Connection) -> list[registry.Saved]:
        saved = await registry.save(connection, given, replace, notes)
        await save_countries(connection, countries)
        return saved

    return await database.transaction(save)

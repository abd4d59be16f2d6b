"""Getting from settings to a database that is ready for use, or to a message that says what to change."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import structlog

from config.load import SettingsError
from config.settings import Settings
from nursery_tasks.database.embedded import embedded_server
from nursery_tasks.database.migrate import migrate
from nursery_tasks.database.pool import Connection, Database, Refused, open_database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.nurseries import open_helpers

log = structlog.get_logger()
SQL = load_statements(__file__)

OLDEST_POSTGRES = 14
_AGENCY_TABLES = [
    "client_details",
    "client_queries",
    "client_query_results",
    "email_scraper_node",
    "google map scraped data v1",
]


class Unavailable(Exception):
    """Something that the settings name cannot be had now, but may be at the next start."""


async def prepare(database: Database) -> list[str]:
    """Connect and migrate. Return the migrations applied."""
    try:
        await database.connect()
    except Refused as refusal:
        raise SettingsError(f"DATABASE_URL does not work: {refusal}") from None
    if await major_version(database) < OLDEST_POSTGRES:
        raise SettingsError(f"DATABASE_URL leads to a Postgres older than {OLDEST_POSTGRES}.")
    if hidden := await hidden_tables(database):
        raise SettingsError(
            f"Row-level security hides rows of {', '.join(hidden)} from the role in DATABASE_URL. "
            "Connect as the tables' owner (on Supabase: postgres), or give the role BYPASSRLS or a policy "
            "FOR ALL USING (true)."
        )
    try:
        applied = await migrate(database)
    except Refused as refusal:
        hint = " The role in DATABASE_URL must own the tables." if refusal.sqlstate == "42501" else ""
        raise SettingsError(
            f"The database could not be migrated, and is unchanged: {refusal}.{hint}"
        ) from None
    if applied:
        log.info("Migrated the database.", migrations=", ".join(applied))
    return applied


async def major_version(connection: Connection) -> int:
    return int(await connection.fetchval("SHOW server_version_num")) // 10_000


async def hidden_tables(connection: Connection) -> list[str]:
    return [row[0] for row in await connection.fetch(SQL["hidden_tables"], _AGENCY_TABLES)]


async def exposed_tables(connection: Connection) -> list[str]:
    return [row[0] for row in await connection.fetch(SQL["exposed_tables"], _AGENCY_TABLES)]


async def warn_of_exposed_tables(connection: Connection) -> None:
    if exposed := await exposed_tables(connection):
        log.warning(
            "Anyone with the Supabase project's public key can reach some tables.",
            tables=", ".join(exposed),
            fix="For each: ALTER TABLE ... ENABLE ROW LEVEL SECURITY.",
        )


@asynccontextmanager
async def command_database(settings: Settings) -> AsyncIterator[Database]:
    """The database for one command, yet to be prepared: the daemon's server, or one started meanwhile."""
    async with AsyncExitStack() as stack:
        if not (url := settings.database_url):
            server = await stack.enter_async_context(embedded_server(settings.state_directory))
            # A daemon that stops takes its server with it, and a command may have an order to finish.
            (await stack.enter_async_context(open_helpers())).start_soon(
                partial(server.keep_running, as_daemon=False)
            )
            url = server.url
        yield await stack.enter_async_context(open_database(url, settings.pool_size))


@asynccontextmanager
async def prepared_database(settings: Settings) -> AsyncIterator[Database]:
    async with command_database(settings) as database:
        await prepare(database)
        yield database

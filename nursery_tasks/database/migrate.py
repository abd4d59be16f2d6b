"""Brings the schema forward: numbered SQL files, applied all or none, and recorded in a ledger."""

from pathlib import Path

import asyncpg

from nursery_tasks.database.pool import INDEXING_SECONDS, Connection, Database

_FOLDER = Path(__file__).with_name("migrations")
_LOCK = "SELECT pg_advisory_xact_lock(hashtext('leadline migrations'))"
_LEDGER = """
DO $$ BEGIN
    -- IF NOT EXISTS would need the right to create schemas even when a DBA has made this one for us.
    IF to_regnamespace('leadline') IS NULL THEN CREATE SCHEMA leadline; END IF;
END $$;
CREATE TABLE IF NOT EXISTS leadline.migrations (
    name text PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
)
"""


class SchemaTooNew(Exception):
    pass


async def pending_migrations(connection: Connection) -> list[Path]:
    files = sorted(_FOLDER.glob("*.sql"))
    if not await connection.fetchval("SELECT to_regclass('leadline.migrations') IS NOT NULL"):
        return files
    applied = {row["name"] for row in await connection.fetch("SELECT name FROM leadline.migrations")}
    if unknown := applied - {file.stem for file in files}:
        raise SchemaTooNew(
            f"A newer Leadline has migrated this database (to {max(unknown)}). Upgrade this installation."
        )
    return [file for file in files if file.stem not in applied]


async def migrate(database: Database) -> list[str]:
    """Apply what is missing, and return the names of what this call applied."""
    # Read out here: inside a transaction, an OSError is taken for an outage.
    scripts = {file: file.read_text(encoding="utf-8") for file in await pending_migrations(database)}
    return await database.transaction(_apply, scripts) if scripts else []


async def _apply(connection: asyncpg.Connection, scripts: dict[Path, str]) -> list[str]:
    await connection.execute("SET LOCAL statement_timeout = 0")
    await connection.execute(_LOCK, timeout=INDEXING_SECONDS)
    await connection.execute(_LEDGER)
    pending = await pending_migrations(connection)  # Another daemon may have got there first.
    for file in pending:
        await connection.execute(scripts[file], timeout=INDEXING_SECONDS)
        await connection.execute("INSERT INTO leadline.migrations (name) VALUES ($1)", file.stem)
    return [file.stem for file in pending]

"""Checks of a database, none of which changes it."""

import uuid
from contextlib import suppress

import trio

from config.settings import Settings
from daemon.startup import OLDEST_POSTGRES, exposed_tables, hidden_tables, major_version
from nursery_tasks.database.migrate import SchemaTooNew, pending_migrations
from nursery_tasks.database.pool import Database, Refused
from nursery_tasks.places.sources.gate_turns import read_gate
from nursery_tasks.runtime.finding import Finding

NOTIFY_SECONDS = 5.0


async def check_server(database: Database, settings: Settings) -> Finding:
    await database.connect()
    if (major := await major_version(database)) < OLDEST_POSTGRES:
        return Finding("fail", f"Postgres {major} is too old.", f"Upgrade it to {OLDEST_POSTGRES} or later.")
    if await database.fetchval("SHOW transaction_read_only") == "on":
        return Finding("fail", "It is read-only.", "Point DATABASE_URL at a server that takes writes.")
    where = "at DATABASE_URL" if settings.database_url else f"embedded in {settings.state_directory}"
    return Finding("ok", f"Postgres {major}, {where}{', behind a pooler' * database.behind_pooler}.")


async def check_migrations(database: Database) -> Finding:
    try:
        pending = ", ".join(file.stem for file in await pending_migrations(database))
    except SchemaTooNew as error:
        return Finding("fail", str(error), "Install the version that your other daemons run.")
    if pending:
        return Finding("warn", f"Not applied yet: {pending}.", "Run `leadline migrate`, or start the daemon.")
    return Finding("ok", "Up to date.")


async def check_listen(database: Database) -> Finding:
    channel, heard = f"leadline_doctor_{uuid.uuid4().hex}", trio.Event()  # No daemon listens to it.
    with suppress(Refused):
        connection = await database.listen(channel, lambda _topic: heard.set(), lambda: None)
        try:
            await database.execute("SELECT pg_notify($1, '')", channel)
            with trio.move_on_after(NOTIFY_SECONDS):
                await heard.wait()
                return Finding("ok", "Notifications arrive.")
        finally:
            connection.terminate()
    return Finding(
        "warn",
        "Notifications do not arrive, so the daemon polls twice a second.",
        "Point DATABASE_URL at Postgres itself, or at a pooler in session mode.",
    )


async def check_row_security(database: Database) -> Finding:
    if hidden := await hidden_tables(database):
        return Finding(
            "fail",
            f"It hides rows of {', '.join(hidden)} from the role in DATABASE_URL.",
            "Connect as the tables' owner, or give the role BYPASSRLS or a policy FOR ALL USING (true).",
        )
    if exposed := await exposed_tables(database):
        return Finding(
            "warn",
            f"Anyone with the Supabase project's public key can reach {', '.join(exposed)}.",
            "For each: ALTER TABLE ... ENABLE ROW LEVEL SECURITY.",
        )
    return Finding("ok", "No rows are hidden.")


async def check_pause(settings: Settings, database: Database) -> Finding:
    if not await database.fetchval("SELECT to_regclass('leadline.provider') IS NOT NULL"):
        return Finding("skip", "It needs the migrations.")
    gate = await read_gate(database, settings)
    if not (reason := gate.closed_because):
        return Finding("ok", "Not paused.")
    if gate.capped:
        return Finding("warn", f"Paused: {reason}.", "Wait for midnight, or raise API_CALLS_PER_DAY.")
    fix = "Check your key and credit at the provider. A running daemon resumes once a search succeeds."
    return Finding("fail", f"Paused: {reason}", fix)

"""Copies the embedded database to a pg_dump archive, and back.

A restore is built and checked as a database of its own. One transaction then swaps the names, so the
database in use is either the old one or the whole new one.
"""

import os
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import IO

import trio
from attrs import frozen

from nursery_tasks.database.embedded import EmbeddedServer
from nursery_tasks.database.migrate import SchemaTooNew, migrate
from nursery_tasks.database.pool import Connection, Database, DatabaseAway, Refused, open_database
from nursery_tasks.database.postgres_socket import DATABASE
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.text import one_line

SQL = load_statements(__file__)

ARCHIVE_MARK = b"PGDMP"
_DRAFT, _REPLACED = "leadline_restoring", "leadline_replaced"
_PROGRAM_SECONDS = 6 * 3600
_IN_USE = "55006"


class BackupError(Exception):
    """The text gives the cause and what to do."""


@frozen
class Restored:
    open_queries: int
    working_keys: int
    unsent_messages: int
    unanswered_messages: int
    open_orders: int


async def dump(server: EmbeddedServer, file: IO[bytes]) -> None:
    """One snapshot, which holds up no writer."""
    options = ("--format=custom", "--lock-wait-timeout=60s", f"--dbname={server.url}")
    await _run(server, "pg_dump", options, "The database could not be copied", stdout=file)


async def is_migrated(server: EmbeddedServer, name: str = DATABASE) -> bool:
    async with _connected(server, name) as database:
        return bool(await database.fetchval("SELECT to_regclass('leadline.migrations') IS NOT NULL"))


async def holds_data(server: EmbeddedServer) -> bool:
    async with _connected(server, DATABASE) as database:
        for (table,) in await database.fetch(SQL["tables_of_data"]):
            if await database.fetchval(f"SELECT EXISTS (SELECT FROM {table})"):
                return True
    return False


async def restore(
    server: EmbeddedServer, file: IO[bytes], *, resume: bool, before_swap: Callable[[], Awaitable[None]]
) -> Restored:
    """The caller makes sure that this is the only restore on *server*."""
    await _drop_leftovers(server)
    try:
        async with _connected(server, "postgres") as cluster:
            await cluster.execute(f"CREATE DATABASE {_DRAFT} TEMPLATE template0")
        options = ("--single-transaction", "--no-owner", "--no-acl", f"--dbname={_url(server, _DRAFT)}")
        trouble = "The backup cannot be loaded: it is cut short, damaged or from a newer Postgres"
        await _run(server, "pg_restore", options, trouble, stdin=file)
        if not await is_migrated(server, _DRAFT):
            raise BackupError("That is a dump of some other database, not a Leadline backup.")
        restored = await _make_ready(server, resume)
        await before_swap()
        await _swap(server)
        return restored
    finally:
        with trio.move_on_after(30, shield=True), suppress(DatabaseAway, Refused):
            await _drop_leftovers(server)


async def _make_ready(server: EmbeddedServer, resume: bool) -> Restored:
    async with _connected(server, _DRAFT) as draft:
        try:
            await migrate(draft)
        except SchemaTooNew:
            raise BackupError("A newer Leadline made that backup. Upgrade this installation first.") from None
        await draft.execute("TRUNCATE leadline.leases, leadline.daemons")  # Those processes are gone.
        await draft.execute("ANALYZE", timeout=_PROGRAM_SECONDS)  # A dump may carry no statistics.
        await draft.execute(SQL["sign_out"])
        await draft.execute(SQL["revoke_keys"], await _revoked_keys(server))
        closed = (0, 0, 0) if resume else await _close_open_work(draft)
        queries, keys = await draft.fetchval(SQL["open_queries"]), await draft.fetchval(SQL["working_keys"])
        return Restored(queries, keys, *closed)


async def _revoked_keys(server: EmbeddedServer) -> list[bytes]:
    async with _connected(server, DATABASE) as present:
        if not await present.fetchval("SELECT to_regclass('leadline.api_keys') IS NOT NULL"):
            return []
        return [digest for (digest,) in await present.fetch(SQL["revoked_keys"])]


async def _close_open_work(draft: Database) -> tuple[int, ...]:
    (closed,) = await draft.fetch(SQL["close_chat_work"])
    await draft.execute(SQL["hold_webhook_events"])  # Afterwards, since closing an order writes one.
    return tuple(closed)


async def _swap(server: EmbeddedServer) -> None:
    async def rename(connection: Connection) -> None:
        await connection.execute(f"ALTER DATABASE {DATABASE} RENAME TO {_REPLACED}")
        await connection.execute(f"ALTER DATABASE {_DRAFT} RENAME TO {DATABASE}")

    try:
        async with _connected(server, "postgres") as cluster:
            await cluster.transaction(rename)
    except Refused as refusal:
        if refusal.sqlstate != _IN_USE:
            raise
        raise BackupError("Another program is connected to the database. Close it and try again.") from None


async def _drop_leftovers(server: EmbeddedServer) -> None:
    async with _connected(server, "postgres") as cluster:
        for name in (_DRAFT, _REPLACED):
            await cluster.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def _url(server: EmbeddedServer, name: str) -> str:
    return server.url.replace(f"/{DATABASE}?", f"/{name}?", 1)


@asynccontextmanager
async def _connected(server: EmbeddedServer, name: str) -> AsyncIterator[Database]:
    async with open_database(_url(server, name)) as database:
        await database.connect()
        yield database


async def _run(
    server: EmbeddedServer,
    program: str,
    options: tuple[str, ...],
    trouble: str,
    *,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stdout: IO[bytes] | int = subprocess.DEVNULL,
) -> None:
    with trio.move_on_after(_PROGRAM_SECONDS):
        try:
            done = await trio.run_process(
                [server.binaries / program, *options],
                stdin=stdin,
                stdout=stdout,
                capture_stderr=True,
                check=False,
                env={"PATH": os.defpath, "LC_ALL": "C"},  # The user's PG* variables are for other servers.
            )
        except OSError as error:
            raise BackupError(f"Cannot run {server.binaries / program}: {error.strerror}.") from None
        if done.returncode == 0:
            return
        # Later lines may quote rows.
        said = done.stderr.decode(errors="replace").partition("\n")[0] or f"exit code {done.returncode}"
        raise BackupError(f"{trouble} ({one_line(said, 300)}).")
    raise BackupError(f"{program} did not finish in {_PROGRAM_SECONDS // 3600} hours.")

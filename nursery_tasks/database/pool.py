"""The connection pool, and the only crossing from Trio to asyncio.

A whole transaction crosses as one asyncio function. Bridging asyncpg's context managers instead leaks
a connection on every cancellation. A cancelled or timed-out call may still have committed, so every
write must be safe to repeat.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, Protocol, TypeAlias, TypeVar, TypeVarTuple

import asyncpg
import orjson
import sniffio
import structlog
import trio
import trio_asyncio

from config.database_url import read_url
from config.settings import POOL_SIZE
from nursery_tasks.runtime.backoff import RECONNECT

T = TypeVar("T")
Args = TypeVarTuple("Args")
Row: TypeAlias = asyncpg.Record

log = structlog.get_logger()

STATEMENT_SECONDS = 30
# Indexing an agency's tables can take this long.
INDEXING_SECONDS = 3600
# A frozen daemon must not keep its row locks from the one that takes over.
_BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '20s'"
# Queue tables grow far faster than their statistics. A plan made while one was small would go on
# scanning all of it. With the indexes given, planning again for each call would only cost time.
_BY_INDEX = {
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "jit": "off",
    "plan_cache_mode": "force_generic_plan",
}
_BEGIN_BY_INDEX = _BEGIN + "".join(f"; SET LOCAL {name} = {value}" for name, value in _BY_INDEX.items())
# Starting parallel workers costs about as much as they save, and takes the cores from the bulk writer.
_AFRESH = (
    "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL enable_bitmapscan = on;"
    "SET LOCAL max_parallel_workers_per_gather = 0"
)
_CONFLICT_TRIES = 5
_STOPPING = "Leadline is stopping"
_OUTAGES = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.LockNotAvailableError,
    asyncpg.InternalClientError,
    asyncpg.InterfaceError,
)


class DatabaseAway(Exception):
    """The server cannot be reached for now. A write in progress may or may not have committed."""


class Refused(Exception):
    """The server refused a statement, or the login."""

    def __init__(self, reason: str, sqlstate: str = "") -> None:
        super().__init__(reason)
        self.sqlstate = sqlstate


class Connection(Protocol):
    """Somewhere to run statements: the pool (from Trio), or an open transaction (from asyncio)."""

    async def execute(self, sql: str, /, *args: object, timeout: float | None = None) -> str: ...  # noqa: ASYNC109
    async def fetch(self, sql: str, /, *args: object, timeout: float | None = None) -> list[Row]: ...  # noqa: ASYNC109
    async def fetchrow(self, sql: str, /, *args: object) -> Row | None: ...
    async def fetchval(self, sql: str, /, *args: object) -> Any: ...


class Database:
    def __init__(self, url: str, loop: asyncio.AbstractEventLoop, pool_size: int) -> None:
        self._loop = loop
        address = read_url(url)
        self.url, self._connect_seconds = address.for_asyncpg, address.connect_seconds
        self._pool_size = pool_size
        self.behind_pooler = False
        self.away = False
        self._closed = False
        self._pool: asyncpg.Pool | None = None

    async def connect(self) -> None:
        """Prove that the server takes us, and open the pool."""
        self._pool = self._pool or await self._cross(self._open_pool)

    async def execute(self, sql: str, /, *args: object, timeout: float | None = None) -> str:  # noqa: ASYNC109
        return await self._borrow(lambda connection: connection.execute(sql, *args, timeout=timeout))

    async def fetch(self, sql: str, /, *args: object, timeout: float | None = None) -> list[Row]:  # noqa: ASYNC109
        return await self._borrow(lambda connection: connection.fetch(sql, *args, timeout=timeout))

    async def fetchrow(self, sql: str, /, *args: object) -> Row | None:
        return await self._borrow(lambda connection: connection.fetchrow(sql, *args))

    async def fetchval(self, sql: str, /, *args: object) -> Any:
        return await self._borrow(lambda connection: connection.fetchval(sql, *args))

    async def transaction(self, work: Callable[[Connection, *Args], Awaitable[T]], *args: *Args) -> T:
        """Run *work* in one transaction.

        It runs under asyncio, so it may await only its connection, and ``in_thread``.
        """

        async def atomically(connection: Connection) -> T:
            await connection.execute(_BEGIN)
            result = await work(connection, *args)
            await connection.execute("COMMIT")
            return result

        return await self._borrow(atomically)

    async def fetch_by_index(self, sql: str, /, *args: object) -> list[Row]:
        """``fetch`` that keeps to the indexes behind a pooler too, where a session has no settings."""
        if not self.behind_pooler:
            return await self.fetch(sql, *args)

        async def with_hints(connection: Connection) -> list[Row]:
            await connection.execute(_BEGIN_BY_INDEX)
            rows = await connection.fetch(sql, *args)
            await connection.execute("COMMIT")
            return rows

        return await self._borrow(with_hints)

    async def fetch_planned(self, sql: str, /, *args: object) -> list[Row]:
        """``fetch`` with a plan for these very *args*: for optional filters, and counts of many rows."""

        async def afresh(connection: Connection) -> list[Row]:
            await connection.execute(_AFRESH)
            return await connection.fetch(sql, *args)

        return await self.transaction(afresh)

    async def _borrow(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        """Run *work* under asyncio on a pooled connection, again if it loses a deadlock."""
        for _ in range(_CONFLICT_TRIES - 1):
            try:
                return await self._cross(self._with_connection, work)
            except Refused as refusal:
                if refusal.sqlstate not in ("40001", "40P01"):
                    raise
        return await self._cross(self._with_connection, work)

    async def listen(
        self, channel: str, heard: Callable[[str], None], lost: Callable[[], None]
    ) -> asyncpg.Connection:
        """LISTEN on a connection of its own, which the caller must terminate."""

        async def open_listening() -> asyncpg.Connection:
            connection = await self._connect_alone()
            try:
                connection.add_termination_listener(lambda _connection: lost())
                await connection.add_listener(channel, lambda *notice: heard(notice[-1]))
            except BaseException:
                connection.terminate()
                raise
            return connection

        return await self._cross(open_listening)

    async def aclose(self) -> None:
        self._closed = True
        if self._pool is not None:
            with trio.move_on_after(1, shield=True):
                await trio_asyncio.aio_as_trio(self._pool.close, loop=self._loop)()
            self._pool.terminate()

    async def _cross(self, work: Callable[[*Args], Awaitable[T]], *args: *Args) -> T:
        # An HTTP request can outlive the bridge, which cancels its calls as it closes.
        if self._closed:
            raise DatabaseAway(_STOPPING)
        try:
            result: T = await trio_asyncio.aio_as_trio(work, loop=self._loop)(*args)
        except asyncio.CancelledError as error:
            raise DatabaseAway(_STOPPING) from error
        except (*_OUTAGES, asyncpg.PostgresError) as error:
            # asyncpg reports a bad argument, and a wrong number of them, as interface errors.
            bad_call = isinstance(error, ValueError) or str(error).startswith("the server expects")
            if bad_call or not isinstance(error, _OUTAGES):
                reason = getattr(error, "message", None) or str(error)
                raise Refused(reason, getattr(error, "sqlstate", "")) from error
            reason = str(error) or "no answer in time"
            if not self.away:
                self.away = True
                log.warning("The database is away", error=reason)
            raise DatabaseAway(reason) from error
        if self.away:
            self.away = False
            log.info("The database is back.")
        return result

    async def _with_connection(self, work: Callable[[asyncpg.Connection], Awaitable[T]]) -> T:
        assert self._pool is not None
        try:
            connection = await self._pool.acquire(timeout=STATEMENT_SECONDS)
        except asyncpg.PostgresError as refusal:
            # The login worked at start-up, and no statement is to blame for one that does not now.
            raise ConnectionError(refusal) from refusal
        try:
            try:
                return await work(connection)
            except (asyncio.CancelledError, TimeoutError):
                raise
            except Exception as error:
                if isinstance(error, AttributeError) and not _is_open(connection):
                    # asyncpg raises it if the connection ends between preparing and running a statement.
                    raise ConnectionError("the connection was closed") from error
                if _is_open(connection) and connection.is_in_transaction():
                    await connection.execute("ROLLBACK")
                raise
        except (asyncio.CancelledError, TimeoutError):
            # A polite return waits for the server to confirm the cancellation; a frozen one never does.
            if _is_open(connection):
                connection.terminate()
            raise
        finally:
            await self._pool.release(connection)

    async def _connect_alone(self) -> asyncpg.Connection:
        return await asyncpg.connect(
            self.url,
            timeout=self._connect_seconds,
            command_timeout=self._connect_seconds,
            statement_cache_size=0,
        )

    async def _open_pool(self) -> asyncpg.Pool:
        probe = await self._connect_alone()
        try:
            # A pooler makes up the process id that it greets with. Prepared statements break behind one.
            self.behind_pooler = probe.get_server_pid() != await probe.fetchval("SELECT pg_backend_pid()")
        finally:
            probe.terminate()
        return await asyncpg.create_pool(
            self.url,
            min_size=0,
            max_size=self._pool_size,
            timeout=self._connect_seconds,
            command_timeout=STATEMENT_SECONDS,
            statement_cache_size=0 if self.behind_pooler else 200,
            server_settings={"application_name": "leadline"} | ({} if self.behind_pooler else _BY_INDEX),
            init=_use_orjson,
            reset=_keep_session,
        )


@asynccontextmanager
async def open_database(url: str, pool_size: int = POOL_SIZE) -> AsyncIterator[Database]:
    """The bridge, and a ``Database`` that has yet to ``connect``."""
    failure = None
    async with trio_asyncio.open_loop() as loop:
        # The default handler ends the whole loop when a callback raises.
        loop.set_exception_handler(lambda _loop, context: logging.getLogger("asyncio").warning("%s", context))
        database = Database(url, loop, pool_size)
        try:
            yield database
        except Exception as error:
            failure = error  # Raised out here, so that the loop does not wrap it in exception groups.
        finally:
            await database.aclose()
    if failure:
        raise failure


async def in_thread(work: Callable[[*Args], T], *args: *Args) -> T:
    """Long computing, for code that takes a ``Connection`` and so may run under either library."""
    if sniffio.current_async_library() == "trio":
        return await trio.to_thread.run_sync(work, *args)
    return await asyncio.to_thread(work, *args)


async def patiently(call: Callable[[*Args], Awaitable[T]], *args: *Args) -> T:
    """Repeat *call* until the database is there for it. The caller's cancel scope is the bound."""
    delays = RECONNECT.delays()
    while True:
        try:
            return await call(*args)
        except DatabaseAway:
            await trio.sleep(min(next(delays), 3))


def _is_open(connection: asyncpg.Connection) -> bool:
    try:
        return not connection.is_closed()
    except asyncpg.InterfaceError:  # The pool has already taken back a connection that died.
        return False


async def _use_orjson(connection: asyncpg.Connection) -> None:
    await connection.set_type_codec(
        "jsonb",
        schema="pg_catalog",
        format="binary",
        encoder=lambda value: b"\x01" + orjson.dumps(value),
        decoder=lambda raw: orjson.loads(raw[1:]),
    )


async def _keep_session(_connection: asyncpg.Connection) -> None:
    """We leave no session state behind, and the default reset costs more than the bridge."""

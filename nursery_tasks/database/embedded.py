"""The Postgres that Leadline runs for itself when there is no DATABASE_URL.

Processes share it through two ``flock`` locks. They are taken on folders, so there is no lock file to go
stale or to end up with the wrong owner.

- Whoever locks the *state directory* starts the server and is its host. The server inherits that lock.
- Everyone else is a guest, with a shared lock on the *data folder*. A command that is hosting waits a
  little for its guests before it stops the server. A daemon is not waited for: it starts the next one.
"""

import fcntl
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import structlog
import trio

from nursery_tasks.database.postgres_binaries import find_binaries
from nursery_tasks.database.postgres_cluster import DATA_FOLDER, LOG_FILE, Launcher, open_log
from nursery_tasks.database.postgres_process import STOP_STAGES, EmbeddedServerError, account_for
from nursery_tasks.database.postgres_socket import accepts_connections, connection_url, socket_folder
from nursery_tasks.runtime.backoff import RECONNECT
from nursery_tasks.runtime.children import POLL_SECONDS, Child, stop, wait_until
from nursery_tasks.runtime.descriptors import opened, try_lock

__all__ = ["EmbeddedServer", "EmbeddedServerError", "embedded_server"]

log = structlog.get_logger()

_JOIN_SECONDS = 120
_WAIT_FOR_GUESTS_SECONDS = 10
_WATCH_SECONDS = 0.25
# A server that has lasted this long starts the backoff afresh when it dies.
_STEADY_SECONDS = 60


class EmbeddedServer:
    url: str
    """Connects as a superuser to the database ``leadline``, from asyncpg or psql. Survives restarts."""
    binaries: Path
    """The folder that holds the matching ``psql`` and ``pg_dump``."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self._data = state / DATA_FOLDER
        self._child: Child | None = None
        self._guest_lock = ExitStack()
        self._is_daemon = False
        self.url = connection_url(socket_folder(self._data))

    async def keep_running(self, *, as_daemon: bool = True) -> NoReturn:
        """Start the server again whenever it ends, whichever process had started it."""
        if as_daemon:
            self._is_daemon = True
            self._guest_lock.close()
        delays, last_start = RECONNECT.delays(), trio.current_time()
        while True:
            await trio.sleep(_WATCH_SECONDS)
            try:
                with _explained(self._state):
                    self._tidy()
                    if not await self._start_if_absent():
                        continue
                log.warning("embedded_postgres_restarted", log_file=str(self._state / LOG_FILE))
                if trio.current_time() - last_start > _STEADY_SECONDS:
                    delays = RECONNECT.delays()
                last_start = trio.current_time()
            except EmbeddedServerError as error:
                log.error("embedded_postgres_failed", error=str(error))
            await trio.sleep(next(delays))

    def _tidy(self) -> None:
        """Reap a dead server, bound a live one's log, and put back a link that was swept out of /tmp."""
        socket_folder(self._data)
        if self._child and self._child.poll() is None:
            with open_log(self._state):
                pass

    async def _start_or_join(self) -> None:
        deadline = trio.current_time() + _JOIN_SECONDS
        while not (await self._start_if_absent() or await self._join()):
            if trio.current_time() > deadline:
                raise EmbeddedServerError(
                    f"Another process holds the database in {self._state}, but it has accepted no connection "
                    f"for {_JOIN_SECONDS} s. See {self._state / LOG_FILE}; stop that process and try again."
                )
            await trio.sleep(POLL_SECONDS)

    async def _start_if_absent(self) -> bool:
        with opened(self._state) as lock:
            if not try_lock(lock, fcntl.LOCK_EX):
                return False
            if self._child:
                await stop(self._child, STOP_STAGES)
            account = account_for(self._state, self._data)
            self.binaries = await trio.to_thread.run_sync(find_binaries, self._data, account)
            self._child = await Launcher(self._state, self.binaries, account, lock).start()
            return True

    async def _join(self) -> bool:
        with ExitStack() as attempt, suppress(FileNotFoundError):
            lock = attempt.enter_context(opened(self._data))
            if try_lock(lock, fcntl.LOCK_SH) and await accepts_connections(socket_folder(self._data)):
                self.binaries = await trio.to_thread.run_sync(find_binaries, self._data, None)
                self._guest_lock = attempt.pop_all()
                return True
        return False

    async def _leave(self) -> None:
        self._guest_lock.close()
        if self._child is None:
            return
        patience = 0 if self._is_daemon else _WAIT_FOR_GUESTS_SECONDS
        with ExitStack() as until_stopped:
            try:
                with suppress(OSError), trio.move_on_after(patience):
                    lock = until_stopped.enter_context(opened(self._data))
                    await wait_until(lambda: try_lock(lock, fcntl.LOCK_EX))
            finally:
                await stop(self._child, STOP_STAGES)


@asynccontextmanager
async def embedded_server(state_directory: Path) -> AsyncIterator[EmbeddedServer]:
    """Use the server of *state_directory*: the running one, or one started until the block ends."""
    with _explained(state_directory):
        state = Path(await trio.Path(state_directory).resolve())
        await trio.Path(state).mkdir(mode=0o700, parents=True, exist_ok=True)
        server = EmbeddedServer(state)
        await server._start_or_join()
    try:
        yield server
    finally:
        await server._leave()


@contextmanager
def _explained(state: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EmbeddedServerError(
            f"The embedded Postgres cannot use {state}: {error}. Run as the user who owns that folder, "
            "set STATE_DIRECTORY to a folder that you can write to, or set DATABASE_URL."
        ) from error

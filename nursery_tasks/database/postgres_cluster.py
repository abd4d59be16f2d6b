"""Creates the data folder and starts a server on it. The caller holds the state directory's lock."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import trio
from attrs import frozen

from nursery_tasks.database.postgres_process import STOP_STAGES, EmbeddedServerError, account_for
from nursery_tasks.database.postgres_socket import DATABASE, PORT, USER, accepts_connections, socket_folder
from nursery_tasks.runtime.children import POLL_SECONDS, Child, spawn, stop, wait_exited
from nursery_tasks.runtime.descriptors import opened
from nursery_tasks.runtime.owners import Account, hand_over

DATA_FOLDER = "postgres"
LOG_FILE = "postgres.log"
_MAX_LOG_BYTES = 5_000_000
_QUOTED_LOG_BYTES = 1500
# Generous, because a recovery that is cut short starts again from the beginning.
_START_SECONDS = 600
_INITDB_OPTIONS = (f"--username={USER}", "--auth-local=trust", "--auth-host=reject", "-EUTF8", "--locale=C")
# On the command line, so that no edit to postgresql.conf can open a port or turn off fsync.
_SERVER_OPTIONS = (
    "--listen_addresses=",
    f"--port={PORT}",
    # Relative to the data folder, so its length does not matter.
    "--unix_socket_directories=.",
    "--unix_socket_permissions=0700",
    "--fsync=on",
    "--jit=off",
    # The role and our schema share a name, so by default an operator's own tables would land in ours.
    "--search_path=public",
    "--log_checkpoints=off",
)


@frozen
class Launcher:
    state: Path
    binaries: Path
    account: Account | None
    # Every child inherits the lock, so it is held until the last Postgres process has gone.
    lock: int

    async def start(self) -> Child:
        """A server that accepts connections, on a data folder made first if there is none."""
        data = self.state / DATA_FOLDER
        with open_log(self.state) as log:
            if not (data / "PG_VERSION").exists():
                await self._create(data, log)
            log_start = os.fstat(log).st_size
            server = self._spawn("postgres", _SERVER_OPTIONS, data, log)
            try:
                with trio.move_on_after(_START_SECONDS):
                    while server.poll() is None:
                        if await accepts_connections(socket_folder(data)):
                            return server
                        await trio.sleep(POLL_SECONDS)
                raise self._failure("start", log, log_start)
            except BaseException:
                await stop(server, STOP_STAGES)
                raise

    async def _create(self, data: Path, log: int) -> None:
        """Build under another name and rename, so that *data* is either whole or absent."""
        if _holds_files(data):
            raise EmbeddedServerError(
                f"{data} holds files but no PG_VERSION, so it is not a whole database. Nothing was changed. "
                "Restore it from a backup, or move it away to start with an empty database."
            )
        draft = data.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        try:
            hand_over(draft, self.account)
            await self._run("initdb", _INITDB_OPTIONS, draft, log)
            single_user = ("--single", "--exit_on_error=on")
            await self._run("postgres", single_user, draft, log, f"CREATE DATABASE {DATABASE}\n")
            draft.rename(data)
            os.fsync(self.lock)  # The lock is the state directory itself; this makes the rename durable.
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    async def _run(self, program: str, options: Sequence[str], data: Path, log: int, sql: str = "") -> None:
        log_start = os.fstat(log).st_size
        child = self._spawn(program, options, data, log, sql)
        try:
            with trio.move_on_after(_START_SECONDS):
                await wait_exited(child)
        finally:
            await stop(child, STOP_STAGES)
        if child.returncode != 0:
            raise self._failure("create its data folder", log, log_start)

    def _spawn(self, program: str, options: Sequence[str], data: Path, log: int, sql: str = "") -> Child:
        with opened(data) as folder:
            path = str(data)
            if self.account and not self.account.can_reach(data.parent) and sys.platform == "linux":
                # An inherited descriptor leads straight into the folder, past parents that stay private.
                path = f"/proc/self/fd/{folder}"
            command: list[str | Path] = [self.binaries / program, *options, "-D", path]
            if sql:
                command.append("postgres")  # The database that single-user mode opens.
            return spawn(command, self.account, output=log, inherit=(self.lock, folder), stdin=sql.encode())

    def _failure(self, action: str, log: int, log_start: int) -> EmbeddedServerError:
        start = max(log_start, os.fstat(log).st_size - _QUOTED_LOG_BYTES)
        said = os.pread(log, _QUOTED_LOG_BYTES, start).decode(errors="replace").strip()
        return EmbeddedServerError(
            f"The embedded Postgres could not {action} in {self.state}. It said:\n{said or '(nothing)'}\n"
            f"Put that right, or set DATABASE_URL to use another server. Its log is {self.state / LOG_FILE}."
        )


def _holds_files(folder: Path) -> bool:
    return folder.exists() and any(folder.iterdir())


@contextmanager
def open_log(state: Path) -> Iterator[int]:
    """The server's log, emptied first if it has outgrown its bound."""
    # No links: root may be working in a folder that another user controls.
    with opened(state / LOG_FILE, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW) as log:
        hand_over(log, account_for(state, state / DATA_FOLDER))
        if os.fstat(log).st_size > _MAX_LOG_BYTES:
            os.ftruncate(log, 0)
        yield log

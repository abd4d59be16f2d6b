"""Where the bridge lives, and running Node and npm there as the state directory's owner.

Commands run as root beside a daemon that does not, so whatever they leave must belong to that owner.
"""

import fcntl
import os
import re
import shutil
import signal
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import trio

from nursery_tasks.runtime.children import Child, spawn, stop, wait_exited
from nursery_tasks.runtime.descriptors import opened, try_lock
from nursery_tasks.runtime.owners import Account, owner_of
from nursery_tasks.whatsapp.gateway import SetupError

OLDEST_NODE = 20
_STOP_STAGES = ((signal.SIGINT, 2), (signal.SIGKILL, 2))
_VERSION_SECONDS = 30
_KEPT_OUTPUT_BYTES = 4096
_GET_NODE = (
    f"Install Node {OLDEST_NODE} or later, with npm (https://nodejs.org/en/download). "
    "The service needs it in /usr/bin or /usr/local/bin, not in a home folder"
)


class Host:
    def __init__(self, state_directory: Path) -> None:
        self.state = state_directory.absolute()
        self.folder = self.state / "builtin"

    @property
    def account(self) -> Account | None:
        """None when this process is to act as itself."""
        return owner_of(self.state)

    @contextmanager
    def as_owner(self) -> Iterator[None]:
        """For work on files. The block must not await, since the whole process changes its user."""
        try:
            account, group = self.account, os.getegid()
            try:
                if account:
                    os.setegid(account.gid)
                    os.seteuid(account.uid)
                yield
            finally:
                if account:
                    os.seteuid(0)
                    os.setegid(group)
        except OSError as error:
            raise SetupError(
                f"Cannot use {self.folder}: {error.strerror}", f"Run as root or as the owner of {self.state}"
            ) from None

    @contextmanager
    def try_lock(self, folder: Path) -> Iterator[int | None]:
        """Create and lock *folder*; None if it is taken. A child that inherits the lock keeps it too."""
        with ExitStack() as until_unlocked:
            with self.as_owner():
                for step in (self.state, self.folder, folder):
                    step.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock = until_unlocked.enter_context(opened(folder))
            yield lock if try_lock(lock, fcntl.LOCK_EX) else None

    async def check_node(self) -> str:
        """Return its version."""
        output = ""
        with trio.move_on_after(_VERSION_SECONDS):
            _, output = await self.run(["node", "--version"])
        version = re.search(r"^v((\d+)[\d.]*)", output, re.MULTILINE)
        if not version or int(version[2]) < OLDEST_NODE:
            found = f"Node {version[1]} is too old" if version else "`node --version` gives no version"
            raise SetupError(found, _GET_NODE)
        return version[1]

    async def run(
        self, command: Sequence[str | Path], lock: int | None = None, extra: Mapping[str, str] | None = None
    ) -> tuple[int, str]:
        """Return the exit code and the end of the output. Cancelling it ends the program."""
        kept = b""
        async with self._child(command, lock, extra or {}) as (child, output):
            async for chunk in output:
                kept = (kept + chunk)[-_KEPT_OUTPUT_BYTES:]
            await wait_exited(child)
        return child.returncode, kept.decode(errors="replace").strip()

    @asynccontextmanager
    async def _child(
        self, command: Sequence[str | Path], lock: int | None, extra: Mapping[str, str]
    ) -> AsyncIterator[tuple[Child, trio.lowlevel.FdStream]]:
        name, *arguments = command
        if not (program := shutil.which(name)):
            raise SetupError(f"WHATSAPP_GATEWAY=builtin needs {name}, which is not on the PATH", _GET_NODE)
        # No keys, and no NOTIFY_SOCKET with which to speak for the daemon.
        passed = {name: os.environ[name] for name in ("PATH", "NODE_EXTRA_CA_CERTS") if name in os.environ}
        reading, writing = os.pipe()
        async with trio.lowlevel.FdStream(reading) as output:
            try:
                child = spawn(
                    [program, *arguments],
                    self.account,
                    output=writing,
                    inherit=[] if lock is None else [lock],
                    environment={**passed, **extra},
                )
            except OSError as error:
                raise SetupError(
                    f"The owner of {self.state} cannot run {program}: {error.strerror}", _GET_NODE
                ) from None
            finally:
                os.close(writing)
            try:
                yield child, output
            finally:
                await stop(child, _STOP_STAGES)

"""Runs a Postgres program as our child: never as root, deaf to Ctrl+C, and dead when we are."""

import ctypes
import os
import pwd
import signal
import stat
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import trio
from attrs import frozen

Child = subprocess.Popen[bytes]

_UNPRIVILEGED_USERS = ("leadline", "postgres", "nobody")
_PR_SET_PDEATHSIG = 1
# Postgres's fast shutdown (SIGTERM would wait for every client), its immediate one, then force.
_STOP_STAGES = ((signal.SIGINT, 30), (signal.SIGQUIT, 10), (signal.SIGKILL, 5))
POLL_SECONDS = 0.02


class EmbeddedServerError(Exception):
    """The embedded server cannot run. The text gives the cause and what to do."""


@frozen
class Account:
    """A user that root hands Postgres, or a file, to."""

    uid: int
    gid: int

    def can_reach(self, path: Path) -> bool:
        """Whether the mode bits let this user enter every folder down to *path*, and enter or run it."""
        return all(self._may_execute(step.stat()) for step in (path, *path.parents))

    def _may_execute(self, status: os.stat_result) -> bool:
        if status.st_uid == self.uid:
            return bool(status.st_mode & stat.S_IXUSR)
        return bool(status.st_mode & (stat.S_IXGRP if status.st_gid == self.gid else stat.S_IXOTH))


def account_for(*folders: Path) -> Account | None:
    """None unless we are root; then the first other owner among *folders*, or a stock user."""
    if os.geteuid() != 0:
        return None
    for status in (folder.stat() for folder in folders if folder.exists()):
        if status.st_uid != 0:
            try:
                return Account(status.st_uid, pwd.getpwuid(status.st_uid).pw_gid)
            except KeyError:
                return Account(status.st_uid, status.st_gid)
    for name in _UNPRIVILEGED_USERS:
        with suppress(KeyError):
            user = pwd.getpwnam(name)
            return Account(user.pw_uid, user.pw_gid)
    raise EmbeddedServerError(
        "Postgres does not run as root, and this machine has no unprivileged user to run it as. "
        "Create one with `useradd --system leadline`, or set DATABASE_URL."
    )


def owner_of(state: Path) -> Account | None:
    """The service's user, when we are root in its state directory."""
    return account_for(state) if state.exists() and state.stat().st_uid != 0 else None


def hand_over(made: Path | int, account: Account | None) -> None:
    """Give *account* what root has just made."""
    if account is None:
        return
    if isinstance(made, Path):
        os.lchown(made, account.uid, account.gid)
    elif os.fstat(made).st_nlink == 1:
        # With a second name, it could be a file of root's that another user linked here.
        os.fchown(made, account.uid, account.gid)


def spawn(
    command: Sequence[str | Path],
    account: Account | None,
    *,
    output: int,
    inherit: Sequence[int],
    stdin: bytes = b"",
    environment: Mapping[str, str] | None = None,
) -> Child:
    # Not Trio's open_process: it forks from a worker thread, and the parent-death signal fires when
    # the forking *thread* ends, which a worker does after ten idle seconds.
    child = subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        pass_fds=inherit,
        cwd="/",
        # Keeps our secrets, and the user's PG* variables and locale, away from the server.
        env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC", **(environment or {})},
        user=account.uid if account else None,
        group=account.gid if account else None,
        extra_groups=[] if account else None,
        start_new_session=True,
        preexec_fn=_tie_to_this_process(),
    )
    assert child.stdin is not None
    with child.stdin, suppress(BrokenPipeError):
        child.stdin.write(stdin)
    return child


def _tie_to_this_process() -> Callable[[], None]:
    """The child's last step before exec. It follows the change of user, which would undo it."""
    parent = os.getpid()
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None

    def tie() -> None:
        # A shell's background jobs inherit SIGINT ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if prctl is not None:
            prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGINT))
        if os.getppid() != parent:
            os._exit(1)

    return tie


async def wait_until(condition: Callable[[], bool]) -> None:
    while not condition():  # noqa: ASYNC110 (other processes change it; there is no event to wait on)
        await trio.sleep(POLL_SECONDS)


async def wait_exited(child: Child) -> None:
    await wait_until(lambda: child.poll() is not None)


async def stop(child: Child) -> None:
    """End *child* and reap it, even in a cancelled scope. Harmless if it has already ended."""
    for stop_signal, seconds in _STOP_STAGES:
        child.send_signal(stop_signal)
        with trio.move_on_after(seconds, shield=True):
            await wait_exited(child)
            return

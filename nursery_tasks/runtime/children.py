"""Runs a program as our child: as the user given, deaf to Ctrl+C, and dead when we are."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import trio

from nursery_tasks.runtime.owners import Account

Child = subprocess.Popen[bytes]
_PR_SET_PDEATHSIG = 1
POLL_SECONDS = 0.02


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
        # Keeps our secrets, and the user's PG* variables and locale, away from the child.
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


async def stop(child: Child, stages: Sequence[tuple[signal.Signals, float]]) -> None:
    """End *child* and reap it, even in a cancelled scope. Harmless if it has already ended.

    Each stage is a signal, and the seconds to wait before the next.
    """
    for stop_signal, seconds in stages:
        child.send_signal(stop_signal)
        with trio.move_on_after(seconds, shield=True):
            await wait_exited(child)
            return

"""Keeps parsing from holding up the event loop."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import trio

from nursery_tasks.runtime.cpu_turns import wait_own_turn

T = TypeVar("T")

_HOLD_SECONDS = 0.0005
_LOOP_SECONDS = 0.008  # by the clock, and then as much again of CPU
# lxml asks for the interpreter anew at every tag, so beside a busy thread a little CPU takes long.
_LONGEST_LOOP_SECONDS = 0.04


class _TooLong(Exception):
    pass


class Parser:
    """Small jobs run at once, and ordinary ones each in its own turn of the loop.

    One that proves long starts again in a thread. Those are so few that little is ever unpacked.
    """

    def __init__(self) -> None:
        # One works while the loop hands the other its next job. More would only fight for the interpreter.
        self._threads = trio.CapacityLimiter(2)

    async def run(self, job: Callable[[Callable[[], None]], T], *, small: bool) -> T:
        """*job* must be pure. It is handed a function to call often, which is where it is stopped."""
        if small:
            return job(lambda: None)
        await wait_own_turn()
        began = time.monotonic()
        cpu_limit = 0.0

        def check() -> None:
            # A busy machine inflates the clock, but asking for CPU time takes a system call.
            nonlocal cpu_limit
            if (passed := time.monotonic() - began) > _LOOP_SECONDS:
                cpu_limit = cpu_limit or time.thread_time() + _LOOP_SECONDS
                if time.thread_time() > cpu_limit or passed > _LONGEST_LOOP_SECONDS:
                    raise _TooLong

        with suppress(_TooLong):
            return job(check)
        return await self._run_in_thread(job)

    async def run_unpaused(self, job: Callable[[], T], *, small: bool) -> T:
        """For a library's work, which cannot be stopped once it proves long."""
        return job() if small else await trio.to_thread.run_sync(job, limiter=self._threads)

    async def _run_in_thread(self, job: Callable[[Callable[[], None]], T]) -> T:
        held_since = time.monotonic()

        def pause() -> None:
            nonlocal held_since
            if time.monotonic() - held_since > _HOLD_SECONDS:
                trio.from_thread.check_cancelled()
                # Otherwise the loop waits 5 ms for the interpreter after each of its system calls.
                time.sleep(0)
                held_since = time.monotonic()

        return await trio.to_thread.run_sync(job, pause, limiter=self._threads)

"""Keeps parsing from holding up the event loop."""

import time
from collections.abc import Callable
from typing import TypeVar

import trio

T = TypeVar("T")

_HOLD_SECONDS = 0.0005


class Parser:
    """Small jobs run at once. Large ones run in threads, so few that little is ever unpacked."""

    def __init__(self) -> None:
        # One works while the loop hands the other its next job. More would only fight for the interpreter.
        self._threads = trio.CapacityLimiter(2)

    async def run(self, job: Callable[[Callable[[], None]], T], *, small: bool) -> T:
        """*job* is handed a function to call often. That is where it is cancelled."""
        if small:
            return job(lambda: None)
        held_since = time.monotonic()

        def pause() -> None:
            nonlocal held_since
            if time.monotonic() - held_since > _HOLD_SECONDS:
                trio.from_thread.check_cancelled()
                # Otherwise the loop waits 5 ms for the interpreter after each of its system calls.
                time.sleep(0)
                held_since = time.monotonic()

        return await trio.to_thread.run_sync(job, pause, limiter=self._threads)

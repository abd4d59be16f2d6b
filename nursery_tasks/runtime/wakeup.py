"""A doorbell for loops that look for work."""

import math

import trio


class Wakeup:
    """Remembers one ring until its single waiter comes for it, so that none is missed."""

    def __init__(self) -> None:
        self._rung = trio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, at_most: float = math.inf) -> bool:
        """Wait for a ring, or *at_most* seconds. Return whether it rang."""
        with trio.move_on_after(max(at_most, 0)):
            await self._rung.wait()
        if not self._rung.is_set():
            return False
        self._rung = trio.Event()
        return True


class Changes:
    """Lets any number of tasks wait for the next change of some state, which they then re-read."""

    def __init__(self) -> None:
        self._changed = trio.Event()

    def announce(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    async def wait(self, at_most: float = math.inf) -> None:
        with trio.move_on_after(max(at_most, 0)):
            await self._changed.wait()

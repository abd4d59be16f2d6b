"""Keeps background work from crowding out the chat and the API.

Trio runs every ready task once in each turn, and a reply takes dozens of turns. So heavy steps pass one to
a turn, and none passes while somebody waits for a reply. They are held for at most 75% of the time.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import trio

from nursery_tasks.runtime.wakeup import Changes

_LONGEST_HOLD_SECONDS = 0.15


class CpuTurns:
    def __init__(self) -> None:
        self._line = trio.Lock()
        self._released = Changes()
        self._held_from = self._held_until = -1e9
        self.ever_held = False
        self._holders: set[object] = set()

    async def wait_turn(self) -> None:
        async with self._line:
            if (left := self._held_until - trio.current_time()) > 0:
                await self._released.wait(left)

    def hold(self, holder: object = "chat") -> None:
        now = trio.current_time()
        if now - self._held_until >= (self._held_until - self._held_from) / 3:
            self._held_from, self._held_until = now, now + _LONGEST_HOLD_SECONDS
            self._holders.clear()
        self._holders.add(holder)
        self.ever_held = True

    def release(self, holder: object = "chat") -> None:
        self._holders.discard(holder)
        if not self._holders:
            self._held_until = min(self._held_until, trio.current_time())
            self._released.announce()

    @contextmanager
    def held(self) -> Iterator[None]:
        self.hold(holder := object())
        try:
            yield
        finally:
            self.release(holder)


_OF_THIS_RUN: trio.lowlevel.RunVar[CpuTurns] = trio.lowlevel.RunVar("cpu_turns")


def cpu_turns() -> CpuTurns:
    """There is one for each event loop, since that is what it shares out."""
    try:
        return _OF_THIS_RUN.get()
    except LookupError:
        _OF_THIS_RUN.set(CpuTurns())
        return _OF_THIS_RUN.get()


async def wait_own_turn() -> None:
    """Call it before a step that takes much CPU."""
    await cpu_turns().wait_turn()

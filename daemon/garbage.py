"""Keeps garbage collections short, since each one stops every thread.

A full collection walks all that is in memory, which during a large order or upload takes a third of a second.
So they come often, and what outlives a slow one is frozen: later ones pass over it. A frozen object is still
freed when nothing refers to it. Only one in a cycle has to wait, until the daemon is idle.
"""

import gc
import time

import trio

_SLOW_SECONDS = 0.025
_LOOK_SECONDS = 60
_IDLE_SHARE = 0.02  # of a core
_LONGEST_FROZEN_SECONDS = 86_400


class ShortCollections:
    def __init__(self) -> None:
        self._began = 0.0
        self._work_is_frozen = False

    async def run(self) -> None:
        gc.freeze()  # The modules stay for good.
        usual = gc.get_threshold()
        gc.set_threshold(10_000, 1, 1)
        gc.callbacks.append(self._on_collection)
        try:
            while True:
                await self._wait_until_idle()
                if self._work_is_frozen:
                    gc.unfreeze()
                    gc.collect()
                    gc.freeze()
                    self._work_is_frozen = False
        finally:
            gc.callbacks.remove(self._on_collection)
            gc.set_threshold(*usual)

    def _on_collection(self, phase: str, details: dict[str, int]) -> None:
        if phase == "start":
            self._began = time.thread_time()
        elif details["generation"] == 2 and time.thread_time() - self._began > _SLOW_SECONDS:
            gc.freeze()
            self._work_is_frozen = True

    async def _wait_until_idle(self) -> None:
        with trio.move_on_after(_LONGEST_FROZEN_SECONDS):
            while True:
                used = time.process_time()
                await trio.sleep(_LOOK_SECONDS)
                if time.process_time() - used < _IDLE_SHARE * _LOOK_SECONDS:
                    return

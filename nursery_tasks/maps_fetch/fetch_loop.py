"""Fills the free slots with queries, and backs off while there are none."""

import random

import trio

from nursery_tasks.backoff import Backoff
from nursery_tasks.database.controls import Controls
from nursery_tasks.database.pool import DatabaseAway
from nursery_tasks.maps_fetch.workers import Workers
from nursery_tasks.places.gate import Gate
from nursery_tasks.wakeup import Wakeup

IDLE = Backoff(first=1, maximum=60)
_RECHECK_SECONDS = 1


class FetchLoop:
    def __init__(self, workers: Workers, gate: Gate, controls: Controls, work_arrived: Wakeup) -> None:
        self._workers = workers
        self._gate = gate
        self._controls = controls
        self._work_arrived = work_arrived
        self._processed_at_pause: int | None = None

    async def run(self) -> None:
        idle_waits = IDLE.delays()
        while True:
            free = await self._wait_for_slots()
            try:
                if await self._claim(free):
                    idle_waits = IDLE.delays()
                    continue
                wait = min(next(idle_waits), await self._workers.claims.seconds_to_next_retry())
            except DatabaseAway:
                wait = _RECHECK_SECONDS
            await self._work_arrived.wait(wait)

    async def _wait_for_slots(self) -> int:
        await self._workers.crew.wait_ready()
        if self._workers.refused_writes:
            await trio.sleep(IDLE.delay(self._workers.refused_writes, random.Random()))
        while True:
            await self._gate.wait_open()
            if (free := self._slots() - self._workers.statistics().active) > 0:
                return free
            await self._workers.slot_freed.wait(_RECHECK_SECONDS)

    def _slots(self) -> int:
        controls, statistics = self._controls.current, self._workers.statistics()
        if controls.paused:
            return 0
        if self._gate.closed_because:
            self._processed_at_pause = statistics.processed
            return min(statistics.active + 1, controls.workers)  # one probe, whatever still hangs
        if self._workers.refused_writes:
            return min(1, controls.workers)
        if self._processed_at_pause is None:
            return controls.workers
        # A full burst straight after a 429 would earn the next one: open one more slot per success.
        return min(1 + statistics.processed - self._processed_at_pause, controls.workers)

    async def _claim(self, at_most: int) -> bool:
        # A claim that was cancelled halfway may have committed, and nobody would hand its rows back.
        with trio.CancelScope(shield=True):
            queries = await self._workers.claims.claim(at_most)
            for query in queries:
                self._workers.start_soon(query)
        return bool(queries)

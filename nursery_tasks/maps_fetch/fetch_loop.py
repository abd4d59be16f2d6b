"""Fills the free slots with queries. How many there are depends on how the provider and the database fare."""

import random

import trio

from nursery_tasks.database.controls import Controls
from nursery_tasks.database.leases import IDLE, RECHECK_SECONDS
from nursery_tasks.maps_fetch.workers import Workers
from nursery_tasks.places.sources.gate_turns import Turns
from nursery_tasks.runtime.wakeup import Wakeup


class FetchLoop:
    def __init__(self, workers: Workers, turns: Turns, controls: Controls, work_arrived: Wakeup) -> None:
        self._workers = workers
        self._turns = turns
        self._controls = controls
        self._work_arrived = work_arrived
        self._processed_at_pause: int | None = None

    async def run(self) -> None:
        await self._workers.jobs.keep_filled(self._wait_for_slots, self._work_arrived)

    async def _wait_for_slots(self) -> int:
        if self._workers.refused_writes:
            await trio.sleep(IDLE.delay(self._workers.refused_writes, random.Random()))
        while True:
            await self._turns.wait_open()
            if (free := self._slots() - self._workers.jobs.active) > 0:
                return free
            await self._workers.jobs.slot_freed.wait(RECHECK_SECONDS)

    def _slots(self) -> int:
        controls, statistics = self._controls.current, self._workers.statistics()
        if controls.paused:
            return 0
        if self._turns.closed_because:
            self._processed_at_pause = statistics.processed
            return min(statistics.active + 1, controls.workers)  # one probe, whatever still hangs
        if self._workers.refused_writes:
            return min(1, controls.workers)
        if self._processed_at_pause is None:
            return controls.workers
        # A full burst straight after a 429 would earn the next one: open one more slot per success.
        return min(1 + statistics.processed - self._processed_at_pause, controls.workers)

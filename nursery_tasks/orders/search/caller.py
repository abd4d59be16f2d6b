"""An order's calls to its source: the tries that a search gets, and the budget that they come out of."""

import random

import structlog
import trio
from attrs import frozen

from config.settings import Settings
from nursery_tasks.orders.order import Progress
from nursery_tasks.places.place import Search
from nursery_tasks.places.sources.gate import Gate, ProviderPaused
from nursery_tasks.places.sources.provider import SearchFailed
from nursery_tasks.runtime.backoff import Backoff

log = structlog.get_logger()

# Somebody is waiting, so a search gets fewer tries than a bulk query.
_TRIES = 3


@frozen
class Caller:
    order_id: int
    progress: Progress
    gate: Gate
    settings: Settings
    outwaits_refusals: bool

    def may_call(self) -> bool:
        return self.gate.source.local or self.progress.calls < self.settings.order_max_calls

    def count(self, calls: int) -> None:
        self.progress.calls += 0 if self.gate.source.local else calls

    async def call(self, search: Search) -> list[object] | None:
        """None when it kept failing. Count the first try beforehand. A paused provider is waited for."""
        waits = Backoff(min(self.settings.retry_delay, 5), 20, jitter=0.1)
        failures = 0
        while True:
            try:
                return await self.gate.search(search, urgent=True, first_try=not failures)
            except ProviderPaused as pause:
                self.count(-1)
                if pause.lasting and not self.outwaits_refusals:
                    return None
                await self.gate.wait_open()
            except SearchFailed as failure:
                failures += 1
                log.warning(f"A search for order {self.order_id} failed: {failure}")
                if failures >= min(_TRIES, self.settings.max_attempts):
                    return None
                await trio.sleep(waits.delay(failures, random.Random()))
            if not self.may_call():
                return None
            self.count(1)

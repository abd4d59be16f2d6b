"""Layers of services that start in order, restart one by one, and stop in reverse.

Each layer is shielded and ends only by its own exit. In one flat nursery a cancellation would close the
socket and the pool while jobs still needed them to clean up.
"""

import random
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import structlog
import trio
from attrs import frozen

from daemon.signals import Stop, until
from nursery_tasks.database.named_lease import Service
from nursery_tasks.runtime import metrics
from nursery_tasks.runtime.backoff import RECONNECT
from nursery_tasks.runtime.nurseries import open_helpers

log = structlog.get_logger()

MAX_RESTARTS = 5
RESTART_WINDOW_SECONDS = 60
EXIT_CRASH_LOOP = 70


@frozen
class Finish:
    """Something to wait for before a layer's services are cancelled."""

    work: Service
    seconds: float
    patient: bool = False  # a second signal ends it


class Supervisor(AsyncExitStack):
    def __init__(self, stop: Stop) -> None:
        super().__init__()
        self._stop = stop

    async def layer(self, name: str, services: Mapping[str, Service], *finishing: Finish) -> None:
        await self.enter_async_context(self._layer(name, services, finishing))

    @asynccontextmanager
    async def _layer(
        self, name: str, services: Mapping[str, Service], finishing: Sequence[Finish]
    ) -> AsyncIterator[None]:
        alive = trio.CancelScope(shield=True)

        async def hold_services() -> None:
            with alive:
                async with trio.open_nursery() as nursery:
                    for service_name, service in services.items():
                        nursery.start_soon(self._keep_alive, service_name, service, name=service_name)

        async with open_helpers() as holder:
            holder.start_soon(hold_services, name=name)
            try:
                yield
                for finish in finishing:
                    with trio.move_on_after(finish.seconds):
                        await (until(self._stop.hurried, finish.work) if finish.patient else finish.work())
            finally:
                alive.cancel()

    async def _keep_alive(self, name: str, service: Service) -> None:
        """Services wait out outages themselves, so an exception here is a bug."""
        crashes: deque[float] = deque()
        while True:
            try:
                await service()
                raise RuntimeError("a service may not return")
            except Exception:
                log.exception("A task crashed.", task=name)
            crashes.append(trio.current_time())
            while crashes[0] < trio.current_time() - RESTART_WINDOW_SECONDS:
                crashes.popleft()
            if len(crashes) > MAX_RESTARTS:
                log.error("A task keeps crashing, so the daemon stops.", task=name)
                self._stop.request(EXIT_CRASH_LOOP)
                return
            await trio.sleep(RECONNECT.delay(len(crashes), random.Random()))
            metrics.RESTARTS.labels(name).inc()

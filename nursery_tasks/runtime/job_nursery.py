"""A home for jobs, apart from the loop that starts them, so that stopping the loop cancels no job."""

from collections.abc import Awaitable, Callable
from typing import TypeVarTuple

import structlog
import trio

from nursery_tasks.runtime.wakeup import Changes

Args = TypeVarTuple("Args")

log = structlog.get_logger()


class JobNursery:
    def __init__(self) -> None:
        self._nursery: trio.Nursery | None = None
        self._changes = Changes()
        self.busy = 0

    async def run(self) -> None:
        """The service that the jobs live in. Cancelling it cancels them."""
        async with trio.open_nursery() as nursery:
            self._nursery = nursery
            self._changes.announce()
            try:
                await trio.sleep_forever()
            finally:
                self._nursery = None

    async def wait_ready(self) -> None:
        while self._nursery is None:
            await self._changes.wait()

    def start_soon(self, name: str, job: Callable[[*Args], Awaitable[None]], *args: *Args) -> None:
        assert self._nursery is not None, "call wait_ready first"
        self._nursery.start_soon(self._guard, name, job, args, name=name)
        self.busy += 1

    async def wait_idle(self) -> None:
        while self.busy:
            await self._changes.wait()

    async def _guard(self, name: str, job: Callable[..., Awaitable[None]], args: tuple[object, ...]) -> None:
        try:
            await job(*args)
        except Exception:
            # One job's bug must not cancel its siblings. Its row is still there to be taken up again.
            log.exception("A job crashed.", task=name)
        finally:
            self.busy -= 1
            if not self.busy:
                self._changes.announce()

"""Being asked to stop: once for a drain, twice to cut it short."""

import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import structlog
import trio

from nursery_tasks.runtime.nurseries import open_helpers

log = structlog.get_logger()


class Stopped(Exception):
    """The signal came before start-up was over."""


class Stop:
    def __init__(self) -> None:
        self.requested = trio.Event()
        self.hurried = trio.Event()
        self.exit_code = 0

    def request(self, exit_code: int = 0) -> None:
        self.exit_code = self.exit_code or exit_code
        self.requested.set()


async def until(event: trio.Event, work: Callable[[], Awaitable[object]]) -> bool:
    """Run *work*, but only until *event* is set. Return whether it finished."""

    async def cancel_when_set() -> None:
        await event.wait()
        helpers.cancel_scope.cancel()

    async with open_helpers() as helpers:
        helpers.start_soon(cancel_when_set, name="watch for a stop")
        await work()
        return True
    return False


@asynccontextmanager
async def stop_on_signals() -> AsyncIterator[Stop]:
    stop = Stop()

    async def receive(signals: AsyncIterator[int]) -> None:
        async for number in signals:
            name = signal.Signals(number).name
            if not stop.requested.is_set():
                log.info("Finishing the work in hand. A second signal cuts that short.", signal=name)
                stop.request()
            elif number != signal.SIGHUP:
                log.info("Handing back the work in hand.", signal=name)
                stop.hurried.set()

    wanted = [signal.SIGTERM, signal.SIGINT]
    # A closed terminal should drain too, unless nohup has asked for it to be ignored.
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        wanted.append(signal.SIGHUP)
    with trio.open_signal_receiver(*wanted) as signals:
        async with open_helpers() as helpers:
            helpers.start_soon(receive, signals, name="signals")
            yield stop
    if stop.requested.is_set():
        # Python takes a moment to exit, and a late second signal would turn a clean stop into a failure.
        for number in wanted:
            signal.signal(number, signal.SIG_IGN)

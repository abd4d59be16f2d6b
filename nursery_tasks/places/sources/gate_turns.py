"""When the provider may be called: calls are spaced, capped per day, and all paused when they must be.

The state is one row that all daemons share. While nothing is paced or paused, calls skip that row.
During a pause one waiting search at a time goes out as the probe; its success ends the pause.
A source that costs nothing always has its turn.
"""

import math
import random
from contextlib import AsyncExitStack
from enum import Enum, auto

import structlog
import trio
from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.sources.gate_allowance import IDLE_SECONDS, Allowance
from nursery_tasks.places.sources.registry import source_traits
from nursery_tasks.places.sources.source import AccountRefused, SearchFailed
from nursery_tasks.runtime.backoff import Backoff
from nursery_tasks.runtime.wakeup import Changes

log = structlog.get_logger()
SQL = load_statements(__file__)

_LONGEST_PROBE_GAP = 60
_LONGEST_PROBE_HOLD = 30


class Line(Enum):
    ORDER = auto()  # goes ahead of bulk work
    QUERY = auto()  # a bulk query's first call, which a drain turns away
    LATER_PAGE = auto()  # of a bulk query that is paid for in part, so a drain lets it finish


class ProviderPaused(Exception):
    """The search got no answer, through no fault of its own. Wait for the gate and ask again."""

    def __init__(self, reason: str, *, suspect: bool = False, lasting: bool = False) -> None:
        super().__init__(reason)
        # The search may be what fails, so another should be the next probe.
        self.suspect = suspect
        self.lasting = lasting  # anything but throttling


@frozen
class GateState:
    closed_because: str | None = None
    failed_probes: int = 0
    wait: float = 0
    capped: bool = False  # closed by the daily cap, and not by the provider
    silent: bool = False  # it answers everything with nothing


async def read_gate(connection: Connection, settings: Settings) -> GateState:
    if not source_traits(settings).paid:
        return GateState()
    (row,) = await connection.fetch(SQL["read"], settings.calls_per_day, settings.time_zone)
    cap = f"today's API_CALLS_PER_DAY ({settings.calls_per_day}) are used up" if row["capped"] else None
    reason = cap or row["paused_because"]
    return GateState(reason, row["failed_probes"], max(row["wait"], 0), row["capped"], row["silent"])


class Turns:
    def __init__(self, database: Database, listener: Listener, settings: Settings, *, paid: bool) -> None:
        self.closed_because: str | None = None
        self.silent = False
        self._paid = paid
        self._database = database
        self._allowance = Allowance(database, settings)
        self._listener = listener
        self._settings = settings
        self._notified = listener.subscribe("provider")
        self._probe_gap = Backoff(
            min(settings.retry_delay, _LONGEST_PROBE_GAP), _LONGEST_PROBE_GAP, jitter=0.1
        )
        self._changes = Changes()
        self._next_call_at = 0.0
        self._capped = False
        self._failed_probes = 0
        self._pauses_unsaved = 0
        self._bulk_stopped = False
        self._mirroring = trio.Lock()
        self._call_line = trio.StrictFIFOLock()
        self._bulk_line = trio.StrictFIFOLock()

    async def wait_stale(self) -> None:
        """Return when a refresh is due. What lay idle of the daily cap is given back."""
        await self._notified.wait(
            min(self._listener.poll_seconds, IDLE_SECONDS if self._allowance.left else math.inf)
        )
        await self._allowance.give_back(IDLE_SECONDS)

    async def aclose(self) -> None:
        await self._allowance.give_back()

    async def refresh(self) -> None:
        async with self._mirroring:
            state = await read_gate(self._database, self._settings)
        if not self._pauses_unsaved:
            self._failed_probes, self._capped, self.silent = state.failed_probes, state.capped, state.silent
            self._mirror(state.closed_because, state.wait)

    async def wait_open(self) -> None:
        """Return when a search is worth trying: the gate is open, or a probe is due."""
        while self.closed_because and (wait := self._next_call_at - trio.current_time()) > 0:
            await self._changes.wait(wait)

    def stop_bulk(self) -> None:
        """Turn away the bulk searches that are still waiting for their turn."""
        self._bulk_stopped = True
        self._changes.announce()

    async def wait_turn(self, line: Line) -> bool:
        """Return whether this call is the probe. Raises ``ProviderPaused``."""
        if not self._paid:
            return False
        is_probe = bool(self.closed_because or self._settings.call_delay) and await self._wait_pace(line)
        await self._count_call()
        return is_probe

    async def wait_again(self) -> None:
        """For a further call by one that has its turn still."""
        await trio.sleep(self._settings.call_delay)
        await self._count_call()

    async def _wait_pace(self, line: Line) -> bool:
        delay = self._settings.call_delay
        hold = max(min(self._settings.provider_timeout, _LONGEST_PROBE_HOLD), delay)
        async with AsyncExitStack() as held:
            if line is not Line.ORDER:
                # Bulk searches queue twice, so that at most one of them is ever ahead of an order.
                await held.enter_async_context(self._bulk_line)
            await held.enter_async_context(self._call_line)
            while not (line is Line.QUERY and self._bulk_stopped):
                wait = self._next_call_at - trio.current_time()
                if self.closed_because and (wait > 0 or self._pauses_unsaved):
                    break
                if wait > 0:
                    await self._changes.wait(wait)
                    continue
                is_probe: bool | None = await patiently(
                    self._database.fetchval, SQL["take_turn"], delay, hold
                )
                if is_probe is None:
                    await patiently(self.refresh)
                    continue
                self._next_call_at = trio.current_time() + (hold if is_probe else delay)
                return is_probe
        raise ProviderPaused(self.closed_because or "the daemon is stopping", lasting=self._capped)

    async def _count_call(self) -> None:
        held = self._allowance.left
        if not await self._allowance.take():
            await patiently(self.refresh)
            raise ProviderPaused(self.closed_because or "the daily cap was reached", lasting=self._capped)
        if self._allowance.left > held:
            self._notified.ring()  # `wait_stale` gives back what stays unused.

    async def resume(self) -> None:
        await patiently(self._database.execute, SQL["resume"], self._settings.call_delay)
        await patiently(self.refresh)

    async def pause_for(self, failure: SearchFailed, is_probe: bool) -> ProviderPaused:
        refusal = failure if isinstance(failure, AccountRefused) else None
        throttled = bool(refusal and refusal.throttled)
        await self._pause(str(failure), is_probe, refusal.retry_after if refusal else 0)
        return ProviderPaused(
            str(failure), suspect=not throttled and (is_probe or not refusal), lasting=not throttled
        )

    async def _pause(self, reason: str, is_probe: bool, retry_after: float) -> None:
        if self.closed_because and not is_probe:
            if trio.current_time() + retry_after <= self._next_call_at + 1:
                return  # A straggler from before the pause.
            wait = retry_after
        else:
            wait = max(
                retry_after, self._probe_gap.delay(self._failed_probes + is_probe + 1, random.Random())
            )
        self._mirror(reason, wait)
        self._pauses_unsaved += 1
        try:
            async with self._mirroring:
                await patiently(self._database.execute, SQL["pause"], reason, wait, is_probe)
        finally:
            self._pauses_unsaved -= 1
        self._failed_probes += is_probe

    def _mirror(self, closed_because: str | None, wait: float) -> None:
        if closed_because and not self.closed_because:
            log.warning("The provider is paused.", error=closed_because, seconds=round(wait))
        elif self.closed_because and not closed_because:
            log.info("The provider is open again.")
        self.closed_because = closed_because
        self._next_call_at = trio.current_time() + wait
        self._changes.announce()

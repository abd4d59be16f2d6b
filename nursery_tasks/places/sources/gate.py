"""The way to the Maps provider. It spaces calls, caps them per day, and pauses them all when it must.

The state is one row that all daemons share. While nothing is paced or paused, calls skip that row.
During a pause one waiting search at a time goes out as the probe; its success ends the pause.
For a source that costs nothing, the gate is always open.
"""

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
from nursery_tasks.places.sources.registry import source_traits
from nursery_tasks.places.sources.source import AccountRefused, Found, Search, SearchFailed, Source
from nursery_tasks.runtime import metrics
from nursery_tasks.runtime.backoff import Backoff
from nursery_tasks.runtime.wakeup import Changes

log = structlog.get_logger()
SQL = load_statements(__file__)

# This many searches failing in a row, each at its first try, are the provider's fault and not theirs.
FAILURE_RUN = 10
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
        self.lasting = lasting  # a rejected key, spent credit or the daily cap


@frozen
class GateState:
    closed_because: str | None = None
    failed_probes: int = 0
    wait: float = 0
    capped: bool = False  # closed by the daily cap, and not by the provider


async def read_gate(connection: Connection, settings: Settings) -> GateState:
    if not source_traits(settings).paid:
        return GateState()
    (row,) = await connection.fetch(SQL["read"], settings.calls_per_day, settings.time_zone)
    cap = f"today's API_CALLS_PER_DAY ({settings.calls_per_day}) are used up" if row["capped"] else None
    return GateState(cap or row["paused_because"], row["failed_probes"], max(row["wait"], 0), row["capped"])


class Gate:
    def __init__(self, source: Source, database: Database, listener: Listener, settings: Settings) -> None:
        self.source = source
        self.closed_because: str | None = None
        self._database = database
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
        self._failure_run = 0
        self._pauses_unsaved = 0
        self._bulk_stopped = False
        self._mirroring = trio.Lock()
        self._call_line = trio.StrictFIFOLock()
        self._bulk_line = trio.StrictFIFOLock()

    async def run(self) -> None:
        """Follow the pauses that other daemons begin and end."""
        while True:
            await self._notified.wait(self._listener.poll_seconds)
            await patiently(self.refresh)

    async def refresh(self) -> None:
        async with self._mirroring:
            state = await read_gate(self._database, self._settings)
        if not self._pauses_unsaved:
            self._failed_probes, self._capped = state.failed_probes, state.capped
            self._mirror(state.closed_because, state.wait)

    async def wait_open(self) -> None:
        """Return when a search is worth trying: the gate is open, or a probe is due."""
        while self.closed_because and (wait := self._next_call_at - trio.current_time()) > 0:
            await self._changes.wait(wait)

    def stop_bulk(self) -> None:
        """Turn away the bulk searches that are still waiting for their turn."""
        self._bulk_stopped = True
        self._changes.announce()

    async def call(self, search: Search, *, is_probe: bool, first_try: bool) -> Found:
        """Use a turn. Raises ``ProviderPaused``, or ``SearchFailed`` when the search is to blame."""
        if not self.source.traits.paid:
            return await self.source.search(search)
        try:
            found = await self._measured(search)
        except AccountRefused as refusal:
            await self._pause(str(refusal), is_probe, refusal.retry_after)
            raise ProviderPaused(
                str(refusal),
                suspect=is_probe and not refusal.throttled,
                lasting=not refusal.throttled,
            ) from None
        except SearchFailed as failure:
            self._failure_run += first_try
            if not self.closed_because and self._failure_run < FAILURE_RUN:
                raise
            await self._pause(str(failure), is_probe, 0)
            raise ProviderPaused(str(failure), suspect=True) from None
        self._failure_run = 0
        if is_probe:
            await patiently(self._database.execute, SQL["resume"], self._settings.call_delay)
            await patiently(self.refresh)
        return found

    async def wait_turn(self, line: Line) -> bool:
        """Return whether this call is the probe. Raises ``ProviderPaused``."""
        settings = self._settings
        if not (
            self.source.traits.paid and (self.closed_because or settings.call_delay or settings.calls_per_day)
        ):
            return False
        hold = max(min(settings.provider_timeout, _LONGEST_PROBE_HOLD), settings.call_delay)
        turn = (settings.calls_per_day, settings.time_zone, settings.call_delay, hold)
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
                is_probe: bool | None = await patiently(self._database.fetchval, SQL["take_turn"], *turn)
                if is_probe is None:
                    await patiently(self.refresh)
                    continue
                self._next_call_at = trio.current_time() + (hold if is_probe else settings.call_delay)
                return is_probe
        raise ProviderPaused(self.closed_because or "the daemon is stopping", lasting=self._capped)

    async def _measured(self, search: Search) -> Found:
        began, outcome = trio.current_time(), "abandoned"
        try:
            found = await self.source.search(search)
            outcome = "ok"
        except SearchFailed as failure:
            outcome = "refused" if isinstance(failure, AccountRefused) else "failed"
            raise
        finally:
            metrics.PROVIDER_CALLS.labels(outcome).inc()
            metrics.PROVIDER_SECONDS.observe(trio.current_time() - began)
        return found

    async def _pause(self, reason: str, is_probe: bool, retry_after: float) -> None:
        if self.closed_because and not is_probe:
            if trio.current_time() + retry_after <= self._next_call_at + 1:
                return  # A straggler from before the pause.
            wait = retry_after
        else:
            wait = max(
                retry_after, self._probe_gap.delay(self._failed_probes + is_probe + 1, random.Random())
            )
        self._failure_run = 0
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

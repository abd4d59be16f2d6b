"""The way to the Maps provider. It spaces calls, caps them per day, and pauses them all when it must.

The state is one row that all daemons share. While nothing is paced or paused, calls skip that row.
During a pause one waiting search at a time goes out as the probe; its success ends the pause.
Whether a failure or an empty answer is the search's own or the provider's, a canary decides.
For a source that costs nothing, the gate is always open.
"""

import math
import random
from contextlib import AsyncExitStack, suppress
from decimal import Decimal
from enum import Enum, auto
from typing import Protocol

import structlog
import trio
from attrs import asdict, evolve, frozen

from config.settings import Settings
from nursery_tasks.database.incidents import raise_alert
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Connection, Database, DatabaseAway, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.sources.cost import price_of
from nursery_tasks.places.sources.gate_allowance import IDLE_SECONDS, Allowance
from nursery_tasks.places.sources.gate_evidence import STOCK_CANARY, Evidence
from nursery_tasks.places.sources.registry import source_traits
from nursery_tasks.places.sources.source import AccountRefused, Found, Search, SearchFailed, Source
from nursery_tasks.runtime import metrics
from nursery_tasks.runtime.backoff import Backoff
from nursery_tasks.runtime.payloads import structure
from nursery_tasks.runtime.wakeup import Changes

log = structlog.get_logger()
SQL = load_statements(__file__)

SILENT = "it answers every search with nothing, even one that should find businesses"
_SAVE_CANARY_SECONDS = 60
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


class BudgetSpent(Exception):
    pass


class Payer(Protocol):
    """The order or query whose search called for a canary, and so pays for it."""

    def may_call(self) -> bool: ...
    def count(self, calls: int) -> None: ...
    def note_reported(self, dollars: Decimal | None) -> None: ...


@frozen
class GateState:
    closed_because: str | None = None
    failed_probes: int = 0
    wait: float = 0
    capped: bool = False  # closed by the daily cap, and not by the provider
    silent: bool = False  # it answers everything with nothing


@frozen
class _StoredCanary:
    trade: str
    country: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    zoom: int = 12
    limit: int = 0


async def read_gate(connection: Connection, settings: Settings) -> GateState:
    if not source_traits(settings).paid:
        return GateState()
    (row,) = await connection.fetch(SQL["read"], settings.calls_per_day, settings.time_zone)
    cap = f"today's API_CALLS_PER_DAY ({settings.calls_per_day}) are used up" if row["capped"] else None
    reason = cap or row["paused_because"]
    return GateState(reason, row["failed_probes"], max(row["wait"], 0), row["capped"], row["silent"])


def _age(moment: float) -> float:
    """Taken inside a transaction, whose now() is already fixed, so no delay makes *moment* seem later."""
    return min(trio.current_time() - moment, 86400)


class Gate:
    def __init__(self, source: Source, database: Database, listener: Listener, settings: Settings) -> None:
        self.source = source
        self.price = price_of(source.traits, settings)
        self.closed_because: str | None = None
        self.silent = False
        self._database = database
        self._allowance = Allowance(database, settings)
        self._evidence = Evidence()
        self._canary_saved_at = -math.inf
        self._asking_canary = trio.StrictFIFOLock()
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

    @property
    def has_found(self) -> bool:
        """Whether some search is known to find something, so that an empty answer can be checked."""
        return self._evidence.canary is not None

    async def run(self) -> None:
        """Follow the pauses that other daemons begin and end."""
        while True:
            await self._notified.wait(
                min(self._listener.poll_seconds, IDLE_SECONDS if self._allowance.left else math.inf)
            )
            await self._allowance.give_back(IDLE_SECONDS)
            await patiently(self._save_canary)
            await patiently(self.refresh)

    async def aclose(self) -> None:
        await self._allowance.give_back()
        with suppress(DatabaseAway):
            await self._save_canary()
        await self.source.aclose()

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

    async def call(
        self, search: Search, payer: Payer, *, is_probe: bool, last_try: bool, doubt_nothing: bool = False
    ) -> Found:
        """Use a turn. Raises ``ProviderPaused``, or ``SearchFailed`` when the search is to blame.

        With *doubt_nothing*, an empty answer is believed only while the provider finds other things.
        If *payer* cannot afford to find that out, ``BudgetSpent`` is raised.
        """
        if not self.source.traits.paid:
            return await self.source.search(search)
        if is_probe and self._evidence.makes_a_poor_probe(search):
            await self._ask_canary(search, payer, trio.current_time(), is_probe=True, must_find=self.silent)
            raise ProviderPaused("it is open again")
        try:
            found = await self._measured(search)
        except SearchFailed as failure:
            with suppress(BudgetSpent):
                await self._judge_failure(search, payer, failure, is_probe, last_try)
            raise
        if not found.places:
            await self._judge_nothing(search, payer, is_probe, doubt_nothing)
        if is_probe:
            await self._resume()
        return found

    async def wait_turn(self, line: Line) -> bool:
        """Return whether this call is the probe. Raises ``ProviderPaused``."""
        if not self.source.traits.paid:
            return False
        is_probe = bool(self.closed_because or self._settings.call_delay) and await self._wait_pace(line)
        await self._count_call()
        return is_probe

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
            self._notified.ring()  # `run` gives back what stays unused.

    async def _judge_failure(
        self, search: Search, payer: Payer, failure: SearchFailed, is_probe: bool, last_try: bool
    ) -> None:
        """Returns if the search is to blame."""
        now, refused = trio.current_time(), isinstance(failure, AccountRefused)
        throttled = isinstance(failure, AccountRefused) and failure.throttled
        if (throttled and not self._evidence.throttled_alone(search, now)) or (
            self.closed_because and not is_probe
        ):
            raise await self._pause_for(failure, is_probe)
        if self._evidence.too_many_failures() or refused or is_probe or last_try:
            await self._check(search, payer, is_probe, must_find=self.silent)

    async def _judge_nothing(self, search: Search, payer: Payer, is_probe: bool, doubted: bool) -> None:
        """Returns if the empty answer is to be believed."""
        if self.silent:
            await self._check(search, payer, is_probe, must_find=True)
            raise ProviderPaused(SILENT, suspect=True)  # The spell may have ended only after this answer.
        many = not search.offset and self._evidence.too_many_empty(trio.current_time())
        # Until a first search has found something, one empty answer is no sign of a change.
        if many or (doubted and await self._known_canary()):
            await self._check(search, payer, is_probe, must_find=True)

    async def _check(self, suspect: Search, payer: Payer, is_probe: bool, *, must_find: bool) -> None:
        """Returns if the provider works as of now. Those who doubt it at one time share a canary."""
        since = trio.current_time()
        async with self._asking_canary:
            if self.closed_because and not is_probe:
                raise ProviderPaused(self.closed_because, suspect=True, lasting=True)
            if is_probe:
                await trio.sleep(self._settings.call_delay)  # It has the turn still.
                await self._count_call()
            elif self._works(since, must_find):
                return
            elif not payer.may_call():
                raise BudgetSpent
            else:
                payer.count(1)  # It holds its place in the budget while it waits.
                try:
                    is_probe = await self.wait_turn(Line.ORDER)
                finally:
                    payer.count(-1)
            await self._ask_canary(suspect, payer, since, is_probe=is_probe, must_find=must_find)

    async def _ask_canary(
        self, suspect: Search, payer: Payer, since: float, *, is_probe: bool, must_find: bool
    ) -> None:
        async def ask(search: Search) -> None:
            payer.count(1)
            try:
                payer.note_reported((await self._measured(search, is_canary=True)).cost)
            except SearchFailed:
                payer.count(-1)
                raise

        known = await self._known_canary()
        canary = self._evidence.canary_for(suspect, was_empty=must_find)
        failure = None
        try:
            await ask(canary)
            # That the stock search finds something is only assumed, so it alone proves no silence.
            if known and canary is STOCK_CANARY and not self._works(since, must_find):
                await trio.sleep(self._settings.call_delay)
                await self._count_call()
                await ask(evolve(known, territory=None))
        except SearchFailed as error:
            failure = error
        self._evidence.note_canary(worked=(works := self._works(since, must_find)))
        if failure and (not works or (isinstance(failure, AccountRefused) and failure.throttled)):
            raise await self._pause_for(failure, is_probe)
        if not works:
            await self._note_silence()
            raise await self._pause_for(SearchFailed(SILENT), is_probe)
        if is_probe:
            await self._resume()

    def _works(self, since: float, must_find: bool) -> bool:
        return (self._evidence.found_at if must_find else self._evidence.answered_at) >= since

    async def _known_canary(self) -> Search | None:
        if not self._evidence.canary:
            stored = structure(await patiently(self._database.fetchval, SQL["canary"]), _StoredCanary)
            self._evidence.canary = self._evidence.canary or (Search(**asdict(stored)) if stored else None)
        return self._evidence.canary

    async def _save_canary(self) -> None:
        """For a daemon that starts, or a command that runs, while the provider is already silent."""
        canary, found_at = self._evidence.canary, self._evidence.found_at
        if canary and found_at > self._canary_saved_at + _SAVE_CANARY_SECONDS:
            stored = _StoredCanary(
                canary.text, canary.country, canary.latitude, canary.longitude, canary.zoom, canary.limit
            )
            await self._database.transaction(
                lambda connection: connection.execute(SQL["save_canary"], asdict(stored), _age(found_at))
            )
            self._canary_saved_at = found_at

    async def _measured(self, search: Search, *, is_canary: bool = False) -> Found:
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
        self._evidence.note_answer(search, found, began, is_canary=is_canary)
        return found

    async def _note_silence(self) -> None:
        async def note(connection: Connection, found_at: float) -> None:
            if await connection.fetch(SQL["begin_silence"], _age(found_at)):
                await connection.execute(SQL["uncache_silence"])
                text = "The Maps provider answers with nothing. The queries so answered are queued again."
                await raise_alert(connection, "provider silence", text)

        await patiently(self._database.transaction, note, self._evidence.found_at)
        self.silent = True

    async def _resume(self) -> None:
        await patiently(self._database.execute, SQL["resume"], self._settings.call_delay)
        await patiently(self.refresh)

    async def _pause_for(self, failure: SearchFailed, is_probe: bool) -> ProviderPaused:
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

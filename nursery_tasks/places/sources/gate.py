"""The way to the Maps provider: it makes a call that has its turn, and judges what comes back.

Whether a failure or an empty answer is the search's own or the provider's, a canary decides.
If it is the provider's, the turns are paused. A source that costs nothing is never doubted.
"""

import math
from contextlib import suppress
from decimal import Decimal
from typing import Protocol

import trio
from attrs import asdict, evolve, frozen

from config.settings import Settings
from nursery_tasks.database.incidents import raise_alert
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Connection, Database, DatabaseAway, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.sources.cost import price_of
from nursery_tasks.places.sources.gate_evidence import STOCK_CANARY, Evidence
from nursery_tasks.places.sources.gate_turns import Line, ProviderPaused, Turns
from nursery_tasks.places.sources.source import AccountRefused, Found, Search, SearchFailed, Source
from nursery_tasks.runtime import metrics
from nursery_tasks.runtime.payloads import structure

SQL = load_statements(__file__)

SILENT = "it answers every search with nothing, even one that should find businesses"
_SAVE_CANARY_SECONDS = 60


class BudgetSpent(Exception):
    pass


class Payer(Protocol):
    """The order or query whose search called for a canary, and so pays for it."""

    def may_call(self) -> bool: ...
    def count(self, calls: int) -> None: ...
    def note_reported(self, dollars: Decimal | None) -> None: ...


@frozen
class _StoredCanary:
    trade: str
    country: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    zoom: int = 12
    limit: int = 0


def _age(moment: float) -> float:
    """Taken inside a transaction, whose now() is already fixed, so no delay makes *moment* seem later."""
    return min(trio.current_time() - moment, 86400)


class Gate:
    def __init__(self, source: Source, database: Database, listener: Listener, settings: Settings) -> None:
        self.source = source
        self.price = price_of(source.traits, settings)
        self.turns = Turns(database, listener, settings, paid=source.traits.paid)
        self._database = database
        self._evidence = Evidence()
        self._canary_saved_at = -math.inf
        self._asking_canary = trio.StrictFIFOLock()

    @property
    def has_found(self) -> bool:
        """Whether some search is known to find something, so that an empty answer can be checked."""
        return self._evidence.canary is not None

    async def run(self) -> None:
        """Follow the pauses that other daemons begin and end."""
        while True:
            await self.turns.wait_stale()
            await patiently(self._save_canary)
            await patiently(self.turns.refresh)

    async def aclose(self) -> None:
        await self.turns.aclose()
        with suppress(DatabaseAway):
            await self._save_canary()
        await self.source.aclose()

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
            await self._ask_canary(
                search, payer, trio.current_time(), is_probe=True, must_find=self.turns.silent
            )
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
            await self.turns.resume()
        return found

    async def _judge_failure(
        self, search: Search, payer: Payer, failure: SearchFailed, is_probe: bool, last_try: bool
    ) -> None:
        """Returns if the search is to blame."""
        now, refused = trio.current_time(), isinstance(failure, AccountRefused)
        throttled = isinstance(failure, AccountRefused) and failure.throttled
        if (throttled and not self._evidence.throttled_alone(search, now)) or (
            self.turns.closed_because and not is_probe
        ):
            raise await self.turns.pause_for(failure, is_probe)
        if self._evidence.too_many_failures() or refused or is_probe or last_try:
            await self._check(search, payer, is_probe, must_find=self.turns.silent)

    async def _judge_nothing(self, search: Search, payer: Payer, is_probe: bool, doubted: bool) -> None:
        """Returns if the empty answer is to be believed."""
        if self.turns.silent:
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
            if self.turns.closed_because and not is_probe:
                raise ProviderPaused(self.turns.closed_because, suspect=True, lasting=True)
            if is_probe:
                await self.turns.wait_again()
            elif self._works(since, must_find):
                return
            elif not payer.may_call():
                raise BudgetSpent
            else:
                payer.count(1)  # It holds its place in the budget while it waits.
                try:
                    is_probe = await self.turns.wait_turn(Line.ORDER)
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
                await self.turns.wait_again()
                await ask(evolve(known, territory=None))
        except SearchFailed as error:
            failure = error
        self._evidence.note_canary(worked=(works := self._works(since, must_find)))
        if failure and (not works or (isinstance(failure, AccountRefused) and failure.throttled)):
            raise await self.turns.pause_for(failure, is_probe)
        if not works:
            await self._note_silence()
            raise await self.turns.pause_for(SearchFailed(SILENT), is_probe)
        if is_probe:
            await self.turns.resume()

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
        self.turns.silent = True

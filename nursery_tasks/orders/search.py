"""An order's searching: a few calls at a time, each page judged and stored as it comes.

The stored pages are the plan, so a restart repeats only the calls that were in flight.
"""

import math
import random

import structlog
import trio
from attrs import evolve

from config.settings import Settings
from nursery_tasks.backoff import Backoff
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.emails.cache import CachedReader
from nursery_tasks.nurseries import open_helpers
from nursery_tasks.orders import lead_emails, records
from nursery_tasks.orders.order import Ending, Order, Progress, Receipt
from nursery_tasks.orders.plan import Page, Plan, Step, areas_of
from nursery_tasks.orders.records import SQL, Superseded
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.verdicts import Bounds, Verdict, judge, place_key
from nursery_tasks.places.cover import Dot
from nursery_tasks.places.gate import Gate, ProviderPaused
from nursery_tasks.places.place import Gap, Search
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.places.provider import SearchFailed
from nursery_tasks.places.records import place_of
from nursery_tasks.places.source import Source

log = structlog.get_logger()

# Each view is placed by what the earlier ones showed, so more at once would mean more searches in all.
AT_ONCE = 3
_LEADS_PER_CALL = 60
# Somebody is waiting, so a search gets fewer tries than a bulk query, and the order fewer bad searches.
_TRIES = 3
_FAILED_STEPS = 3
_READING_SECONDS = 120

Answer = tuple[Step, Search, list[object] | None]


class OrderSearch:
    def __init__(
        self,
        order: Order,
        progress: Progress,
        database: Database,
        gate: Gate,
        reader: CachedReader | None,
        settings: Settings,
        *,
        outwaits_refusals: bool = True,
    ) -> None:
        self.order = order
        self.progress = progress
        self.began_at = trio.current_time() - progress.seconds_run
        self._database = database
        self._gate = gate
        self._reader = reader
        self._wants_emails = order.request.filters.emails and settings.has_emails
        self._failed_steps = 0
        self._settings = settings
        self._searching = trio.CancelScope(deadline=self.began_at + settings.order_seconds)
        self._outwaits_refusals = outwaits_refusals
        self._stopped = False
        self._first_search: Search | None = None
        self._next_page = 0
        # Kept until it is stored, so that a stop in between loses no page that was paid for.
        self._unsaved: records.Harvest | None = None

    def stop(self) -> None:
        self._stopped = True
        self._searching.cancel()

    async def run(self) -> Receipt:
        """Raises ``Superseded``. Whatever else goes wrong, the leads found so far are kept."""
        ending = Ending.DEADLINE
        try:
            with self._searching:
                ending = await self._search_and_read()
        except Superseded:
            raise
        except Exception:
            log.exception(f"Order {self.order.id} crashed.")
            ending, self._unsaved = Ending.CRASHED, None  # The page may be the cause.
        await self._save()
        if self._wants_emails:
            await lead_emails.drop_those_without(self._database, self.order, all_read=not self._reader)
        elif self._reader:
            await lead_emails.note_the_unread(self._database, self.order)
        await patiently(records.recheck_leads, self._database, self.order)
        verdicts = await patiently(records.count_verdicts, self._database, self.order.id)
        nearby = gap = None
        if not verdicts[Verdict.NEW]:
            nearby = await patiently(self._database.fetchval, SQL["nearby_postcode"], self.order.id)
            gap = await self._explain() if not verdicts[Verdict.SENT_BEFORE] else None
        ending = Ending.STOPPED if self._stopped else ending
        progress, source = self.progress, self._gate.source.credit
        return Receipt(verdicts, ending, progress.calls, nearby, progress.crowded, source, gap)

    async def _explain(self) -> Gap | None:
        return await patiently(self._gate.source.explain, self._first_search) if self._first_search else None

    async def _search_and_read(self) -> Ending:
        plan, bounds = await make_plan(
            self._database,
            self.order.request,
            self.order.client_tag,
            self._gate.source,
            self._settings.country,
        )
        pages = await patiently(records.read_pages, self._database, self.order.id)
        self._next_page = len(pages)
        await trio.to_thread.run_sync(self._advance, plan, pages)
        await self._save()
        # The searching leaves the reading some of the order's time.
        reserve = min(self._settings.order_seconds / 4, _READING_SECONDS) if self._reader else 0
        while True:
            ending = Ending.DEADLINE
            with trio.move_on_at(self._searching.deadline - reserve):
                ending = await self._search(plan, bounds)
            await self._save()
            if self._reader:
                await lead_emails.read_sites(self._database, self._reader, self.order)
            if self._wants_emails:
                await lead_emails.drop_those_without(self._database, self.order, all_read=True)
                await self._save()
            if ending is not Ending.ENOUGH or not self._wanted_at_once():
                return ending

    async def _search(self, plan: Plan, bounds: Bounds) -> Ending:
        answers, answered = trio.open_memory_channel[Answer](AT_ONCE)
        in_flight = 0
        async with open_helpers() as callers:
            while True:
                while (
                    in_flight < self._wanted_at_once()
                    and self._failed_steps < _FAILED_STEPS
                    and self._may_call()
                ):
                    if (step := await trio.to_thread.run_sync(plan.take)) is None:
                        break
                    search = plan.search_for(step)
                    self._first_search = self._first_search or search
                    self._count_calls(1)
                    callers.start_soon(self._ask, step, search, answers, name="search")
                    in_flight += 1
                if not in_flight:
                    break
                step, search, found = await answered.receive()
                in_flight -= 1
                if found is None:
                    self._failed_steps += 1  # It has no page, so MORE asks it again.
                    continue
                await trio.to_thread.run_sync(self._read, step, search, found, bounds, plan)
                await self._save()
        if self.progress.searches == self.progress.planned:
            return Ending.COMPLETE
        if not self._wanted_at_once():
            return Ending.ENOUGH
        return Ending.PROVIDER if self._may_call() else Ending.BUDGET

    def _wanted_at_once(self) -> int:
        """Close to the wanted count, a further call in flight would be paid for and not needed."""
        if not (count := self.order.request.count):
            return AT_ONCE
        return min(max(math.ceil((count - self.progress.leads) / _LEADS_PER_CALL), 0), AT_ONCE)

    def _may_call(self) -> bool:
        return self._gate.source.local or self.progress.calls < self._settings.order_max_calls

    def _count_calls(self, calls: int) -> None:
        self.progress.calls += 0 if self._gate.source.local else calls

    async def _ask(self, step: Step, search: Search, answers: trio.MemorySendChannel[Answer]) -> None:
        answers.send_nowait((step, search, await self._call(search)))

    async def _call(self, search: Search) -> list[object] | None:
        """None when it kept failing. The first try is counted already. A paused provider is waited for."""
        waits = Backoff(min(self._settings.retry_delay, 5), 20, jitter=0.1)
        failures = 0
        while True:
            try:
                return await self._gate.search(search, urgent=True, first_try=not failures)
            except ProviderPaused as pause:
                self._count_calls(-1)
                if pause.lasting and not self._outwaits_refusals:
                    return None
                await self._gate.wait_open()
            except SearchFailed as failure:
                failures += 1
                log.warning(f"A search for order {self.order.id} failed: {failure}")
                if failures >= min(_TRIES, self._settings.max_attempts):
                    return None
                await trio.sleep(waits.delay(failures, random.Random()))
            if not self._may_call():
                return None
            self._count_calls(1)

    def _read(self, step: Step, search: Search, found: list[object], bounds: Bounds, plan: Plan) -> None:
        """Runs in a thread, as all work on the plan does."""
        country = country_code(search.country)
        places = [place for record in found if (place := place_of(record, country))]
        judged = [(place, judge(place, bounds, self.order.request.filters)) for place in places]
        dots = tuple(
            Dot.at(place_key(place), place.latitude, place.longitude, verdict is not Verdict.OUTSIDE)
            for place, verdict in judged
        )
        self._advance(plan, [page := Page(step, dots)])
        self._unsaved = records.Harvest(self._next_page, page, judged)
        self._next_page += 1

    def _advance(self, plan: Plan, pages: list[Page]) -> None:
        for page in pages:
            plan.record(page)
        self.progress.searches = plan.searches
        self.progress.planned = plan.searches + plan.searches_left()
        self.progress.crowded = plan.crowded

    async def _save(self) -> None:
        self.progress.seconds_run = trio.current_time() - self.began_at
        self.progress.leads, stop = await patiently(
            self._database.transaction, records.save, self.order, evolve(self.progress), self._unsaved
        )
        self._unsaved = None
        if stop:
            self.stop()


async def make_plan(
    database: Database, request: Request, client_tag: str | None, source: Source, country: str
) -> tuple[Plan, Bounds]:
    entries = None
    if client_tag is not None:
        entries = await patiently(database.fetchval, SQL["territory"], client_tag) or []

    def build() -> tuple[Plan, Bounds]:
        areas, territory = request.areas, None
        if entries is not None:
            own = areas_of(entries, country)
            areas = own if request.whole_territory else areas
            territory = Bounds.of_territory(entries, own)
        plan = Plan(
            request.trades, areas, source.page_size, exhaustive=source.local, in_territory=entries is not None
        )
        return plan, Bounds(areas, territory)

    return await trio.to_thread.run_sync(build)

"""An order's searching: a few calls at a time, each page judged and stored as it comes.

The stored pages are the plan, so a restart repeats only the calls that were in flight.
"""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import structlog
import trio
from attrs import evolve

from config.settings import Settings
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.emails.cache import CachedReader
from nursery_tasks.orders import records
from nursery_tasks.orders.order import Ending, Order, Progress, Receipt, Verdict
from nursery_tasks.orders.records import SQL, Superseded
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.search import lead_emails
from nursery_tasks.orders.search.caller import Caller
from nursery_tasks.orders.search.plan import Page, Plan, Step, areas_of
from nursery_tasks.orders.search.verdicts import Bounds, judge, place_key
from nursery_tasks.places.cover import Dot
from nursery_tasks.places.place import Gap, Search
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.places.sources.gate import Gate
from nursery_tasks.places.sources.records import place_of
from nursery_tasks.places.sources.source import Source
from nursery_tasks.runtime.nurseries import open_helpers

log = structlog.get_logger()

# Each view is placed by what the earlier ones showed, so more at once would mean more searches in all.
AT_ONCE = 3
_LEADS_PER_CALL = 60
_FAILED_STEPS = 3
_READING_SECONDS = 120
_NO_RATINGS = Gap("ratings", "The imported places have no ratings or reviews. Leave out that filter.")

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
        self._caller = Caller(order.id, progress, gate, settings, outwaits_refusals)
        self._stopped = self._crashed = self._out_of_time = self._answered = False
        self._first_search: Search | None = None
        self._next_page = 0
        # Kept until they are stored, so that a stop in between loses no page that was paid for.
        self._unsaved: list[records.JudgedPage] = []

    def stop(self) -> None:
        self._stopped = True
        self._searching.cancel()

    async def run(self) -> Receipt:
        """Raises ``Superseded``. Whatever else goes wrong, the leads found so far are kept."""
        try:
            with self._searching:
                await self._search_and_read()
        except Superseded:
            raise
        except Exception:
            log.exception(f"Order {self.order.id} crashed.")
            self._crashed, self._unsaved = True, []  # A page may be the cause.
        self._out_of_time |= self._searching.cancelled_caught
        await self._save()
        if self._wants_emails:
            await lead_emails.drop_those_without(self._database, self.order, all_read=not self._reader)
        await patiently(records.recheck_leads, self._database, self.order)
        if self._reader and not self._wants_emails:
            await lead_emails.note_the_unread(self._database, self.order)
        verdicts = await patiently(records.count_verdicts, self._database, self.order.id)
        nearby = gap = None
        if not verdicts[Verdict.NEW]:
            gap = await self._explain(verdicts)
            if any(area.postcode for area in self.order.request.areas):
                nearby = await patiently(self._database.fetchval, SQL["nearby_postcode"], self.order.id)
        progress, source = self.progress, self._gate.source.credit
        return Receipt(
            verdicts, self._ending(verdicts), progress.calls, nearby, progress.crowded, source, gap
        )

    def _ending(self, verdicts: Counter[Verdict]) -> Ending:
        """Time running out on slow websites makes a list partial only if it needed their e-mails."""
        if self._stopped or self._crashed:
            return Ending.STOPPED if self._stopped else Ending.CRASHED
        if self.progress.searches == self.progress.planned and not verdicts[Verdict.UNREAD]:
            return Ending.COMPLETE
        if verdicts[Verdict.NEW] >= (self.order.request.count or math.inf):
            return Ending.ENOUGH
        if self._out_of_time:
            return Ending.DEADLINE
        if self._failed_steps and (self._caller.may_call() or not self._answered):
            return Ending.PROVIDER
        return Ending.ENOUGH if self._caller.may_call() else Ending.BUDGET

    async def _explain(self, verdicts: Counter[Verdict]) -> Gap | None:
        source, filters = self._gate.source, self.order.request.filters
        if source.local and verdicts[Verdict.FILTERED] and (filters.min_rating or filters.min_reviews):
            return _NO_RATINGS
        if verdicts[Verdict.SENT_BEFORE] or not self._first_search:
            return None
        return await patiently(source.explain, self._first_search)

    async def _search_and_read(self) -> None:
        plan, bounds = await make_plan(
            self._database,
            self.order.request,
            self.order.client_tag,
            self._gate.source,
            self._settings.country,
        )
        pages = await patiently(records.read_pages, self._database, self.order.id)
        await trio.to_thread.run_sync(self._advance, plan, pages)
        await patiently(records.recheck_leads, self._database, self.order)
        await self._save()
        # The searching leaves the reading some of the order's time.
        reserve = min(self._settings.order_seconds / 4, _READING_SECONDS) if self._reader else 0
        while True:
            with trio.move_on_at(self._searching.deadline - reserve) as searching:
                await self._search(plan, bounds)
            self._out_of_time = searching.cancelled_caught
            await self._save()
            had_enough = not self._wanted_at_once()
            if self._reader:
                await lead_emails.read_sites(self._database, self._reader, self.order)
            if self._wants_emails:
                await lead_emails.drop_those_without(self._database, self.order, all_read=True)
                await self._save()
            # Only dropping those without an e-mail can make a list that was long enough too short.
            if not (had_enough and self._wanted_at_once()):
                return

    async def _search(self, plan: Plan, bounds: Bounds) -> None:
        answers, answered = trio.open_memory_channel[Answer](AT_ONCE)
        in_flight = 0
        try:
            async with open_helpers() as calls:
                while True:
                    while in_flight < self._wanted_at_once() and (step := await self._take_step(plan)):
                        search = plan.search_for(step)
                        self._first_search = self._first_search or search
                        self._caller.count(1)
                        calls.start_soon(self._ask, step, search, answers, name="search")
                        in_flight += 1
                    if not in_flight:
                        return
                    await self._take_in(await answered.receive(), plan, bounds)
                    in_flight -= 1
                    await self._save()
        finally:
            with suppress(trio.WouldBlock):
                while True:
                    await self._take_in(answered.receive_nowait(), plan, bounds)

    async def _take_step(self, plan: Plan) -> Step | None:
        if self._failed_steps >= _FAILED_STEPS or not self._caller.may_call():
            return None
        return await trio.to_thread.run_sync(plan.take)

    async def _take_in(self, answer: Answer, plan: Plan, bounds: Bounds) -> None:
        """An answer that has arrived was paid for, so neither a stop nor the deadline interrupts this."""
        step, search, found = answer
        if found is None:
            self._failed_steps += 1  # It has no page, so MORE asks it again.
            return
        self._answered = True
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(self._read, step, search, found, bounds, plan)

    def _wanted_at_once(self) -> int:
        """Close to the wanted count, a further call in flight would be paid for and not needed."""
        if not (count := self.order.request.count):
            return AT_ONCE
        return min(max(math.ceil((count - self.progress.leads) / _LEADS_PER_CALL), 0), AT_ONCE)

    async def _ask(self, step: Step, search: Search, answers: trio.MemorySendChannel[Answer]) -> None:
        answers.send_nowait((step, search, await self._caller.call(search)))

    def _read(self, step: Step, search: Search, found: list[object], bounds: Bounds, plan: Plan) -> None:
        """Runs in a thread, as all work on the plan does."""
        country = country_code(search.country)
        places = [place for record in found if (place := place_of(record, country))]
        judged = [(place, judge(place, bounds, self.order.request.filters)) for place in places]
        dots = tuple(
            Dot.at(place_key(place), place.latitude, place.longitude, verdict is not Verdict.OUTSIDE)
            for place, verdict in judged
        )
        page = Page(step, dots)
        self._unsaved.append(records.JudgedPage(self._next_page, page, judged))
        self._advance(plan, [page])

    def _advance(self, plan: Plan, pages: Iterable[Page]) -> None:
        for page in pages:
            plan.record(page)
            self._next_page += 1
        self.progress.searches = plan.searches
        self.progress.planned = plan.searches + plan.searches_left()
        self.progress.crowded = plan.crowded

    async def _save(self) -> None:
        self.progress.seconds_run = trio.current_time() - self.began_at
        self.progress.leads, stop = await patiently(
            self._database.transaction, records.save, self.order, evolve(self.progress), self._unsaved
        )
        self._unsaved = []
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

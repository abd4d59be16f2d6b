"""An order's searching: a few calls at a time, each page judged and stored as it comes.

The stored pages are the plan, so a restart repeats only the calls that were in flight. What other orders
have paid for is replayed in the same way, before anything is asked.
"""

import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

import structlog
import trio
from attrs import define, evolve

from config.settings import Settings
from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.emails.cache import CachedReader
from nursery_tasks.orders.order import Ending, Order, Progress, Receipt, Superseded, Verdict
from nursery_tasks.orders.search import covering, lead_emails, memory, pages
from nursery_tasks.orders.search.cache import Cached, Paid, Positions, SearchCache
from nursery_tasks.orders.search.chain_sites import drop_chains
from nursery_tasks.orders.search.locating import locate_order, read_answer
from nursery_tasks.orders.search.plan import Plan
from nursery_tasks.orders.search.source_facts import with_source_facts
from nursery_tasks.orders.search.steps import Page, Question, Step
from nursery_tasks.orders.search.verdicts import Bounds
from nursery_tasks.orders.status import client_of
from nursery_tasks.places.area import Area
from nursery_tasks.places.sources.caller import Caller
from nursery_tasks.places.sources.gate import BudgetSpent, Gate
from nursery_tasks.places.sources.gate_turns import Line
from nursery_tasks.places.sources.registry import finds_emails
from nursery_tasks.places.sources.source import Found, Search, SearchFailed
from nursery_tasks.runtime.backoff import Backoff
from nursery_tasks.runtime.nurseries import open_helpers

log = structlog.get_logger()

# Each view is placed by what the earlier ones showed, so more at once would mean more searches in all.
AT_ONCE = 6
_LEADS_PER_CALL = 60
# Somebody is waiting, so a search gets fewer tries than a bulk query.
_TRIES = 3
_FAILED_STEPS = 3
_READING_SECONDS = 120
_FOLLOW_SECONDS = 0.2
_PAUSED_SECONDS = 5  # for which a command waits on another order that the provider holds up
_NEARLY_ALL = 0.99  # what is left may be ground where nobody is known to live

Answer = tuple[Step, Found | None]


@define(eq=False, slots=False)
class OrderSearch:
    order: Order
    progress: Progress
    _database: Database
    _gate: Gate
    _reader: CachedReader | None
    _settings: Settings

    def __attrs_post_init__(self) -> None:
        order, progress, settings = self.order, self.progress, self._settings
        self.began_at = trio.current_time() - progress.seconds_run
        self._wants_emails = order.request.filters.emails and finds_emails(settings)
        self._failed_steps = 0
        self._seconds = order.max_seconds or settings.order_seconds
        self._searching = trio.CancelScope(deadline=self.began_at + self._seconds)
        budget = order.max_calls or settings.order_max_calls
        self._caller = Caller(
            self._gate, progress.calls, budget, outwaits_refusals=not order.origin.watched, cost=progress.cost
        )
        self._stopped = self._crashed = self._out_of_time = self._answered = False
        self._first_search: Search | None = None
        self._next_page = 0
        self._full_pages: set[Question] = set()  # those whose latest page was full
        # Kept until they are stored, so that a stop in between loses no page that was paid for.
        self._unsaved: list[pages.JudgedPage] = []
        self._unsaved_answers: dict[int, Cached | Paid] = {}  # by the page's number
        self._cache: SearchCache | None = None
        self._chains: pages.Chains = {}
        self._plan: Plan | None = None
        self._replaying = False
        self._room = math.inf  # further leads that the client's balance covers
        self._set_aside = False

    @property
    def held_up(self) -> bool:
        """Whether it waits for a paused provider."""
        return bool(self._gate.turns.closed_because) and self._unfinished and not self._replaying

    @property
    def _unfinished(self) -> bool:
        return self.progress.searches < self.progress.planned

    def stop(self) -> None:
        self._stopped = True
        self._searching.cancel()

    async def run(self) -> None:
        """Raises ``Superseded``. Whatever else goes wrong, the leads found so far are kept."""
        try:
            with self._searching:
                await self._search_and_read()
        except Superseded:
            raise
        except Exception:
            log.exception("An order's search crashed.")
            self._crashed, self._unsaved, self._unsaved_answers = True, [], {}  # A page may be the cause.
        self._out_of_time |= self._searching.cancelled_caught
        await self._save()
        if self._wants_emails:
            await lead_emails.drop_those_without(self._database, self.order, all_read=not self._reader)

    async def conclude(self) -> Receipt:
        """Settle which businesses are the leads, as things stand now."""
        database, order, progress = self._database, self.order, self.progress
        if order.request.filters.no_chains:  # The search may have been cut short.
            await patiently(database.transaction, drop_chains, order)
        await patiently(pages.recheck_leads, database, order)
        self._set_aside |= await patiently(covering.set_aside_uncovered, database, order)
        if self._reader and not self._wants_emails:
            await lead_emails.note_the_unread(database, order)
        verdicts = await patiently(pages.count_verdicts, database, order.id)
        receipt = Receipt(
            verdicts,
            self._ending(verdicts),
            progress.calls,
            crowded=progress.crowded,
            pause=self._gate.turns.closed_because,
            unsure=progress.unsure,
            covered=await self._covered(),
        )
        return await with_source_facts(receipt, database, self._gate.source, order, self._first_search)

    async def _covered(self) -> float | None:
        if not self._plan or self._crashed:
            return None
        if (share := await trio.to_thread.run_sync(self._plan.covered)) is None:
            return None
        return min(share, _NEARLY_ALL) if self._unfinished else 1

    def _ending(self, verdicts: Counter[Verdict]) -> Ending:
        """Time running out on slow websites makes a list partial only if it needed their e-mails."""
        if self._stopped or self._crashed:
            return Ending.STOPPED if self._stopped else Ending.CRASHED
        if self._set_aside:
            return Ending.CREDIT
        if self.progress.searches == self.progress.planned and not verdicts[Verdict.UNREAD]:
            return Ending.COMPLETE
        if verdicts[Verdict.NEW] >= (self.order.request.count or math.inf):
            return Ending.ENOUGH
        if self._room <= 0:
            return Ending.CREDIT
        if self._out_of_time:
            return Ending.DEADLINE
        if self._failed_steps and (self._caller.may_call() or not self._answered):
            return Ending.PROVIDER
        return Ending.ENOUGH if self._caller.may_call() else Ending.BUDGET

    async def _locate(self) -> tuple[tuple[Area, ...], Bounds]:
        """A client that was renamed just now has no territory under its old tag."""
        tag = self.order.client_tag
        while True:
            located = await locate_order(self._database, self.order.request, tag, self._settings.country)
            if tag is None or (now := await patiently(client_of, self._database, self.order.id)) == tag:
                return located
            tag = now

    async def _search_and_read(self) -> None:
        order, source = self.order, self._gate.source
        areas, bounds = await self._locate()
        subject = self._database, self._settings, order.request, areas, order.origin.language
        self._cache = cache = await trio.to_thread.run_sync(
            partial(SearchCache, *subject, paid=source.traits.paid, order_id=order.id)
        )
        await cache.resume()
        plan = await self._replay(areas)
        await patiently(pages.recheck_leads, self._database, self.order)
        await self._save()
        # The searching leaves the reading some of the order's time.
        reserve = min(self._seconds / 4, _READING_SECONDS) if self._reader else 0
        while True:
            with trio.move_on_at(self._searching.deadline - reserve) as searching:
                while True:
                    await self._use_cache(plan, bounds, cache)
                    if await self._search(plan, bounds, cache):
                        break
                    plan = await self._replay(areas)  # It had taken a step that is another order's.
            self._out_of_time = searching.cancelled_caught
            await self._save()
            await cache.release()
            await memory.remember(self._database, source, plan)
            had_enough = not self._wanted_at_once()
            if order.request.filters.no_chains:
                await patiently(self._database.transaction, drop_chains, order)
                await self._save()
            if self._reader:
                await lead_emails.read_sites(self._database, self._reader, self.order)
            if self._wants_emails:
                await lead_emails.drop_those_without(self._database, self.order, all_read=True)
                await self._save()
            # Only dropping chains, or those without an e-mail, can make a full list too short.
            if not (had_enough and self._wanted_at_once()):
                return

    async def _replay(self, areas: Sequence[Area]) -> Plan:
        order = self.order
        plan = await memory.informed_plan(
            self._database, self._gate.source, order.request.trades, areas, order.client_tag
        )
        stored = await patiently(pages.read_pages, self._database, order.id)
        self._next_page = 0
        await trio.to_thread.run_sync(self._advance, plan, stored)
        self._plan = plan
        return plan

    async def _use_cache(self, plan: Plan, bounds: Bounds, cache: SearchCache) -> None:
        """Take what other orders have paid for, and what they are paying for now."""
        await cache.release()
        open_at = trio.current_time()
        while self._wanted_at_once():
            began, self._replaying = trio.current_time(), True
            async for cached in cache.unread():
                await self._keep(cached, plan, bounds)
                await self._save()
                if not self._wanted_at_once():
                    break
            self._replaying, now = False, trio.current_time()
            if not (cache.busy and self._unfinished):
                return
            if not self._gate.turns.closed_because:
                open_at = now
            elif self.order.origin.watched and now - open_at > _PAUSED_SECONDS:
                cache.stop_waiting()
                return
            await trio.sleep(_FOLLOW_SECONDS + min(now - began, 1))

    async def _search(self, plan: Plan, bounds: Bounds, cache: SearchCache) -> bool:
        """False if it gave way to another order."""
        answers, answered = trio.open_memory_channel[Answer](AT_ONCE)
        in_flight, its_turn = 0, True
        try:
            async with open_helpers() as calls:
                calls.start_soon(cache.keep_holding, name="cache")
                while True:
                    while its_turn and in_flight < self._wanted_at_once():
                        if not (step := await self._take_step(plan)):
                            break
                        search = evolve(plan.search_for(step), language=self.order.origin.language)
                        if not (its_turn := await cache.reserve(step, plan.area_of(step.question))):
                            break
                        self._first_search = self._first_search or search
                        calls.start_soon(self._ask, step, search, answers, name="search")
                        in_flight += 1
                    if not in_flight:
                        return its_turn
                    await self._take_in(await answered.receive(), plan, bounds, cache)
                    in_flight -= 1
                    await self._save()
        finally:
            with suppress(trio.WouldBlock):
                while True:
                    await self._take_in(answered.receive_nowait(), plan, bounds, cache)

    async def _take_step(self, plan: Plan) -> Step | None:
        if self._failed_steps >= _FAILED_STEPS or not self._caller.may_call():
            return None
        if not (step := await trio.to_thread.run_sync(plan.take)):
            await trio.to_thread.run_sync(self._advance, plan, ())  # It may just have found itself finished.
        return step

    async def _take_in(self, answer: Answer, plan: Plan, bounds: Bounds, cache: SearchCache) -> None:
        step, found = answer
        cache.landed(step)
        if found is None:
            plan.give_up(step)
            return  # It has no page, so MORE asks it again.
        found = evolve(found, last=found.last or plan.is_last(step, len(found.places) + found.unreadable))
        # Until the provider is known to find something, an empty search may be its way of refusing.
        believed = not (found.unreadable or (step.doubting and not self._gate.has_found))
        await self._keep(Paid(step, found, bool(found.places) or believed), plan, bounds)

    async def _keep(self, answer: Cached | Paid, plan: Plan, bounds: Bounds) -> None:
        """An answer that has arrived was paid for, so neither a stop nor the deadline interrupts this."""
        self._answered = True
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(self._read, answer, bounds, plan)

    def _wanted_at_once(self) -> int:
        """Close to the wanted count, a further call in flight would be paid for and not needed."""
        wanted = min((self.order.request.count or math.inf) - self.progress.leads, self._room)
        return math.ceil(min(max(wanted / _LEADS_PER_CALL, 0), AT_ONCE))

    async def _ask(self, step: Step, search: Search, answers: trio.MemorySendChannel[Answer]) -> None:
        found = None
        with suppress(BudgetSpent):
            try:
                # An empty answer here would end the question with a list that looks whole.
                decisive = step.doubting or step.question in self._full_pages
                found = await self._caller.with_retries(
                    search, Line.ORDER, self._wait_after, doubt_nothing=decisive
                )
            except SearchFailed:
                self._failed_steps += 1
        answers.send_nowait((step, found))

    def _wait_after(self, failures: int) -> float:
        if failures >= min(_TRIES, self._settings.max_attempts):
            return math.inf
        return Backoff(min(self._settings.retry_delay, 5), 20, jitter=0.1).delay(failures, random.Random())

    def _read(self, answer: Cached | Paid, bounds: Bounds, plan: Plan) -> None:
        """Runs in a thread, as all work on the plan does."""
        step, found = answer.step, answer.found
        self._full_pages.discard(step.question)
        if len(found.places) >= step.limit:
            self._full_pages.add(step.question)
        page, judged = read_answer(step, found, bounds, self.order.request)
        self._unsaved.append(pages.JudgedPage(self._next_page, page, judged))
        self._unsaved_answers[self._next_page] = answer
        self._advance(plan, [page])

    def _advance(self, plan: Plan, answered: Iterable[Page]) -> None:
        for page in answered:
            plan.record(page)
            self._next_page += 1
        self.progress.searches = plan.searches
        self.progress.planned = plan.searches + plan.searches_left()
        self.progress.crowded, self.progress.unsure = plan.crowded, plan.unsure

    async def _save(self) -> None:
        self.progress.calls, self.progress.cost = self._caller.calls, self._caller.cost
        self.progress.seconds_run = trio.current_time() - self.began_at
        order, progress, cache = self.order, evolve(self.progress), self._cache
        unsaved, answers = list(self._unsaved), dict(self._unsaved_answers)

        async def save(connection: Connection) -> tuple[int, bool, pages.Chains, Positions]:
            chains, self._chains = self._chains, {}
            leads, stop = await pages.save(connection, order, progress, unsaved, chains)
            return leads, stop, chains, await cache.save(connection, answers) if cache else {}

        self.progress.leads, stop, self._chains, positions = await patiently(self._database.transaction, save)
        self._unsaved, self._unsaved_answers = [], {}
        if cache:
            cache.saved(positions)
        self._room = await patiently(covering.room_left, self._database, order, self.progress.leads)
        if stop:
            self.stop()

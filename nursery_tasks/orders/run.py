"""One running order: search, judge, store each page, then deliver the file.

A page and the plan that follows it commit together, so a restart repeats only the search in flight.
"""

import hashlib
import random
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import cattrs
import structlog
import trio

from config.settings import Settings
from nursery_tasks import metrics
from nursery_tasks.backoff import Backoff
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.nurseries import open_helpers
from nursery_tasks.orders import records
from nursery_tasks.orders.order import Ending, Notices, Receipt
from nursery_tasks.orders.plan import Step, areas_of, first_steps, next_steps
from nursery_tasks.orders.records import SQL, Begun, Progress, Superseded
from nursery_tasks.orders.spreadsheet import XLSX, file_name, write_xlsx
from nursery_tasks.orders.verdicts import Bounds, Verdict, judge, place_key
from nursery_tasks.places.gate import Gate, ProviderPaused
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import Territory, country_code
from nursery_tasks.places.provider import SearchFailed
from nursery_tasks.places.records import place_of
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.whatsapp.gateway import Document

log = structlog.get_logger()

PROGRESS_SECONDS = 60
# Somebody is waiting, so a search gets fewer tries than a bulk query, and the order fewer bad searches.
_TRIES = 3
_FAILED_STEPS = 3
_LEADS_PER_READ = 1000


class OrderRun:
    def __init__(
        self, begun: Begun, database: Database, gate: Gate, notices: Notices, settings: Settings
    ) -> None:
        self.order = begun.order
        self._database = database
        self._gate = gate
        self._notices = notices
        self._settings = settings
        self._plan = begun.progress.plan
        self._calls = begun.progress.calls
        self._began_at = trio.current_time() - begun.progress.seconds_run
        self._leads = 0
        self._searching = trio.CancelScope(deadline=self._began_at + settings.order_seconds)
        self._stopped = False
        if begun.stop_requested:
            self.stop()

    def stop(self) -> None:
        self._stopped = True
        self._searching.cancel()

    async def run(self) -> None:
        structlog.contextvars.bind_contextvars(order_id=self.order.id, instance=self.order.instance)
        with suppress(Superseded):
            ending = await self._search_until_done()
            try:
                await self._deliver(ending, with_file=True)
            except Superseded:
                raise
            except Exception:
                log.exception(f"Order {self.order.id} could not be turned into a file.")
                await self._deliver(Ending.CRASHED, with_file=False)

    async def _search_until_done(self) -> Ending:
        try:
            with self._searching:
                async with open_helpers() as helpers:
                    helpers.start_soon(self._report_progress, name="progress")
                    return await self._search()
        except Superseded:
            raise
        except Exception:
            log.exception(f"Order {self.order.id} crashed.")
            return Ending.CRASHED
        return Ending.STOPPED if self._stopped else Ending.DEADLINE

    async def _search(self) -> Ending:
        request = self.order.request
        territory, areas = None, request.areas
        if self.order.client_tag is not None:
            entries = await patiently(self._database.fetchval, SQL["territory"], self.order.client_tag) or []
            territory = Territory(entries)
            if request.whole_territory:
                areas = await trio.to_thread.run_sync(areas_of, entries, self._settings.country)
        bounds = Bounds(areas, territory)
        if self._plan is None:
            self._plan = first_steps(request.trades, areas, self._gate.source.page_size)
        await self._save([])
        failed: list[Step] = []
        while len(failed) < _FAILED_STEPS and (
            step := next((s for s in self._plan if s not in failed), None)
        ):
            if request.count and self._leads >= request.count:
                return Ending.ENOUGH
            if self._calls >= self._settings.order_max_calls:
                return Ending.BUDGET
            if (found := await self._call(step)) is None:
                failed.append(step)  # It stays in the plan, for MORE.
                continue
            country = country_code(step.search.country)
            places = [place for record in found if (place := place_of(record, country))]
            judged = [(place, judge(place, bounds, request.filters)) for place in places]
            page = (
                hashlib.sha256("".join(map(place_key, places)).encode()).hexdigest()[:16] if found else None
            )
            any_inside = any(verdict is not Verdict.OUTSIDE for _, verdict in judged)
            self._plan.remove(step)
            self._plan += next_steps(step, page, any_inside=any_inside)
            await self._save(judged)
        return Ending.PROVIDER if failed else Ending.COMPLETE

    async def _call(self, step: Step) -> list[object] | None:
        """None when the search kept failing. A paused provider is waited for, up to the order's deadline."""
        waits = Backoff(min(self._settings.retry_delay, 5), 20, jitter=0.1)
        failures = 0
        while self._calls < self._settings.order_max_calls:
            try:
                found = await self._gate.search(step.search, urgent=True, first_try=not failures)
            except ProviderPaused:
                await self._gate.wait_open()
            except SearchFailed as failure:
                self._calls += 1
                failures += 1
                log.warning(f"A search for order {self.order.id} failed: {failure}")
                if failures >= min(_TRIES, self._settings.max_attempts):
                    break
                await trio.sleep(waits.delay(failures, random.Random()))
            else:
                self._calls += 1
                return found
        return None

    async def _save(self, judged: list[tuple[Place, Verdict]]) -> None:
        progress = Progress(self._plan, self._calls, trio.current_time() - self._began_at)
        self._leads, stop = await patiently(
            self._database.transaction, records.save_page, self.order, progress, judged
        )
        if stop:
            self.stop()

    async def _report_progress(self) -> None:
        order = self.order
        while True:
            await trio.sleep(PROGRESS_SECONDS)
            text = self._notices.progress(order, self._calls, self._leads)
            await patiently(
                lambda text: enqueue(
                    self._database,
                    order.instance,
                    order.chat,
                    text,
                    Priority.OUTGOING,
                    mergeable=True,
                    life=PROGRESS_SECONDS,
                ),
                text,
            )

    async def _deliver(self, ending: Ending, *, with_file: bool) -> None:
        order, database = self.order, self._database
        await self._save([])
        if self._stopped:
            ending = Ending.STOPPED
        verdicts = await patiently(records.count_verdicts, database, order.id)
        if not with_file:
            verdicts.clear()
        nearby = (
            None
            if verdicts[Verdict.NEW]
            else await patiently(database.fetchval, SQL["nearby_postcode"], order.id)
        )
        receipt = Receipt(verdicts, ending, self._calls, nearby)
        document = None
        if receipt.leads:
            content = await trio.to_thread.run_sync(
                write_xlsx, self._read_leads(), self._notices.about(order, receipt)
            )
            document = Document(file_name(order.request, "xlsx"), XLSX, content)
        await patiently(database.transaction, records.finish, order, receipt, document, self._notices)
        metrics.ORDERS.labels(ending).inc()
        metrics.ORDER_SECONDS.observe(trio.current_time() - self._began_at)
        dropped = {str(verdict): count for verdict, count in verdicts.items() if verdict is not Verdict.NEW}
        metrics.count_leads("order", receipt.leads, dropped)
        log.info(
            f"Order {order.id} ended ({ending}): {receipt.leads} leads from {self._calls} provider calls.",
            seconds=round(trio.current_time() - self._began_at, 2),
            verdicts={str(verdict): count for verdict, count in verdicts.items()},
        )

    def _read_leads(self) -> Iterator[Place]:
        """Runs in the writing thread."""
        after = 0
        read = partial(patiently, self._database.fetch, SQL["leads"], self.order.id)
        while rows := trio.from_thread.run(read, after, _LEADS_PER_READ):
            after = rows[-1]["position"]
            yield from (cattrs.structure(row["place"], Place) for row in rows)

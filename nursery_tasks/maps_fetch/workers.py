"""The queries in hand: the job for each, and the counters."""

import structlog
import trio
from attrs import evolve, frozen

from config.settings import Settings
from nursery_tasks.clients.territories import Territories
from nursery_tasks.database.leases import LeasedJobs
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Database, Refused, patiently
from nursery_tasks.maps_fetch.claims import Claims
from nursery_tasks.maps_fetch.query import Completed, Failed, HandedBack, Outcome, Query
from nursery_tasks.maps_fetch.searcher import Searcher
from nursery_tasks.maps_fetch.spacing import Spacing
from nursery_tasks.maps_fetch.writer import Stored, Writer
from nursery_tasks.places.sources.caller import Caller
from nursery_tasks.places.sources.gate import Gate
from nursery_tasks.places.sources.gate_evidence import FAILURE_RUN
from nursery_tasks.runtime import metrics
from nursery_tasks.runtime.cpu_turns import cpu_turns, wait_own_turn
from nursery_tasks.runtime.text import one_line

log = structlog.get_logger()


@frozen
class WorkerStatistics:
    processed: int
    errors: int
    active: int
    queued_in_db: int


class Workers:
    def __init__(self, database: Database, listener: Listener, gate: Gate, settings: Settings) -> None:
        self.claims = Claims(database, settings)
        self.jobs = LeasedJobs("query", self.claims, self._work, settings)
        self.writer = Writer(database)
        # Results that the database refused in a row. Each was paid for, so the fetch loop slows down.
        self.refused_writes = 0
        self._spacing = Spacing()
        self._listener = listener
        self._gate = gate
        self._searcher = Searcher(Territories(database), settings)
        self._failed_since_success: list[int] = []
        self._processed = self._errors = self._queued_in_db = 0

    def statistics(self) -> WorkerStatistics:
        return WorkerStatistics(self._processed, self._errors, self.jobs.active, self._queued_in_db)

    async def report_backlog(self) -> None:
        clients = await self.claims.count_clients()
        self._queued_in_db = await self.claims.count_queued()
        log.info(
            "[Worker] Client tags loaded.",
            client_tags=clients,
            queuedInDb=self._queued_in_db,
        )

    async def sweep(self) -> None:
        """Rescue the queries of dead workers, and keep the count of waiting ones fresh."""

        async def report(rescued: int) -> None:
            if rescued:
                log.warning("[Worker] Rescued queries whose lease had run out.", rescued=rescued)
                self._listener.ring("queries")
            await self._requeue_unanswered()
            self._queued_in_db = await patiently(self.claims.count_queued)

        await self.jobs.sweep(report)

    async def finish(self) -> None:
        """Let the calls that have begun end; hand back the queries that were still waiting for a turn."""
        self._gate.turns.stop_bulk()
        await self.jobs.nursery.wait_idle()

    async def _work(self, query: Query, slow_part: trio.CancelScope) -> None:
        began = trio.current_time()
        structlog.contextvars.bind_contextvars(query_id=query.id, client_tag=query.client_tag)
        outcome: Outcome = HandedBack()
        caller = Caller(self._gate)
        with slow_part:
            if wait := self._spacing.wait(began, self.jobs.active):
                await trio.sleep(wait)
            # A claim starts dozens of calls, and a reply would wait for them all. Taking turns costs some
            # throughput, which a daemon that answers nobody keeps.
            if cpu_turns().ever_held:
                await wait_own_turn()
            outcome = await self._search(query, caller)
            self._spacing.note(trio.current_time() - began - wait)
        outcome, stored = await self._store(query, evolve(outcome, calls=caller.calls, cost=caller.cost))
        await self._forgive_outage(query, outcome)
        if self._gate.turns.silent:
            await self._requeue_unanswered()
        if not isinstance(outcome, Completed):
            self._listener.ring("queries")  # The fetch loop may be asleep past this one's next attempt.
        self._report(query, outcome, stored, round((trio.current_time() - began) * 1000))

    async def _search(self, query: Query, caller: Caller) -> Outcome:
        try:
            return await self._searcher.search(query, caller)
        except Exception as error:
            log.exception("[Worker] A query crashed.")
            failure = self._searcher.failure(query, one_line(f"{type(error).__name__}: {error}", 300))
            if failure.parked:
                await patiently(self.claims.alert, query.id, f"Query {query.id} crashed, and is parked.")
            return failure

    async def _store(self, query: Query, outcome: Outcome) -> tuple[Outcome, Stored | None]:
        try:
            stored = await self.writer.store(query, outcome)
        except Refused as refusal:
            self.refused_writes += 1
            failure = self._searcher.failure(query, one_line(f"Cannot store the results: {refusal}", 300))
            if failure.parked:
                await patiently(self.claims.alert, query.id, f"Query {query.id} is parked. {failure.reason}")
            return failure, await self.writer.store(
                query, evolve(failure, calls=outcome.calls, cost=outcome.cost)
            )
        if isinstance(outcome, Completed):
            self.refused_writes = 0
        return outcome, stored

    async def _requeue_unanswered(self) -> None:
        if requeued := await patiently(self.claims.requeue_unanswered):
            log.warning(
                "[Worker] Queries that the provider answered with nothing are queued again.", queries=requeued
            )
            self._listener.ring("queries")

    async def _forgive_outage(self, query: Query, outcome: Outcome) -> None:
        """The first failures of an outage look like the queries' own. Refund them once it is known."""
        failed = self._failed_since_success
        if isinstance(outcome, Completed):
            failed.clear()
        # One that is parked has been shown by a canary to be at fault.
        elif isinstance(outcome, Failed) and outcome.by_provider and not outcome.parked:
            failed.append(query.id)
            del failed[: 1 - FAILURE_RUN]
        if failed and self._gate.turns.closed_because:
            self._failed_since_success = []
            await patiently(self.claims.forgive, failed)

    def _report(self, query: Query, outcome: Outcome, stored: Stored | None, milliseconds: int) -> None:
        metrics.QUERY_SECONDS.observe(milliseconds / 1000)
        metrics.QUERIES.labels("lost" if stored is None else outcome.name).inc()
        if stored is None:
            log.warning("[Worker] A query is no longer ours, so nothing more was written for it.")
            return
        if isinstance(outcome, HandedBack):
            log.debug("[Worker] A query was handed back.")
            return
        if isinstance(outcome, Completed):
            self._processed += 1
            metrics.count_leads("query", stored.kept, stored.dropped)
            emit, details = (
                log.info,
                {"length": outcome.length, "kept": stored.kept, "dropped": stored.dropped},
            )
        else:
            self._errors += 1
            retry = "never" if outcome.parked else f"in {outcome.retry_in:.0f} s"
            emit, details = log.warning, {"error": outcome.reason, "attempt": query.attempt, "retry": retry}
        others = self.jobs.active - 1
        emit(
            f"[Worker] ClientQuery {query.id} finished in {milliseconds}ms (Active: {others})",
            **details,
            processed=self._processed,
            errors=self._errors,
            active=others,
            queuedInDb=self._queued_in_db,
        )

"""Keeps the live queue in step with its record.

Origins only write rows. This loop admits, withdraws and stops orders to match them, which is also how the
queue is rebuilt, in order, after a restart.
"""

import random
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

import structlog
import trio
from attrs import Factory, define

from config.settings import Settings
from nursery_tasks.database.controls import Controls
from nursery_tasks.database.incidents import raise_alert
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Database, Refused, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.emails.cache import CachedReader
from nursery_tasks.orders import lifecycle
from nursery_tasks.orders.admission import CAPACITY, Admission
from nursery_tasks.orders.notifier import Notifiers
from nursery_tasks.orders.order import Superseded
from nursery_tasks.orders.run import run_order
from nursery_tasks.orders.search.order_search import OrderSearch
from nursery_tasks.places.sources.gate import Gate
from nursery_tasks.runtime.backoff import Backoff
from nursery_tasks.runtime.text import redact

log = structlog.get_logger()
SQL = load_statements(__file__)

# An order that has crashed this often is failed.
MAX_CRASHES = 3
_PARKED_SECONDS = 600
_AFTER_A_CRASH = Backoff(first=1, maximum=3600, jitter=0.1)


@define(eq=False, slots=False)
class OrderQueue:
    _database: Database
    _listener: Listener
    _controls: Controls
    _gate: Gate
    _reader: CachedReader | None
    _settings: Settings
    _notifiers: Notifiers
    _runners: Sequence[str]  # it takes the orders that are for one of these
    _admitted: dict[int, int] = Factory(dict)  # order -> account
    _searches: dict[int, OrderSearch] = Factory(dict)
    _crashes: Counter[int] = Factory(Counter)
    _due_at: dict[int, float] = Factory(dict)

    def __attrs_post_init__(self) -> None:
        self.admission = Admission(self._settings.scrape_limit)
        self._changed = self._listener.subscribe("orders")

    async def hold_orders(self) -> None:
        """The service that running orders live in. When it ends, their rows are all that is left of them."""
        try:
            await self.admission.nursery.run()
        finally:
            self.admission.clear()
            self._admitted.clear()
            self._searches.clear()
            self._changed.ring()

    async def follow(self) -> None:
        while True:
            await self.admission.nursery.wait_ready()
            now = trio.current_time()
            self._due_at = {id: at for id, at in self._due_at.items() if at > now}
            await self._match_the_record()
            await self._changed.wait(
                min([self._listener.poll_seconds, *(at - now for at in self._due_at.values())])
            )

    async def _match_the_record(self) -> None:
        rows = await patiently(self._database.fetch, SQL["open_orders"], self._runners, CAPACITY)
        still_open = {row["id"] for row in rows}
        for order_id in self._admitted.keys() - still_open - self._searches.keys():
            self.admission.finish_scraping(self._admitted.pop(order_id))
        if gone := {id: search for id, search in self._searches.items() if id not in still_open}:
            for row in await patiently(self._database.fetch, SQL["ended_among"], list(gone)):
                gone[row["id"]].stop()  # It was ended from outside, so it must pay for no more calls.
        self._crashes = Counter({id: count for id, count in self._crashes.items() if id in still_open})
        controls = self._controls.current
        self.admission.set_limit(0 if controls.paused else controls.limit)
        # An account that was merged has its orders under a new id, and its place in line under the old one.
        busy = {*self._admitted.values(), *(row["account_id"] for row in rows if row["id"] in self._admitted)}
        for row in rows:
            if row["stop_requested"] and (search := self._searches.get(row["id"])):
                search.stop()
            if row["account_id"] not in busy and row["id"] not in self._due_at:
                busy.add(row["account_id"])
                await self._admit(row["id"], row["account_id"], resumed=row["state"] == "running")

    async def _admit(self, order_id: int, account_id: int, *, resumed: bool) -> None:
        self._admitted[order_id] = account_id
        await self.admission.start_scraping(
            account_id,
            partial(self._run, order_id),
            update_session=partial(self._begin, order_id),
            notify_queued=partial(self._mark_waiting, order_id, resumed),
        )

    async def _mark_waiting(self, order_id: int, resumed: bool) -> None:
        async with self._failing_alone(order_id):
            await patiently(
                self._database.transaction, lifecycle.mark_waiting, order_id, resumed, self._notifiers
            )

    async def _begin(self, order_id: int) -> None:
        database = self._database
        async with self._failing_alone(order_id):
            if begun := await patiently(
                database.transaction, lifecycle.begin_order, order_id, self._runners, self._notifiers
            ):
                search = OrderSearch(
                    begun.order, begun.progress, database, self._gate, self._reader, self._settings
                )
                self._searches[order_id] = search
                if begun.stop_requested:
                    search.stop()

    async def _run(self, order_id: int) -> None:
        try:
            if search := self._searches.get(order_id):
                origin = search.order.origin
                structlog.contextvars.bind_contextvars(order_id=order_id, instance=origin.instance)
                async with self._failing_alone(order_id):
                    await run_order(search, self._database, self._notifiers[origin.kind])
        finally:
            self._searches.pop(order_id, None)
            self._admitted.pop(order_id, None)
            self._changed.ring()

    @asynccontextmanager
    async def _failing_alone(self, order_id: int) -> AsyncIterator[None]:
        """A crash costs no other order. This one waits longer each time, and in the end it fails."""
        try:
            yield
        except Superseded:
            pass
        except Exception as error:
            self._crashes[order_id] += 1
            crashes = self._crashes[order_id]
            log.exception("An order crashed.", order_id=order_id, crashes=crashes)
            self._due_at[order_id] = trio.current_time() + _AFTER_A_CRASH.delay(crashes, random.Random())
            if crashes >= MAX_CRASHES:
                await self._give_up(order_id, error)

    async def _give_up(self, order_id: int, cause: Exception) -> None:
        database, fate = self._database, "has failed, free of charge"
        try:
            await patiently(database.transaction, lifecycle.fail_order, order_id, self._notifiers)
        except Exception:
            log.exception("An order cannot be ended.", order_id=order_id)
            try:
                await patiently(database.execute, SQL["fail_untold"], order_id)
                fate = "has failed, free of charge, and its customer could not be told"
            except Refused:
                self._due_at[order_id] = trio.current_time() + _PARKED_SECONDS
                fate = "cannot be ended, and is tried again every ten minutes"
        text = f"Order {order_id} {fate}. {type(cause).__name__}: {cause}"
        await patiently(raise_alert, database, f"order:{order_id}", redact(text, self._settings.secrets()))

"""Keeps the live queue in step with its record.

The conversation and the admin commands only write rows. This loop admits, withdraws and stops orders to
match them, which is also how the queue is rebuilt, in order, after a restart.
"""

from collections.abc import Callable
from functools import partial

from config.settings import Settings
from nursery_tasks.database.controls import Controls
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.emails.cache import CachedReader
from nursery_tasks.orders import records
from nursery_tasks.orders.admission import CAPACITY, Admission
from nursery_tasks.orders.order import Notices
from nursery_tasks.orders.run import OrderRun
from nursery_tasks.places.sources.gate import Gate


class OrderQueue:
    def __init__(
        self,
        database: Database,
        listener: Listener,
        gate: Gate,
        reader: CachedReader | None,
        controls: Controls,
        notices: Notices,
        show_typing: Callable[[str, str], None],
        settings: Settings,
    ) -> None:
        self.admission = Admission(settings.scrape_limit)
        self._database = database
        self._listener = listener
        self._gate = gate
        self._reader = reader
        self._controls = controls
        self._notices = notices
        self._show_typing = show_typing
        self._settings = settings
        self._changed = listener.subscribe("orders")
        self._admitted: dict[int, int] = {}  # order -> account
        self._runs: dict[int, OrderRun] = {}

    async def hold_orders(self) -> None:
        """The service that running orders live in. When it ends, their rows are all that is left of them."""
        try:
            await self.admission.nursery.run()
        finally:
            self.admission.clear()
            self._admitted.clear()
            self._runs.clear()
            self._changed.ring()

    async def follow(self) -> None:
        while True:
            await self.admission.nursery.wait_ready()
            await self._match_the_record()
            await self._changed.wait(self._listener.poll_seconds)

    async def _match_the_record(self) -> None:
        rows = await patiently(self._database.fetch, records.SQL["open_orders"], CAPACITY)
        for order_id in self._admitted.keys() - {row["id"] for row in rows} - self._runs.keys():
            self.admission.finish_scraping(self._admitted.pop(order_id))
        controls = self._controls.current
        self.admission.set_limit(0 if controls.paused else controls.limit)
        # An account that was merged has its orders under a new id, and its place in line under the old one.
        busy = {*self._admitted.values(), *(row["account_id"] for row in rows if row["id"] in self._admitted)}
        for row in rows:
            if row["stop_requested"] and (run := self._runs.get(row["id"])):
                run.stop()
            if row["account_id"] not in busy:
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
        await patiently(self._database.transaction, records.mark_waiting, order_id, resumed, self._notices)
        self._listener.ring("sessions")

    async def _begin(self, order_id: int) -> None:
        if begun := await patiently(self._database.transaction, records.begin, order_id, self._notices):
            self._runs[order_id] = OrderRun(
                begun, self._database, self._gate, self._reader, self._notices, self._settings
            )
            self._show_typing(begun.order.instance, begun.order.chat)
            self._listener.ring("sessions")

    async def _run(self, order_id: int) -> None:
        try:
            if run := self._runs.get(order_id):
                await run.run()
        finally:
            self._runs.pop(order_id, None)
            self._admitted.pop(order_id, None)
            self._changed.ring()
            self._listener.ring("sessions")

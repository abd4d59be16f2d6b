"""One order from a chat: search, say how it is going, then queue the file."""

import io
from collections import Counter
from contextlib import suppress
from functools import partial

import structlog
import trio
from attrs import evolve

from config.settings import Settings
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.emails.cache import CachedReader
from nursery_tasks.files.document import Document
from nursery_tasks.files.spreadsheet import MEDIA_TYPES
from nursery_tasks.orders import records
from nursery_tasks.orders.lead_file import write_order
from nursery_tasks.orders.order import Ending, Notices, Receipt, Verdict
from nursery_tasks.orders.records import Begun, Superseded
from nursery_tasks.orders.request import file_name
from nursery_tasks.orders.search.order_search import OrderSearch
from nursery_tasks.places.sources.gate import Gate
from nursery_tasks.runtime import metrics
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority

log = structlog.get_logger()

PROGRESS_SECONDS = 60


class OrderRun:
    def __init__(
        self,
        begun: Begun,
        database: Database,
        gate: Gate,
        reader: CachedReader | None,
        notices: Notices,
        settings: Settings,
    ) -> None:
        self.order = begun.order
        self._database = database
        self._notices = notices
        self._search = OrderSearch(begun.order, begun.progress, database, gate, reader, settings)
        self.stop = self._search.stop
        if begun.stop_requested:
            self.stop()

    async def run(self) -> None:
        structlog.contextvars.bind_contextvars(order_id=self.order.id, instance=self.order.instance)
        with suppress(Superseded):
            async with open_helpers() as helpers:
                helpers.start_soon(self._report_progress, name="progress")
                receipt = await self._search.run()
            try:
                await self._deliver(receipt)
            except Superseded:
                raise
            except Exception:
                log.exception(f"Order {self.order.id} could not be turned into a file.")
                await self._deliver(evolve(receipt, verdicts=Counter(), ending=Ending.CRASHED))

    async def _report_progress(self) -> None:
        order = self.order
        say = partial(
            enqueue, self._database, order.instance, order.chat, mergeable=True, life=PROGRESS_SECONDS
        )
        while True:
            await trio.sleep(PROGRESS_SECONDS)
            await patiently(say, self._notices.progress(order, self._search.progress), Priority.OUTGOING)

    async def _deliver(self, receipt: Receipt) -> None:
        order, database, document = self.order, self._database, None
        if receipt.leads:
            content = io.BytesIO()
            await write_order(content, database, order, self._notices.about(order, receipt))
            document = Document(
                file_name(order.request), MEDIA_TYPES[order.request.format], content.getvalue()
            )
        await patiently(database.transaction, records.finish, order, receipt, document, self._notices)
        seconds = trio.current_time() - self._search.began_at
        verdicts = {str(verdict): count for verdict, count in receipt.verdicts.items()}
        metrics.ORDERS.labels(receipt.ending).inc()
        metrics.ORDER_SECONDS.observe(seconds)
        metrics.count_leads("order", receipt.leads, {k: n for k, n in verdicts.items() if k != Verdict.NEW})
        log.info(
            f"Order {order.id} ended ({receipt.ending}): {receipt.leads} leads "
            f"from {receipt.calls} provider calls.",
            seconds=round(seconds, 2),
            verdicts=verdicts,
        )

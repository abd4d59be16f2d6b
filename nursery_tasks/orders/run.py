"""One run of an order: search, say how it is going, make the file, finish."""

from contextlib import suppress
from zoneinfo import ZoneInfo

import structlog
import trio
from attrs import evolve

from nursery_tasks.clients.profiles import read_profile
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.ledger.book import LeadsTaken, settle
from nursery_tasks.orders.lead_file import make_file
from nursery_tasks.orders.lifecycle import finish_order, note_held_up
from nursery_tasks.orders.notifier import Notifier
from nursery_tasks.orders.order import Receipt, Verdict
from nursery_tasks.orders.search.order_search import OrderSearch
from nursery_tasks.orders.status import client_of
from nursery_tasks.runtime import metrics
from nursery_tasks.runtime.nurseries import open_helpers

log = structlog.get_logger()

PROGRESS_SECONDS = 60
_HELD_UP_SECONDS = 3  # a shorter pause is not worth a message
# A file is made again when another order of the client has taken some of its leads meanwhile.
_ROUNDS = 20


async def run_order(search: OrderSearch, database: Database, notifier: Notifier) -> Receipt:
    """Raises ``Superseded``."""
    order = search.order

    async def report_progress() -> None:
        while True:
            await trio.sleep(PROGRESS_SECONDS)
            if not search.held_up:
                await patiently(notifier.progressed, database, order, search.progress)

    async def report_pause() -> None:
        looks = 0
        while looks < _HELD_UP_SECONDS:
            await trio.sleep(1)
            looks = looks + 1 if search.held_up else 0
        await patiently(database.transaction, note_held_up, order, notifier)

    notifier.show_activity(order)
    async with open_helpers() as helpers:
        helpers.start_soon(report_progress, name="progress")
        helpers.start_soon(report_pause, name="pause")
        await search.run()
    profile = await patiently(read_profile, database, await patiently(client_of, database, order.id))
    zone = ZoneInfo(profile.time_zone or "UTC")
    for _ in range(_ROUNDS):
        if order.client_tag is not None:
            await patiently(database.transaction, settle, order.client_tag)
        with suppress(LeadsTaken):
            receipt = await search.conclude()
            document = (
                await make_file(database, order, notifier.about(order, receipt, zone))
                if receipt.leads
                else None
            )
            receipt = evolve(receipt, fit=document.fit if document else None)
            await patiently(database.transaction, finish_order, order, receipt, document, notifier)
            _report(receipt, trio.current_time() - search.began_at)
            return receipt
    raise LeadsTaken


def _report(receipt: Receipt, seconds: float) -> None:
    verdicts = {str(verdict): count for verdict, count in receipt.verdicts.items()}
    metrics.ORDERS.labels(receipt.ending).inc()
    metrics.ORDER_SECONDS.observe(seconds)
    metrics.count_leads("order", receipt.leads, {k: n for k, n in verdicts.items() if k != Verdict.NEW})
    log.info(
        "An order ended.",
        ending=str(receipt.ending),
        leads=receipt.leads,
        calls=receipt.calls,
        seconds=round(seconds, 2),
        verdicts=verdicts,
    )

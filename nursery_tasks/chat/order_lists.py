"""An ended order's list, as leads or as a file of any format, for as long as it is kept."""

from datetime import UTC, datetime
from enum import StrEnum
from zoneinfo import ZoneInfo

import trio
from attrs import evolve

from nursery_tasks.chat.receipts import sheet
from nursery_tasks.clients.profiles import read_profile
from nursery_tasks.database.pool import Database
from nursery_tasks.files.document import Document
from nursery_tasks.files.formats import Format, Layout
from nursery_tasks.ledger.lead import Lead, lead_from
from nursery_tasks.orders.lead_file import file_of
from nursery_tasks.orders.request import Request, in_layout
from nursery_tasks.orders.search.pages import count_leads, read_leads
from nursery_tasks.orders.status import read_file
from nursery_tasks.reports.orders import ListedOrder
from nursery_tasks.runtime.bad_input import BadInput


class Lack(StrEnum):
    NOT_ENDED = "not_ended"
    NO_LEADS = "no_leads"
    NOT_DELIVERED = "not_delivered"
    GONE = "gone"


_SENTENCES = {
    Lack.NOT_ENDED: "Order {id} has not ended yet.",
    Lack.NO_LEADS: "Order {id} has no file: it ended with no leads.",
    Lack.NOT_DELIVERED: "The file of order {id} has not been delivered, so its leads are not yours yet.",
    Lack.GONE: "Order {id} ended over 30 days ago, so its list is gone. A client's leads stay in its book.",
}


class NoList(BadInput):
    def __init__(self, lack: Lack, order: ListedOrder) -> None:
        super().__init__(_SENTENCES[lack].format(id=order.id))
        self.lack = lack


async def leads_of(
    database: Database, order: ListedOrder, after: int, at_most: int, *, for_operator: bool
) -> dict[int, Lead]:
    """By their positions in the file. Raises ``NoList``."""
    _check(order, for_operator)
    # One that failed or was cancelled keeps what it had found, but nobody has paid for that.
    places = await read_leads(database, order.id, after, at_most) if order.leads else {}
    return await trio.to_thread.run_sync(
        lambda: {
            position: lead_from(place, order_id=order.id, given_at=order.finished_at)
            for position, place in places.items()
        }
    )


async def document_of(
    database: Database,
    order: ListedOrder,
    format: Format | None,
    layout: Layout | None,
    *,
    for_operator: bool,
) -> Document:
    """What is not chosen is as it was ordered. Raises ``NoList``, or ``BadInput`` for a clash."""
    request = _reshaped(order.request, format, layout)
    check_file(order, for_operator=for_operator)
    # A file that held a business which is now forgotten has no name, and is made again without it.
    if request == order.request and order.file_name and (stored := await read_file(database, order.id)):
        return evolve(stored, fit=order.receipt.fit if order.receipt else None)
    return await file_of(database, order.id, request, await _about(database, order))


def check_file(order: ListedOrder, *, for_operator: bool) -> None:
    """Raises ``NoList`` if ``document_of`` would."""
    _check(order, for_operator)
    if not order.leads:
        raise NoList(Lack.NO_LEADS, order)


def _check(order: ListedOrder, for_operator: bool) -> None:
    if order.finished_at is None:
        raise NoList(Lack.NOT_ENDED, order)
    if order.leads and order.expired:
        raise NoList(Lack.GONE, order)
    if order.leads and not (order.sent or for_operator):
        raise NoList(Lack.NOT_DELIVERED, order)


def _reshaped(request: Request, format: Format | None, layout: Layout | None) -> Request:
    is_csv = format in (None, Format.CSV)
    layout = layout or (request.layout if is_csv else Layout.PLAIN)
    if layout is not Layout.PLAIN and not is_csv:
        raise BadInput(f"The layout {layout} makes a CSV file. Ask for no other format.")
    if layout is not request.layout:
        request = in_layout(evolve(request, format=Format.XLSX), layout)
    return evolve(request, format=format or request.format)


async def _about(database: Database, order: ListedOrder) -> list[tuple[str, str | int]]:
    if (receipt := order.receipt) is None or order.finished_at is None:
        return []
    if receipt.data_age is not None:
        since = (datetime.now(UTC) - order.finished_at).total_seconds()
        receipt = evolve(receipt, data_age=receipt.data_age + since)
    zone = (await read_profile(database, order.client)).time_zone
    forgotten = receipt.leads - await count_leads(database, order.id)
    return sheet(order.request, receipt, ZoneInfo(zone or "UTC"), forgotten)

"""An order, and a dry run of one, as the API shows them. Only the operator sees what the provider charges."""

from datetime import datetime
from enum import StrEnum

from attrs import frozen

from nursery_tasks.chat.ordering_by_text import NamedArea, named_area, warnings_of
from nursery_tasks.chat.receipts import plain_summary
from nursery_tasks.chat.texts import Texts
from nursery_tasks.orders.order import Ending, Receipt
from nursery_tasks.orders.preview import Figures, Preview, figures_of
from nursery_tasks.orders.request import Request
from nursery_tasks.places.sources.cost import cost_json
from nursery_tasks.reports.orders import ListedOrder
from nursery_tasks.reports.receipt import receipt_json

_SAY = Texts("en")


class OrderStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


STATUSES = {
    "accepted": OrderStatus.QUEUED,
    "waiting": OrderStatus.QUEUED,
    "running": OrderStatus.RUNNING,
    "done": OrderStatus.DONE,
    "failed": OrderStatus.FAILED,
    "stopped": OrderStatus.CANCELLED,
}


@frozen
class OrderProgress:
    """`planned` is a guess at the searches in all. It grows where a place turns out to be crowded."""

    searches: int
    planned: int
    leads: int
    calls: int


@frozen(kw_only=True)
class OrderReceipt:
    """`verdicts` add up to `seen`. Only `complete` says that nothing suggests missing businesses."""

    summary: str
    leads: int
    seen: int
    verdicts: dict[str, int]
    ending: Ending
    complete: bool
    partial: bool
    crowded_spots: int
    unsure: bool
    share_covered: float | None
    towns_without_data: tuple[str, ...]
    calls: int
    cached_answers: int
    data_age_seconds: int | None
    source: str


@frozen(kw_only=True)
class Order:
    """`order` is what was understood. `receipt` comes at the end. `cost` is for an operator's key."""

    id: int
    status: OrderStatus
    order: str
    trades: tuple[str, ...]
    areas: list[str]
    warnings: list[str]
    client: str | None
    origin: str
    cancel_requested: bool
    progress: OrderProgress
    receipt: OrderReceipt | None
    cost: dict[str, str] | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


@frozen(kw_only=True)
class DryRun:
    """What would be searched. Nothing was ordered."""

    order: str
    trades: tuple[str, ...]
    areas: list[NamedArea]
    warnings: list[str]
    max_calls: int
    estimate: Figures


def order_record(order: ListedOrder, *, for_operator: bool) -> Order:
    request = order.request
    leads = order.leads_so_far if order.leads is None else order.leads
    return Order(
        id=order.id,
        status=STATUSES[order.state],
        order=_SAY.request(request, full=True),
        trades=request.trades,
        areas=[area.label for area in request.areas],
        warnings=warnings_of(request),
        client=order.client,
        origin=order.origin,
        cancel_requested=order.stop_requested,
        progress=OrderProgress(order.searches, max(order.planned, order.searches), leads, order.calls),
        receipt=_receipt(request, order.receipt) if order.receipt else None,
        cost=cost_json(order.cost) if for_operator else None,
        created_at=order.created_at,
        started_at=order.started_at,
        finished_at=order.finished_at,
    )


def dry_run_record(request: Request, preview: Preview, currency: str | None) -> DryRun:
    """With no *currency*, it has no cost."""
    return DryRun(
        order=_SAY.request(request, full=True),
        trades=request.trades,
        areas=list(map(named_area, request.areas)),
        warnings=warnings_of(request, preview.clipped),
        max_calls=preview.max_calls,
        estimate=figures_of(preview, currency),
    )


def _receipt(request: Request, receipt: Receipt) -> OrderReceipt:
    return OrderReceipt(
        summary=plain_summary(request, receipt),
        partial=receipt.partial,
        source=receipt.source,
        **receipt_json(receipt),
    )

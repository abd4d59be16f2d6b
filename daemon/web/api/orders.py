"""Placing orders, following them, and fetching their lists."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from attrs import evolve, frozen
from msgspec import Meta

from daemon.web.api.asking import Asking, asked_of, order_problems
from daemon.web.api.operation import Call, ForClient, Id, Operation, Page, Paging
from daemon.web.api.order_records import STATUSES, DryRun, Order, OrderStatus, dry_run_record, order_record
from daemon.web.api.problem import Problem, not_found
from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.chat.order_lists import Lack, NoList, document_of, leads_of
from nursery_tasks.chat.ordering_by_text import read_request
from nursery_tasks.database.idempotency import earlier_answer
from nursery_tasks.database.pool import Connection
from nursery_tasks.files.document import Document
from nursery_tasks.files.formats import Format, Layout
from nursery_tasks.ledger.lead import Lead
from nursery_tasks.orders.kept import place_kept_order
from nursery_tasks.orders.lifecycle import stop_order
from nursery_tasks.orders.order import kept_origin
from nursery_tasks.orders.preview import preview_order
from nursery_tasks.reports import orders
from nursery_tasks.reports.orders import ListedOrder, Selection


@frozen(kw_only=True)
class NewOrder(Asking):
    """Give `text`, or `trades` and `places`. The other fields override the text."""

    include_sent: Annotated[bool, Meta(description="Also the leads that were given before.")] = False
    fresh: Annotated[bool, Meta(description="Search again, whatever is stored.")] = False
    dry_run: Annotated[bool, Meta(description="Answer with the estimate, and order nothing.")] = False


@frozen
class OrderPath:
    id: Id


@frozen
class OrdersQuery(Paging):
    status: OrderStatus | None = None
    client: ForClient = None


@frozen
class FileQuery:
    format: Annotated[Format | None, Meta(description="By default, as it was ordered.")] = None
    layout: Layout | None = None


async def place_order(call: Call, body: NewOrder) -> Order | DryRun:
    """Order a list, or estimate one.

    An unclear order is refused with the code `unclear`, and the members `choices` and `unread`.
    """
    # A repeat is answered even if the order would be refused by now.
    if (order_id := await earlier_answer(call.database, call.attempt, int)) is not None:
        return _record(call, await _find(call, order_id))
    client, settings, by_operator = await call.client(body.client), call.settings, call.caller.is_operator
    asked = evolve(asked_of(call, body), include_sent=body.include_sent, fresh=body.fresh)

    async def place(connection: Connection) -> int:
        origin = kept_origin("api", f"key {call.caller.key_id}")
        return await place_kept_order(
            connection, client, request, origin, settings, by_operator=by_operator, max_calls=body.max_calls
        )

    with order_problems(call, client):
        request = await read_request(call.database, asked, client, settings)
        if body.dry_run:
            preview = await preview_order(call.database, request, client, settings, body.max_calls)
            return dry_run_record(request, preview, settings.currency if by_operator else None)
        return _record(call, await _find(call, await call.once(int, place)))


async def list_orders(call: Call, query: OrdersQuery) -> Page[Order]:
    """The orders, latest first, wherever they were placed."""
    states = [state for state, status in STATUSES.items() if status is query.status]
    selection = Selection(client=await call.client(query.client), states=states or None, below_id=query.after)
    found = await orders.list_orders(call.database, selection, query.wanted)
    return query.page({order.id: _record(call, order) for order in found})


async def get_order(call: Call, path: OrderPath) -> Order:
    """An order's status, progress and receipt."""
    return _record(call, await _find(call, path.id))


async def cancel_order(call: Call, path: OrderPath) -> Order:
    """Cancel an order.

    A queued one ends at once. A running one ends shortly, with the leads that it has found.
    """
    await _find(call, path.id)
    was_open = await call.database.transaction(stop_order, path.id, notifiers())
    order = _record(call, await _find(call, path.id))
    if not was_open and order.status is not OrderStatus.CANCELLED:
        raise Problem(409, "ended", f"Order {order.id} has ended already: its status is {order.status}.")
    return order


async def list_order_leads(call: Call, path: OrderPath, query: Paging) -> Page[Lead]:
    """The leads of an order that has ended, as they stand in its file."""
    order, for_operator = await _find(call, path.id), call.caller.is_operator
    with _list_problems():
        return query.page(
            await leads_of(call.database, order, query.after or 0, query.wanted, for_operator=for_operator)
        )


async def get_order_file(call: Call, path: OrderPath, query: FileQuery) -> Document:
    """The file of an order that has ended, in any format."""
    order, for_operator = await _find(call, path.id), call.caller.is_operator
    with _list_problems():
        return await document_of(call.database, order, query.format, query.layout, for_operator=for_operator)


async def _find(call: Call, order_id: int) -> ListedOrder:
    found = await orders.list_orders(call.database, Selection(id=order_id, client=call.caller.client), 1)
    if not found:
        raise not_found(f"order {order_id}")
    return found[0]


def _record(call: Call, order: ListedOrder) -> Order:
    return order_record(order, for_operator=call.caller.is_operator)


@contextmanager
def _list_problems() -> Iterator[None]:
    try:
        yield
    except NoList as none:
        raise Problem(410 if none.lack is Lack.GONE else 409, none.lack.value, str(none)) from None


_NO_LIST = {409: "The order has not ended, or has no list to give.", 410: "Its list is over 30 days old."}

OPERATIONS = [
    Operation(
        "POST",
        "/orders",
        place_order,
        status={Order: 202, DryRun: 200},
        idempotent=True,
        problems={
            402: "The prepaid leads are used up.",
            429: "Too many requests, the day's orders are used, or the queue is full. Heed Retry-After.",
        },
    ),
    Operation("GET", "/orders", list_orders),
    Operation("GET", "/orders/{id}", get_order),
    Operation("POST", "/orders/{id}/cancel", cancel_order, problems={409: "It has ended already."}),
    Operation("GET", "/orders/{id}/leads", list_order_leads, problems=_NO_LIST),
    Operation("GET", "/orders/{id}/file", get_order_file, problems=_NO_LIST),
]

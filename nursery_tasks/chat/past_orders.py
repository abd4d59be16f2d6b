"""ORDERS: a client's latest orders, and any of their files again."""

from zoneinfo import ZoneInfo

from attrs import evolve

from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.accounts import Account
from nursery_tasks.database.pool import Connection
from nursery_tasks.orders.order import Origin
from nursery_tasks.reports.orders import ListedOrder, list_orders, visible_to
from nursery_tasks.runtime.text import one_line
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority

_SHOWN = 10


async def listing(connection: Connection, account: Account, zone: str, say: Texts) -> str:
    if not (orders := await list_orders(connection, visible_to(account), _SHOWN)):
        return say("orders_none")
    text = say("orders_list", orders="\n".join(_line(order, zone, say) for order in orders))
    kept = [order.id for order in orders if order.sent and order.file_name]
    return f"{text}\n{say('orders_hint', number=kept[0])}" if kept else text


async def send_again(
    connection: Connection, account: Account, order_id: int, origin: Origin, zone: str
) -> str | None:
    """Return a reply if there is no file to send. Another client's order is answered like one that is not."""
    say = Texts(origin.language)
    if not (found := await list_orders(connection, evolve(visible_to(account), id=order_id), 1)):
        return say("order_unknown", number=order_id)
    order = found[0]
    if order.on_its_way and not order.sent:
        return say("status_sending")
    # The leads of a file that never went are not paid for, and may have gone in another since.
    if not (order.sent and order.file_name):
        return say("order_no_file", number=order_id)
    address, caption = (origin.instance, origin.chat), _line(order, zone, say)
    await enqueue(connection, *address, caption, Priority.OUTGOING, file_id=order.file_id, mergeable=True)
    return None


def _line(order: ListedOrder, zone: str, say: Texts) -> str:
    if order.finished_at is None:
        outcome = [say("order_open")]
    else:
        outcome = [say("order_leads", count=order.leads or 0)]
        outcome += [say("order_partial")] * order.partial
        outcome += [say("order_unsent")] * bool(order.leads and not (order.sent or order.on_its_way))
    return say(
        "order_line",
        number=order.id,
        day=order.created_at.astimezone(ZoneInfo(zone)).date(),
        request=one_line(say.request(order.request), 200),
        outcome=say("comma").join(outcome),
    )

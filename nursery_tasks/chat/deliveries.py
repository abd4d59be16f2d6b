"""Settles the chat orders whose file has gone, or never will."""

import trio

from nursery_tasks.chat import handover
from nursery_tasks.chat.low_balances import warn_of_low_balances
from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.chat.texts import Texts
from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger import book
from nursery_tasks.orders.lifecycle import cancel_order, mark_delivered, refund
from nursery_tasks.orders.request import request_of
from nursery_tasks.send_pump.outbox import FILE_LIFE_SECONDS, enqueue
from nursery_tasks.send_pump.pacing import Priority

SQL = load_statements(__file__)

_SETTLE_SECONDS = 5


async def keep_settling(database: Database) -> None:
    while True:
        await patiently(database.transaction, settle_deliveries)
        await patiently(database.transaction, warn_of_low_balances)
        await trio.sleep(_SETTLE_SECONDS)


async def settle_deliveries(connection: Connection) -> None:
    await connection.execute(SQL["give_up_on_receipts"], FILE_LIFE_SECONDS)
    await mark_delivered(connection, await connection.fetchval(SQL["sent"]))
    await mark_delivered(connection, await connection.fetchval(SQL["refused_since"]), delivered=False)
    for order in await connection.fetch(SQL["undelivered"]):
        await refund(connection, [order["id"]])
        # No apology to somebody cut off, nor from a restricted account: it would be refused too.
        if not order["silent"]:
            say = Texts(order["language"])
            text = say("undelivered", request=say.request(request_of(order["request"])))
            await enqueue(connection, order["instance"], order["chat"], text, Priority.OUTGOING)
    await book.settle(connection)


async def cut_off(connection: Connection, account_id: int) -> None:
    """Let no more files go to somebody who has lost access. The caller holds the account's row."""
    # The lock comes first: an order that is ending has then either queued its file, or never will.
    open_orders = await connection.fetch(SQL["lock_open_orders"], account_id)
    await handover.end(connection, account_id, silently=True)
    await connection.execute(SQL["recall"], account_id)
    await refund(connection, await connection.fetchval(SQL["recalled_orders"], account_id))
    for order in open_orders:
        await cancel_order(connection, order["id"], notifiers())

"""Settles the chat orders whose file has gone, or never will."""

import trio

from nursery_tasks.chat.texts import Texts
from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.lifecycle import mark_delivered, refund
from nursery_tasks.orders.request import request_of
from nursery_tasks.send_pump.outbox import FILE_LIFE_SECONDS, enqueue
from nursery_tasks.send_pump.pacing import Priority

SQL = load_statements(__file__)

_SETTLE_SECONDS = 5


async def keep_settling(database: Database) -> None:
    while True:
        await patiently(database.transaction, settle_deliveries)
        await trio.sleep(_SETTLE_SECONDS)


async def settle_deliveries(connection: Connection) -> None:
    await connection.execute(SQL["give_up_on_receipts"], FILE_LIFE_SECONDS)
    await mark_delivered(connection, await connection.fetchval(SQL["sent"]))
    await mark_delivered(connection, await connection.fetchval(SQL["refused_since"]), delivered=False)
    for order in await connection.fetch(SQL["undelivered"]):
        await refund(connection, [order["id"]])
        if not order["restricted"]:  # An apology would be refused too, and would count against the account.
            say = Texts(order["language"])
            text = say("undelivered", request=say.request(request_of(order["request"])))
            await enqueue(connection, order["instance"], order["chat"], text, Priority.OUTGOING)

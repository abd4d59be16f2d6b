"""Settles orders whose file has gone or never will, and prunes our own history. Never the agency's tables."""

import cattrs
import trio

from nursery_tasks.chat.texts import Texts
from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.request import Request
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority

SQL = load_statements(__file__)

_SETTLE_SECONDS = 5
_PRUNE_SECONDS = 3600
_BATCH = 5000


async def keep_house(database: Database) -> None:
    prune_at = trio.current_time() + _SETTLE_SECONDS
    while True:
        await patiently(database.transaction, settle_deliveries)
        if trio.current_time() >= prune_at:
            await prune(database)
            prune_at = trio.current_time() + _PRUNE_SECONDS
        await trio.sleep(_SETTLE_SECONDS)


async def keep_pruning(database: Database) -> None:
    """For a daemon with no chat side: orders from the shell leave history too."""
    await trio.sleep(_SETTLE_SECONDS)
    while True:
        await prune(database)
        await trio.sleep(_PRUNE_SECONDS)


async def settle_deliveries(connection: Connection) -> None:
    await connection.execute(SQL["note_deliveries"])
    await connection.execute(SQL["retract_deliveries"])
    for order in await connection.fetch(SQL["refund_undelivered"]):
        if order["restricted"]:
            continue  # An apology would be refused too, and would count against the account.
        say = Texts(order["language"])
        text = say("undelivered", request=say.request(cattrs.structure(order["request"], Request)))
        await enqueue(connection, order["instance"], order["chat"], text, Priority.OUTGOING)


async def prune(database: Database) -> None:
    for name, statement in SQL.items():
        while (
            name.startswith("prune_") and await patiently(database.execute, statement, _BATCH) != "DELETE 0"
        ):
            pass

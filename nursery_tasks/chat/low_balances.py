"""Tells a client's people that its balance has fallen low."""

from nursery_tasks.chat.texts import Texts
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority

SQL = load_statements(__file__)

_MOST_PEOPLE = 10


async def warn_of_low_balances(connection: Connection) -> None:
    """Needs a transaction."""
    for person in await connection.fetch(SQL["take"], _MOST_PEOPLE):
        say, left = Texts(person["language"]), person["leads"]
        text = say("balance_low", count=left) if left > 0 else say("no_credit")
        await enqueue(connection, person["instance"], person["chat"], text, Priority.OUTGOING)

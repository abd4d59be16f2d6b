"""How much of an order its client's balance covers. A lead that is in the client's book already is free."""

import math

from nursery_tasks.clients.credit import lock_book, read_balance
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger import book
from nursery_tasks.orders.order import Order

SQL = load_statements(__file__)


async def settled_balance(connection: Connection, client_tag: str | None) -> int | None:
    """Once the files that did not arrive are refunded. Needs a transaction."""
    if await read_balance(connection, client_tag) is None:
        return None
    await book.settle(connection, client_tag)
    return await read_balance(connection, client_tag)


async def room_left(connection: Connection, order: Order, leads: int) -> float:
    """How many the balance covers beyond the *leads* found so far."""
    if (balance := await read_balance(connection, order.client_tag)) is None:
        return math.inf
    return balance - leads + (len(await book.leads_in_book(connection, order.id)) if leads >= balance else 0)


async def set_aside_uncovered(connection: Connection, order: Order) -> bool:
    """Keep for MORE the leads that the balance does not cover. Return whether there were any."""
    if (balance := await read_balance(connection, order.client_tag)) is None:
        return False
    free = await book.leads_in_book(connection, order.id)
    return bool(await connection.fetchval(SQL["set_aside"], order.id, free, max(balance, 0)))


async def has_overdrawn(connection: Connection, order: Order) -> bool:
    """Of an order that has just entered its client's book."""
    return bool(await connection.fetchval(SQL["has_overdrawn"], order.id))


async def price_of_sending(connection: Connection, order_id: int) -> tuple[str | None, int, int]:
    """Who pays for sending an ended order's file, how many prepaid leads it takes, and their balance.

    Needs a transaction, until whose end these stay true.
    """
    if (client := await connection.fetchval(SQL["prepaid_client"], order_id)) is None:
        return None, 0, 0
    await lock_book(connection, client)
    balance = await settled_balance(connection, client) or 0
    if (leads := await connection.fetchval(SQL["unbooked_leads"], order_id)) is None:
        return client, 0, balance
    return client, leads - len(await book.leads_in_book(connection, order_id)), balance

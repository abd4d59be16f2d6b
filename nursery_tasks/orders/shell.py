"""The record of an order that a command runs by itself, outside the queue."""

import cattrs

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders import records
from nursery_tasks.orders.order import Order, Receipt
from nursery_tasks.orders.request import Request

SQL = load_statements(__file__)


async def last_order(connection: Connection, client_tag: str | None) -> tuple[int, Request] | None:
    row = await connection.fetchrow(SQL["last"], _alias(client_tag))
    return (row["id"], cattrs.structure(row["request"], Request)) if row else None


async def begin(connection: Connection, request: Request, client_tag: str | None, after: int | None) -> Order:
    """A transaction. With *after*, it goes on from that order, and takes over from it if it still runs.

    Raises ``Superseded`` if that is no longer the last order.
    """
    await connection.execute("SELECT pg_advisory_xact_lock(hashtext($1))", _alias(client_tag))
    if after is not None and after != await connection.fetchval(SQL["last"], _alias(client_tag)):
        raise records.Superseded
    (row,) = await connection.fetch(SQL["begin"], _alias(client_tag), client_tag, cattrs.unstructure(request))
    if after is not None:
        await connection.execute(SQL["supersede"], after)
        await connection.execute(records.SQL["carry_over"], row["id"], after, request.count)
    return cattrs.structure(dict(row), Order)


async def finish(connection: Connection, order: Order, receipt: Receipt, summary: str) -> None:
    """A transaction, for once the file is in place."""
    await records.close(connection, order, receipt, summary)
    if receipt.leads:
        await connection.execute(SQL["delivered"], order.id)


def _alias(client_tag: str | None) -> str:
    return f"shell:{client_tag or ''}"

"""Placing an order that nobody watches, for a client or as the operator, and going on from one."""

from attrs import evolve

from config.settings import Settings
from nursery_tasks.clients.accounts import client_account, lock_account, shell_account
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.lifecycle import place_order
from nursery_tasks.orders.order import KEPT_KINDS, Origin
from nursery_tasks.orders.refusals import OrderRefused, Refusal
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.status import read_order, series_of
from nursery_tasks.runtime.bad_input import BadInput

SQL = load_statements(__file__)


async def place_kept_order(
    connection: Connection,
    client_tag: str | None,
    request: Request,
    origin: Origin,
    settings: Settings,
    *,
    by_operator: bool,
    max_calls: int | None = None,
) -> int:
    """Needs a transaction. Raises ``OrderRefused`` or ``BadInput``. The operator has no quota."""
    if by_operator or client_tag is None:
        account = await shell_account(connection, client_tag)
    elif (account := await client_account(connection, client_tag)).blocked:
        raise OrderRefused(Refusal.ARCHIVED)
    # Under a tag that was renamed meanwhile, the order would have no territory and no balance.
    if client_tag is not None and await known_tag(connection, client_tag) != client_tag:
        raise OrderRefused(Refusal.NO_TERRITORY)
    return await place_order(connection, account, request, origin, settings, max_calls=max_calls)


async def why_no_more(connection: Connection, order_id: int) -> str | None:
    """None if ``place_more`` can go on from it."""
    order, (row,) = await read_order(connection, order_id), await connection.fetch(SQL["standing"], order_id)
    if (last := (await series_of(connection, order_id))[-1]) != order_id:
        return f"Order {last} has gone on from order {order_id} already."
    if order.open:
        return f"Order {order_id} has not ended yet."
    if row["expired"]:
        return f"Order {order_id} ended over 30 days ago, so its searches are gone. Order it again."
    if not order.has_more:
        return f"Order {order_id} has nothing more to find."
    # Its own MORE would find its pages gone, and pay for them again.
    if row["origin"] not in KEPT_KINDS:
        return "It goes on where it was placed: by MORE in its chat, or by leadline order --more."
    return None


async def place_more(
    connection: Connection, order_id: int, origin: Origin, settings: Settings, max_calls: int | None = None
) -> int:
    """As the operator, from a kept order. Needs a transaction. Raises ``OrderRefused`` or ``BadInput``."""
    if problem := await why_no_more(connection, order_id):
        raise BadInput(problem)
    order, (row,) = await read_order(connection, order_id), await connection.fetch(SQL["standing"], order_id)
    # The same account, whose ledger withholds what the series has given.
    if (account := await lock_account(connection, row["account_id"], settings)) is None:
        raise OrderRefused(Refusal.ARCHIVED)
    account = evolve(account, client_tag=row["client_tag"], admin=True, daily_limit=None)
    return await place_order(connection, account, order.request, origin, settings, order_id, max_calls)

"""Placing an order that nobody watches, for a client or as the operator."""

from config.settings import Settings
from nursery_tasks.clients.accounts import client_account, shell_account
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.pool import Connection
from nursery_tasks.orders.lifecycle import place_order
from nursery_tasks.orders.order import Origin
from nursery_tasks.orders.refusals import OrderRefused, Refusal
from nursery_tasks.orders.request import Request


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

"""Who acts for whom, and erasing what is stored about one of them."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime

from attrs import frozen

from nursery_tasks.clients import accounts
from nursery_tasks.clients.registry import known_tag_if_given
from nursery_tasks.database.listener import notify
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)


@frozen
class Person:
    account: int
    name: str
    client: str | None
    phone: str | None
    access: str  # invited, uninvited, revoked or blocked
    orders: int
    seen_at: datetime


@frozen
class Erased:
    accounts: int
    messages: int
    lists: int
    orders_kept: int


async def list_people(connection: Connection, typed_tag: str | None) -> list[Person]:
    tag = await known_tag_if_given(connection, typed_tag)
    return [Person(**row) for row in await connection.fetch(SQL["list"], tag)]


async def lock_accounts(connection: Connection, aliases: Sequence[str]) -> list[int]:
    return [row["id"] for row in await connection.fetch(SQL["lock"], aliases)]


async def erase(
    connection: Connection, account_ids: Sequence[int], aliases: Collection[str], admins: Collection[str]
) -> Erased:
    """Their orders, which must be settled, pass to a nameless account, so that nothing billed changes."""
    ((messages, lists),) = await connection.fetch(
        SQL["erase_messages"], list(aliases), mention_of(account_ids, aliases), list(admins)
    )
    orders = 0
    for account_id in account_ids:
        if kept := len(await connection.fetch(SQL["erase_from_orders"], account_id)):
            nameless = await connection.fetchval(accounts.SQL["create"])
            await connection.execute(accounts.SQL["absorb"], nameless, account_id)
        await connection.execute(accounts.SQL["delete"], account_id)
        orders += kept
    await notify(connection, "sessions")
    return Erased(len(account_ids), messages, lists, orders)


def mention_of(account_ids: Sequence[int], aliases: Collection[str]) -> str:
    """A regular expression for the person's account numbers and ids, and their phone however it is spaced."""
    phones = (alias.removesuffix("@c.us") for alias in aliases if alias.endswith("@c.us"))
    spaced = (r"(?:00|011)?" + r"(?:\(0\)|[^0-9A-Za-z,\n]){0,3}".join(digits) for digits in phones)
    others = (re.escape(alias) for alias in aliases if not alias.endswith("@c.us"))
    return rf"(?<![0-9])(?:{'|'.join([*spaced, *others, *(f'#{id}' for id in account_ids)])})(?![0-9])"

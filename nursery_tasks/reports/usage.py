"""Leads, provider calls and money per client, for invoicing."""

import cattrs
from attrs import fields, frozen

from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.sources.cost import DOLLARS, Cost, total
from nursery_tasks.reports.period import Period

SQL = load_statements(__file__)


@frozen
class Usage:
    client: str | None
    account: int | None  # only for orders that have no client
    name: str | None  # the account's
    queries: int
    bulk_leads: int
    bulk_calls: int
    orders: int
    order_leads: int
    order_calls: int
    billable_leads: int  # new to the client's book, less those refunded
    prepaid_leads: int  # of those, the ones taken from its balance
    unpriced_leads: int  # and the ones given while it had no price
    cost: Cost
    due: Cost

    @property
    def margin(self) -> Cost | None:
        """None if no lead had a price, or if part of the cost is in a currency in which nothing is due."""
        paid = {currency: amount.copy_negate() for currency, amount in self.cost.items() if amount}
        return total(self.due, paid) if self.due and paid.keys() <= self.due.keys() else None

    @property
    def leads(self) -> int:
        return self.bulk_leads + self.order_leads

    @property
    def calls(self) -> int:
        return self.bulk_calls + self.order_calls


def total_of(rows: list[Usage]) -> Usage:
    counts = {
        one.name: sum(getattr(row, one.name) for row in rows) for one in fields(Usage) if one.type is int
    }
    cost, due = total(*(row.cost for row in rows)), total(*(row.due for row in rows))
    return Usage(None, None, None, cost=cost, due=due, **counts)


async def invoiced_tag(connection: Connection, typed: str) -> str:
    """A client that has been removed can still be invoiced."""
    return typed if await connection.fetchval(SQL["has_usage"], typed) else await known_tag(connection, typed)


async def read_usage(
    connection: Connection, period: Period, client: str | None, currency: str = DOLLARS
) -> list[Usage]:
    """Of every client when *client* is None. *currency* is that of a price which has none."""
    if client is not None:
        client = await invoiced_tag(connection, client)
    return [
        cattrs.structure(dict(row), Usage)
        for row in await connection.fetch(SQL["usage"], *period.bounds, client, currency)
    ]

"""Leads and provider calls per client, for invoicing."""

import cattrs
from attrs import frozen

from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.sources.cost import Cost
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
    cost: Cost

    @property
    def leads(self) -> int:
        return self.bulk_leads + self.order_leads

    @property
    def calls(self) -> int:
        return self.bulk_calls + self.order_calls


async def read_usage(connection: Connection, period: Period, client: str | None) -> list[Usage]:
    """Of every client when *client* is None. One that has been removed can still be invoiced."""
    if client is not None and not await connection.fetchval(SQL["has_usage"], client):
        client = await known_tag(connection, client)
    return [
        cattrs.structure(dict(row), Usage)
        for row in await connection.fetch(SQL["usage"], *period.bounds, client)
    ]

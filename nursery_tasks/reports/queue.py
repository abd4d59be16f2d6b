"""The orders that run or wait, oldest first."""

from datetime import datetime

from attrs import frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.orders.request import Request, request_of

_OPEN = """
SELECT orders.id, state, request, account_id, name, client_tag, searches, planned,
       coalesce(leads_so_far, 0) AS leads, orders.created_at, count(*) OVER () AS total
FROM leadline.orders JOIN leadline.accounts ON accounts.id = account_id
WHERE finished_at IS NULL ORDER BY orders.id LIMIT $1
"""


@frozen
class OpenOrder:
    id: int
    state: str
    request: Request
    account_id: int
    name: str  # the account's
    client_tag: str | None
    searches: int
    planned: int
    leads: int
    created_at: datetime


@frozen
class Queue:
    first: list[OpenOrder]
    total: int


async def read_queue(connection: Connection, at_most: int) -> Queue:
    rows = await connection.fetch(_OPEN, at_most)
    first = [OpenOrder(row["id"], row["state"], request_of(row["request"]), *row[3:-1]) for row in rows]
    return Queue(first, rows[0]["total"] if rows else 0)

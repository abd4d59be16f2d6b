"""The chains that no single listing gives away: one website, with several branches among those seen."""

import re

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.order import Order
from nursery_tasks.orders.search import pages
from nursery_tasks.places.domains import is_platform, is_shared_host

SQL = load_statements(__file__)

CHAIN_BRANCHES = 3
_PUBLIC_BODY = re.compile(r"\.(?:edu|gov|(?:edu|ac|gov|gob|gouv|nhs)\.[a-z]{2})\Z")


async def drop_chains(connection: Connection, order: Order) -> None:
    """A transaction. Spare leads move up in their place."""
    hosts = [row["host"] for row in await connection.fetch(SQL["hosts"], order.id, CHAIN_BRANCHES)]
    own = [
        host for host in hosts if not (is_platform(host) or is_shared_host(host) or _PUBLIC_BODY.search(host))
    ]
    dropped = await connection.fetchval(SQL["drop"], order.id, own)
    await connection.execute(pages.SQL["promote_spares"], order.id, dropped)

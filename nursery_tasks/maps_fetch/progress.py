"""How far each client's bulk work is. It reads no finished query, of which there may be years."""

from attrs import frozen

from nursery_tasks.database.pool import Database
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)

RECENT_DAYS = 7
_MAX_CLIENTS = 100


@frozen
class Progress:
    client: str | None
    waiting: int
    running: int
    failed: int
    done: int  # this and the leads: within ``RECENT_DAYS``
    leads: int
    archived: bool
    out_of_credit: bool


@frozen
class AllProgress:
    total: Progress
    clients: list[Progress]  # those with most to do first
    more_clients: int


async def read_progress(database: Database, client_tag: str | None) -> AllProgress:
    rows = await database.fetch_planned(SQL["progress"], client_tag, RECENT_DAYS, _MAX_CLIENTS + 1)
    total, *clients = (Progress(*tuple(row)[1:]) for row in rows)
    return AllProgress(total, clients, rows[0]["clients"] - len(clients))

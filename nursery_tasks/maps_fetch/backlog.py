"""The bulk queue as an operator sees and steers it."""

from typing import Literal

from attrs import frozen

from nursery_tasks.clients import registry
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.bad_input import BadInput

SQL = load_statements(__file__)
_STATES, _LIST = (SQL[name].format(state=SQL["state"]) for name in ("states", "list"))


QueryState = Literal["queued", "running", "retrying", "completed", "failed", "cancelled", "other"]


@frozen
class OpenCounts:
    queued: int
    processing: int
    retrying: int


@frozen
class Counts:
    queued: int = 0
    running: int = 0
    retrying: int = 0
    completed: int = 0
    failed: int = 0
    cancelled: int = 0
    other: int = 0  # under a status of the agency's own
    leads_kept: int = 0

    @property
    def open(self) -> int:
        return self.queued + self.running + self.retrying

    @property
    def finished(self) -> int:
        return self.completed + self.failed + self.cancelled


@frozen
class BulkQuery:
    id: int
    client: str | None
    query: str | None
    region: str | None
    state: QueryState
    attempts: int | None
    leads_kept: int | None
    reason: str | None  # why it failed, or the provider's last word


async def open_counts(connection: Connection, most_waiting: int | None = None) -> OpenCounts:
    (row,) = await connection.fetch(SQL["open_counts"], most_waiting)
    return OpenCounts(**row)


async def retry(
    connection: Connection,
    client_tag: str | None,
    ids: list[int] | None = None,
    *,
    cancelled_too: bool = False,
) -> int:
    return int((await connection.execute(SQL["retry"], client_tag, ids, cancelled_too)).split()[-1])


async def cancel(connection: Connection, client_tag: str | None, ids: list[int] | None = None) -> int:
    """Running queries are left to finish, since they are paid for."""
    return int((await connection.execute(SQL["cancel"], client_tag, ids)).split()[-1])


async def counts(connection: Connection, client_tag: str | None, ids: list[int] | None = None) -> Counts:
    """Reads the whole table, unlike ``open_counts``."""
    rows = await connection.fetch(_STATES, client_tag, ids)
    return Counts(
        **{row["state"]: row["queries"] for row in rows}, leads_kept=sum(row["kept"] for row in rows)
    )


async def chosen(connection: Connection, client_tag: str | None, ids: list[int] | None) -> Counts:
    """Count the queries that a change is aimed at. A mistyped id stops it."""
    if ids and (missing := await connection.fetch(SQL["missing_ids"], client_tag, ids)):
        whose = f" of client {client_tag!r}" if client_tag else ""
        raise BadInput(*(f"There is no query {id}{whose}." for (id,) in missing))
    return await counts(connection, client_tag, ids or None)


async def list_queries(
    database: Database, client_tag: str | None, state: QueryState | None, after: int, limit: int
) -> list[BulkQuery]:
    return [BulkQuery(*row) for row in await database.fetch_planned(_LIST, client_tag, state, after, limit)]


async def dropped(connection: Connection, client_tag: str | None) -> dict[str, int]:
    return {row["reason"]: row["total"] for row in await connection.fetch(SQL["dropped"], client_tag)}


async def failed(connection: Connection, client_tag: str | None, limit: int) -> list[dict[str, object]]:
    return [dict(row) for row in await connection.fetch(SQL["failed"], client_tag, limit)]


async def tag_to_filter_by(connection: Connection, typed: str | None) -> str | None:
    """A tag that only queries carry counts too: they are the ones that fail for want of a client."""
    if typed is None or await connection.fetchval(SQL["has_queries"], typed):
        return typed
    return await registry.known_tag(connection, typed)

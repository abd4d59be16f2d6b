"""The bulk queue as an operator sees and steers it."""

from attrs import frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)


@frozen
class OpenCounts:
    queued: int
    processing: int
    retrying: int


async def open_counts(connection: Connection) -> OpenCounts:
    (row,) = await connection.fetch(SQL["open_counts"])
    return OpenCounts(**row)


async def retry(
    connection: Connection,
    client_tag: str | None,
    ids: list[int] | None = None,
    *,
    cancelled_too: bool = False,
) -> int:
    return int((await connection.execute(SQL["retry"], client_tag, ids, cancelled_too)).split()[-1])

"""A file of queries that is read and shown first, and queued on a later word."""

from collections import Counter

import msgspec
import trio
from attrs import frozen

from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.maps_fetch import adding_queries
from nursery_tasks.maps_fetch.query_entries import NewQuery, read_queries, read_queries_file
from nursery_tasks.runtime.bad_input import BadInput, Notes
from nursery_tasks.runtime.text import one_line

SQL = load_statements(__file__)

MAX_KEPT = 10
_EXAMPLES = 20
_CLIENTS_SHOWN = 50
GONE = "This file is queued already, or was discarded. Look at the queue before you upload it again."


@frozen
class Choices:
    """The options of ``leadline queries import``."""

    client: str | None = None
    region: str | None = None
    again: bool = False
    sheet: str | None = None
    encoding: str | None = None


@frozen
class Example:
    client: str
    query: str
    region: str | None
    latitude: float | None
    longitude: float | None


@frozen
class Reading:
    name: str
    choices: Choices
    rows: int
    new: int
    skipped: int
    notes: list[str]
    by_client: list[tuple[str, int]]  # of the new ones; only the largest
    examples: list[Example]  # the first new ones


@frozen
class Upload:
    id: int
    reading: Reading


async def keep(database: Database, name: str, content: bytes, choices: Choices) -> int:
    """Queues nothing. Returns an id, under which this reading never changes. Raises ``BadInput``."""
    notes = Notes()
    rows, file_notes, queries = await trio.to_thread.run_sync(_read, content, choices, notes)

    async def try_out(connection: Connection) -> int:
        await connection.execute("SAVEPOINT before")
        ids = await adding_queries.add(connection, queries, choices.again, notes)
        added = await connection.fetch(SQL["added"], ids)
        await connection.execute("ROLLBACK TO before")
        reading = Reading(
            one_line(name, 200),
            choices,
            rows,
            len(ids),
            len(queries) - len(ids),
            file_notes + notes.lines(),
            Counter(row["client"] for row in added).most_common(_CLIENTS_SHOWN),
            [Example(**row) for row in added[:_EXAMPLES]],
        )
        return int(await connection.fetchval(SQL["keep"], content, msgspec.to_builtins(reading), MAX_KEPT))

    return await database.transaction(try_out)


async def read_again(database: Database, id: int, choices: Choices) -> int:
    upload, content = await _with_content(database, id)
    new_id = await keep(database, upload.reading.name, content, choices)
    await discard(database, id)
    return new_id


async def waiting(connection: Connection, id: int | None = None) -> list[Upload]:
    return [msgspec.convert(dict(row), Upload) for row in await connection.fetch(SQL["waiting"], id)]


async def discard(connection: Connection, id: int) -> bool:
    return bool(await connection.fetchval(SQL["discard"], id))


async def queue(database: Database, id: int) -> int:
    """Once only, and never more queries than the reading showed. Returns how many. Raises ``BadInput``."""
    upload, content = await _with_content(database, id)
    shown = upload.reading
    *_, queries = await trio.to_thread.run_sync(_read, content, shown.choices, Notes())

    async def add(connection: Connection) -> int:
        if not await discard(connection, id):
            raise BadInput(GONE)
        count = len(await adding_queries.add(connection, queries, shown.choices.again, Notes()))
        if count > shown.new:
            raise BadInput(
                f"The queue has changed: this file would now add {count:,} queries, not {shown.new:,}. "
                "Nothing was queued. Read it again to see the new cost."
            )
        return count

    return await database.transaction(add)


async def _with_content(connection: Connection, id: int) -> tuple[Upload, bytes]:
    found, content = await waiting(connection, id), await connection.fetchval(SQL["content"], id)
    if not found or content is None:
        raise BadInput(GONE)
    return found[0], content


def _read(content: bytes, choices: Choices, notes: Notes) -> tuple[int, list[str], list[NewQuery]]:
    table = read_queries_file(content, choices.client, choices.sheet, choices.encoding)
    return len(table.rows), table.notes, read_queries(table.rows, choices.client, choices.region, notes)

"""A client's book as leads: all of it, or what is new since it was last written out."""

from collections.abc import Iterator
from datetime import datetime
from typing import IO

import orjson
from attrs import frozen

from nursery_tasks.clients.profiles import Profile, read_profile
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger import book
from nursery_tasks.ledger.lead import book_place
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.registry import credit_of

SQL = load_statements(__file__)


@frozen
class Mark:
    """Where a book stood. Rows that enter later have higher ids."""

    client: str
    up_to: int
    awaited_orders: list[int]  # their files were still on their way, so their leads are left for next time


@frozen
class BookExport:
    mark: Mark
    profile: Profile
    only_new: bool
    leads: int
    on_their_way: int
    sources: set[str | None]

    def about(self, now: datetime) -> list[tuple[str, str | int]]:
        return [
            ("Client", self.mark.client),
            ("List", "New since the last list" if self.only_new else "Every lead so far"),
            ("Made", f"{now:%Y-%m-%d %H:%M %Z}"),
            ("Source", credit_of(self.sources)),
            ("Leads", self.leads),
        ]


async def copy_book(database: Database, typed_client: str, only_new: bool, scratch: IO[bytes]) -> BookExport:
    """Fill *scratch* for `leads_in`. Call `mark_written` once the file is safe."""
    mark = await database.transaction(_take_mark, typed_client)
    return await database.transaction(_copy, mark, only_new, scratch)


async def mark_written(connection: Connection, mark: Mark) -> None:
    await connection.execute(SQL["mark"], mark.client, mark.up_to, mark.awaited_orders)


def leads_in(scratch: IO[bytes], default_country: str) -> Iterator[Place]:
    scratch.seek(0)
    for line in scratch:
        yield book_place(orjson.loads(line), default_country)


async def _take_mark(connection: Connection, client: str) -> Mark:
    if not await connection.fetchval(SQL["has_book"], client):
        client = await known_tag(connection, client)
    # Waits for the rows that have an id but are not committed yet.
    await connection.execute(book.SQL["lock_book"], client)
    await book.settle(connection, client)
    ((up_to, awaited_orders),) = await connection.fetch(SQL["standing"], client)
    return Mark(client, up_to, awaited_orders)


async def _copy(connection: Connection, mark: Mark, only_new: bool, scratch: IO[bytes]) -> BookExport:
    scratch.seek(0)
    scratch.truncate()
    leads, sources = 0, set[str | None]()
    last = await connection.fetchrow(SQL["last_mark"], mark.client) if only_new else None
    await connection.execute(
        SQL["open_leads"], mark.client, mark.up_to, mark.awaited_orders, *(last or (0, []))
    )
    while rows := await connection.fetch(SQL["next_leads"]):
        scratch.writelines(f"{row[0]}\n".encode() for row in rows)
        leads += len(rows)
        sources.update(row[1] for row in rows)
    awaited = await connection.fetchval(SQL["count_of_orders"], mark.awaited_orders)
    return BookExport(mark, await read_profile(connection, mark.client), only_new, leads, awaited, sources)

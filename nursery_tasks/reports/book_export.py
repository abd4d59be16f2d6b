"""A client's book as leads: all of it, or what is new since it was last written out."""

import io
import tempfile
from collections.abc import Iterator
from datetime import datetime
from typing import IO

import trio
from attrs import frozen

from config.settings import Settings
from nursery_tasks.clients.credit import lock_book
from nursery_tasks.clients.profiles import Profile, read_profile
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.files.document import Document
from nursery_tasks.files.formats import Format, Layout
from nursery_tasks.files.importer_files import importer_document
from nursery_tasks.files.spreadsheet import MEDIA_TYPES, write_leads
from nursery_tasks.ledger import book
from nursery_tasks.ledger.lead import book_place, count_book
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.registry import credit_of
from nursery_tasks.reports.exporting import copy_rows, rows_in, style_of
from nursery_tasks.runtime.bad_input import BadInput

SQL = load_statements(__file__)

MAX_IN_MEMORY = 100_000
# Each read lets go of the interpreter and takes it straight back, and the loop's wait for it starts again.
# With reads more frequent than the switch interval, the loop would never get its turn.
_SCRATCH_BUFFER = 2**20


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


async def book_document(
    database: Database, client: str, shape: Format | Layout, settings: Settings
) -> Document:
    """The whole book. Nobody knows whether a download arrives, so it does not count as written."""
    if await count_book(database, client, MAX_IN_MEMORY + 1) > MAX_IN_MEMORY:
        raise BadInput(f"The book has over {MAX_IN_MEMORY:,} leads. Write it with: leadline leads")
    with tempfile.TemporaryFile(buffering=_SCRATCH_BUFFER) as scratch:
        found = await copy_book(database, client, False, scratch)
        style = style_of(found.profile, settings)
        leads, stem = leads_in(scratch, style.country), f"{client}-leads-{style.now:%Y-%m-%d}"

        def write() -> Document:
            if isinstance(shape, Layout):
                return importer_document(f"{stem}.csv", leads, shape)
            write_leads(
                file := io.BytesIO(), leads, found.about(style.now), format=shape, columns=style.columns
            )
            return Document(f"{stem}.{shape}", MEDIA_TYPES[shape], file.getvalue())

        return await trio.to_thread.run_sync(write)


async def mark_written(connection: Connection, mark: Mark) -> None:
    await connection.execute(SQL["mark"], mark.client, mark.up_to, mark.awaited_orders)


def leads_in(scratch: IO[bytes], default_country: str) -> Iterator[Place]:
    return (book_place(row, default_country) for row in rows_in(scratch))


async def _take_mark(connection: Connection, client: str) -> Mark:
    if not await connection.fetchval(SQL["has_book"], client):
        client = await known_tag(connection, client)
    # Waits for the rows that have an id but are not committed yet.
    await lock_book(connection, client)
    await book.settle(connection, client)
    ((up_to, awaited_orders),) = await connection.fetch(SQL["standing"], client)
    return Mark(client, up_to, awaited_orders)


async def _copy(connection: Connection, mark: Mark, only_new: bool, scratch: IO[bytes]) -> BookExport:
    last = await connection.fetchrow(SQL["last_mark"], mark.client) if only_new else None
    await connection.execute(
        SQL["open_leads"], mark.client, mark.up_to, mark.awaited_orders, *(last or (0, []))
    )
    leads, sources = await copy_rows(connection, SQL["next_leads"], scratch)
    awaited = await connection.fetchval(SQL["count_of_orders"], mark.awaited_orders)
    return BookExport(mark, await read_profile(connection, mark.client), only_new, leads, awaited, sources)

"""Streams an order's leads from Postgres into a file, off the event loop."""

import io
from collections.abc import Iterator
from functools import partial

import trio

from nursery_tasks.database.incidents import raise_alert
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.files.columns import usual_columns
from nursery_tasks.files.document import Document
from nursery_tasks.files.formats import Layout
from nursery_tasks.files.importer_files import importer_document
from nursery_tasks.files.spreadsheet import MEDIA_TYPES, write_leads
from nursery_tasks.orders.order import Order
from nursery_tasks.orders.request import Request, file_name
from nursery_tasks.orders.search.pages import SQL, read_leads
from nursery_tasks.places.place import Place

DISK_RETRY_SECONDS = 5
_DISK_TRIES = 120


async def make_file(database: Database, order: Order, about: list[tuple[str, str | int]]) -> Document:
    """Its searches are paid for, so it waits for a while if its temporary files cannot be written."""
    for _ in range(_DISK_TRIES):
        try:
            return await file_of(database, order.id, order.request, about)
        except OSError as error:
            text = (
                f"Orders are waiting, because their files cannot be written: {error.strerror}. Check TMPDIR."
            )
            await patiently(raise_alert, database, "disk", text)
            await trio.sleep(DISK_RETRY_SECONDS)
    return await file_of(database, order.id, order.request, about)


async def file_of(
    database: Database, order_id: int, request: Request, about: list[tuple[str, str | int]]
) -> Document:
    """In the format, columns and layout of *request*, which need not be those that were ordered."""

    async def read_after(position: int) -> dict[int, Place]:
        return await patiently(read_leads, database, order_id, position)

    def leads() -> Iterator[Place]:
        after = 0
        while batch := trio.from_thread.run(read_after, after):
            after = max(batch)
            yield from batch.values()

    file = io.BytesIO()
    if request.layout is not Layout.PLAIN:
        return await trio.to_thread.run_sync(importer_document, file_name(request), leads(), request.layout)
    columns = request.columns or usual_columns(
        emails=await patiently(database.fetchval, SQL["has_emails"], order_id)
    )
    await trio.to_thread.run_sync(
        partial(write_leads, file, leads(), about, format=request.format, columns=columns)
    )
    return Document(file_name(request), MEDIA_TYPES[request.format], file.getvalue())

"""Streams an order's leads from Postgres into a file, off the event loop."""

from collections.abc import Iterator
from functools import partial
from typing import IO

import cattrs
import trio

from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.files.columns import usual_columns
from nursery_tasks.files.spreadsheet import write_leads
from nursery_tasks.orders.order import Order
from nursery_tasks.orders.records import LEADS_PER_READ, SQL
from nursery_tasks.places.place import Place


async def write_order(
    file: IO[bytes], database: Database, order: Order, about: list[tuple[str, str | int]]
) -> None:
    def leads() -> Iterator[Place]:
        after = 0
        read = partial(patiently, database.fetch, SQL["leads"], order.id)
        while rows := trio.from_thread.run(read, after, LEADS_PER_READ):
            after = rows[-1]["position"]
            yield from (cattrs.structure(row["place"], Place) for row in rows)

    request = order.request
    columns = request.columns or usual_columns(
        emails=await patiently(database.fetchval, SQL["has_emails"], order.id)
    )
    await trio.to_thread.run_sync(
        partial(write_leads, file, leads(), about, format=request.format, columns=columns)
    )

"""Reads the websites of an order's leads. Each reading is stored with its lead, so a restart goes on."""

import cattrs
import trio

from nursery_tasks.database.batched import Batched
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.emails.cache import CachedReader, SiteReading
from nursery_tasks.emails.findings import Blank, Findings
from nursery_tasks.orders.order import Order
from nursery_tasks.orders.search.pages import LEADS_PER_READ
from nursery_tasks.places.place import Place

SQL = load_statements(__file__)

# Somebody is waiting, so a site gets less time than it does in the queue.
SITE_SECONDS = 10
_SITES_AT_ONCE = 60


async def read_sites(database: Database, reader: CachedReader, order: Order) -> None:
    """With a filter on e-mails, the spare leads are read too, since some will be needed."""
    slots, store = trio.Semaphore(_SITES_AT_ONCE), Batched(database, SQL["store"])

    async def read(key: str, place: Place) -> None:
        reading = SiteReading(Findings(blank=Blank.NO_WEBSITE))
        if place.website:
            reading = await reader.read(place.website, seconds=SITE_SECONDS)
        stored = cattrs.unstructure(reading.added_to(place))
        await store.run(order_id=order.id, place_key=key, place=stored)
        slots.release()

    after, spares = 0, order.request.filters.emails
    async with trio.open_nursery() as readers:
        while rows := await patiently(database.fetch, SQL["unread"], order.id, spares, after, LEADS_PER_READ):
            after = rows[-1]["position"]
            for row in rows:
                await slots.acquire()
                readers.start_soon(read, row["place_key"], cattrs.structure(row["place"], Place), name="site")


async def drop_those_without(database: Database, order: Order, *, all_read: bool) -> None:
    """Spare leads move up in their place. Unless *all_read*, those that were not read are kept for MORE."""
    await patiently(database.execute, SQL["drop_those_without"], order.id, order.request.count, all_read)


async def note_the_unread(database: Database, order: Order) -> None:
    note = SiteReading(Findings(blank=Blank.NOT_READ)).added_to(Place("")).email_note
    await patiently(database.execute, SQL["note_the_unread"], order.id, note)

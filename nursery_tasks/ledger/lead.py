"""A lead as other programs get it, from the API and in webhooks. Its values are those of the files."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import cattrs
import trio
from attrs import evolve, frozen

from nursery_tasks.clients.countries import read_country
from nursery_tasks.database.pool import Connection, Database, Row
from nursery_tasks.database.statements import load_statements
from nursery_tasks.emails.cache import SiteReading
from nursery_tasks.emails.findings import Findings
from nursery_tasks.files.columns import COLUMNS
from nursery_tasks.files.formats import Column
from nursery_tasks.ledger import book
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.cid import cid_of

SQL = load_statements(__file__)
_PAGE, _PAGE_BACKWARDS, _BY_KEY, _BY_WORDS, _COUNT = (
    SQL[name].format(entries=SQL["entries"], given=SQL["given"])
    for name in ("page", "page_backwards", "by_key", "by_words", "count")
)

SEARCHED_AT_ONCE = 20_000


@frozen(kw_only=True)
class Lead:
    """A business. `id` is its listing's, and `phone` is E.164 if it can be read."""

    id: str
    name: str
    category: str | None
    phone: str | None
    email: str | None
    other_emails: tuple[str, ...]
    email_page: str | None
    email_note: str | None
    website: str | None
    social: tuple[str, ...]
    address: str | None
    city: str | None
    postcode: str | None
    country: str | None
    latitude: float | None
    longitude: float | None
    time_zone: str | None
    rating: float | None
    reviews: int | None
    claimed: bool | None
    hours: str | None
    brand: str | None
    note: str | None
    map: str | None
    cid: str | None
    place_id: str | None
    source: str | None
    order_id: int | None
    query_id: int | None
    given_at: datetime | None


def lead_from(
    place: Place,
    *,
    order_id: int | None = None,
    query_id: int | None = None,
    given_at: datetime | None = None,
) -> Lead:
    """Reading a phone may load the gazetteer, so make many in a thread."""
    cells: dict[str, Any] = {column.value: one.cell(place) for column, one in COLUMNS.items()}
    cells = {name: None if cell == "" else cell for name, cell in cells.items()} | {
        Column.NAME: place.name,
        Column.OTHER_EMAILS: place.emails[1:],
        Column.SOCIAL: place.socials,
        Column.CLAIMED: place.claimed,
    }
    id = place.key.removeprefix("id:")
    return Lead(id=id, source=place.source, order_id=order_id, query_id=query_id, given_at=given_at, **cells)


def book_place(entry: Mapping[str, Any], default_country: str) -> Place:
    """From a row of the book, with the ``reading`` of its site."""
    place = book.lead_of(entry, default_country)
    if entry["route"] == "bulk" and not place.cid:  # Only its key has kept it.
        place = evolve(place, cid=cid_of((entry["place_key"] or "").removeprefix("id:")))
    return with_reading(place, entry["reading"])


def with_reading(place: Place, reading: Mapping[str, Any] | None) -> Place:
    """A stored place as it is handed out. *reading* is its site's row of ``site_findings``."""
    if reading:
        findings = cattrs.structure(reading["findings"], Findings)
        place = SiteReading(findings, datetime.fromisoformat(reading["read_at"])).added_to(place)
    return place if place.name else evolve(place, name="(no name)")


def book_lead(entry: Mapping[str, Any], default_country: str) -> Lead:
    """From a row of the statement ``entries``."""
    return lead_from(
        book_place(entry, default_country),
        order_id=entry["order_id"],
        query_id=entry["query_id"],
        given_at=entry["given_at"],
    )


async def book_leads(
    database: Database, client: str | None, rows: Sequence[Row], default_country: str
) -> list[Lead]:
    """A lead that shows no country is taken to be in its client's."""
    country = await read_country(database, client) or default_country
    return await trio.to_thread.run_sync(lambda: [book_lead(row, country) for row in rows])


async def read_book(
    database: Database,
    client: str,
    after: int | None,
    limit: int,
    default_country: str,
    *,
    newest_first: bool = False,
) -> dict[int, Lead]:
    """By their ids in the book. An order's leads show once its file has arrived."""
    statement, start = (_PAGE_BACKWARDS, 2**63 - 1) if newest_first else (_PAGE, 0)
    rows = await database.fetch_by_index(statement, client, start if after is None else after, limit)
    leads = await book_leads(database, client, rows, default_country)
    return {row["id"]: lead for row, lead in zip(rows, leads, strict=True)}


@frozen
class BookPage:
    leads: list[Lead]
    next: int | None  # the id below which the next page begins
    cut_short: bool = False  # older leads have not been searched yet


async def browse_book(
    database: Database, client: str, words: str, before: int | None, limit: int, default_country: str
) -> BookPage:
    """Newest first. A website or a phone is found in the whole book, and other *words* in a stretch of it."""
    start, floor = 2**63 - 1 if before is None else before, None
    if not words:
        rows = await database.fetch_by_index(_PAGE_BACKWARDS, client, start, limit + 1)
    elif not (rows := await database.fetch_by_index(_BY_KEY, client, start, limit + 1, words)):
        floor = await database.fetchval(SQL["floor"], client, start, SEARCHED_AT_ONCE)
        rows = await database.fetch_by_index(_BY_WORDS, client, start, limit + 1, words, floor or 0)
    leads = await book_leads(database, client, rows[:limit], default_country)
    if len(rows) > limit:
        return BookPage(leads, rows[limit - 1]["id"])
    return BookPage(leads, floor and floor + 1, floor is not None)


async def count_book(connection: Connection, client: str, at_most: int) -> int:
    return int(await connection.fetchval(_COUNT, client, at_most))

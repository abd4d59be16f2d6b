"""Answers searches from the imported places."""

from contextlib import nullcontext
from datetime import datetime

import structlog
import trio
from attrs import astuple

from config.settings import Settings
from nursery_tasks.database.pool import Database, Refused, Row, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.overture.categories import UNCATEGORISED, Catalogue, Category
from nursery_tasks.places.sources.overture.question import Postcode, View, Where, read_question
from nursery_tasks.places.sources.source import Found, Gap, Search, SearchFailed, Source, Traits
from nursery_tasks.runtime.finding import Finding

log = structlog.get_logger()
SQL = load_statements(__file__)

MAX_RESULTS = 5000
NOTHING_IMPORTED = "No places have been imported. Run `leadline places import FILE`."
# A hundred bulk workers must leave connections for orders, and not all hold their longest answers at once.
_UNPAGED_AT_ONCE = 3


class Overture(Source):
    name = "overture"
    page_size = 500
    traits = Traits(
        "Overture Maps Foundation, overturemaps.org. By record: CDLA-Permissive-2.0, "
        "Apache-2.0 (© Foursquare Labs, Inc.) or CC0-1.0",
        paid=False,
        exhaustive=True,
        has_ratings=False,
        has_emails=True,
        lists_every_trade=True,
    )

    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._catalogue = Catalogue([])
        self._version: datetime | None = None
        self._unpaged = trio.Semaphore(_UNPAGED_AT_ONCE)

    async def search(self, search: Search) -> Found:
        """The surest places first. A limit of 0 stands for ``MAX_RESULTS``. Waits out a database outage."""
        async with nullcontext() if search.limit else self._unpaged:
            catalogue = await self.catalogue()
            question = read_question(search, catalogue)
            if not (trade := question.trade):
                return Found([])
            ids = range(1, len(catalogue.categories) + 1)
            standing = [2 if id in trade.wanted else int(id in trade.related) for id in ids]
            page = (sorted(trade.wanted), standing, min(search.limit or MAX_RESULTS, MAX_RESULTS))
            rows = await self._fetch_in("page", question.where, *page, search.offset)
        if not search.limit and len(rows) == MAX_RESULTS:
            log.warning("A search was cut off. Split it by postcode.", places=MAX_RESULTS)
        return Found([_place(row) for row in rows])

    @classmethod
    async def check(cls, settings: Settings, database: Database | None, *, spend_a_call: bool) -> Finding:
        assert database
        migrated = await database.fetchval("SELECT to_regclass('leadline.place_listings') IS NOT NULL")
        if migrated and await database.fetchval("SELECT EXISTS (SELECT FROM leadline.place_listings)"):
            return Finding("ok", "Imported. `leadline places status` shows where they are.")
        return Finding("fail", "There are none to search.", "Run `leadline places import FILE`.")

    async def explain(self, search: Search) -> Gap | None:
        catalogue = await self.catalogue()
        if not catalogue.categories:
            return Gap("area", NOTHING_IMPORTED)
        question = read_question(search, catalogue)
        every_category = [UNCATEGORISED, *(category.id for category in catalogue.categories.values())]
        if not (await self._fetch_in("any", question.where, every_category, [], 0, 0))[0][0]:
            where = f"in {question.place_text}" if question.place_text else "there"
            return Gap(
                "area", f"No imported place is {where}. `leadline places status` shows what is loaded."
            )
        return None if question.trade else Gap("trade", no_such_trade(question.trade_text, catalogue))

    async def catalogue(self) -> Catalogue:
        ((version,),) = await self._fetch(SQL["version"])
        if version != self._version:
            rows = await self._fetch(SQL["categories"])
            self._catalogue = Catalogue(Category(id, name, tuple(path)) for id, name, path in rows)
            self._version = version
        return self._catalogue

    async def _fetch_in(self, statement: str, where: Where, *args: object) -> list[Row]:
        if isinstance(where, View):
            listings, area = "in_view", astuple(where)
        elif isinstance(where, Postcode):
            view = astuple(where.view) if where.view else (None,) * 4
            listings, area = "in_postcode", (*view, where.start, where.end, where.country)
        else:
            regions = where.regions or (None,)
            listings, area = "in_named", (where.country, regions[0], regions[-1], where.town)
        return await self._fetch(SQL[statement].format(listings=SQL[listings]), *args, *area)

    async def _fetch(self, sql: str, *args: object) -> list[Row]:
        try:
            return await patiently(self._database.fetch_by_index, sql, *args)
        except Refused as refusal:
            raise SearchFailed(f"The database refused the search: {refusal}") from None


def no_such_trade(text: str, catalogue: Catalogue) -> str:
    nearest = catalogue.nearest(text)
    advice = f"Try: {', '.join(nearest)}." if nearest else "`leadline places categories` lists them."
    return f'No category of the imported places matches "{text}". {advice}'


def _place(row: Row) -> Place:
    """The import has cleaned it."""
    town, region, postcode = row["town"], row["region"], row["postcode"]
    city = ", ".join(filter(None, [town, region]))
    address = ", ".join(filter(None, [row["street"], " ".join(filter(None, [city, postcode]))]))
    return Place(
        **{
            name: row[name]
            for name in ("name", "postcode", "country", "phone", "website", "latitude", "longitude")
        },
        place_id=row["id"],
        types=tuple(row["types"]),
        address=address or None,
        city=city or None,
        emails=tuple(row["emails"]),
        socials=tuple(row["socials"]),
        brand=row["brand"],
        source=Overture.name,
        listed_address=", ".join(filter(None, [row["name"], address])),
    )

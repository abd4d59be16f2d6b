"""The answers that orders have paid for, as one order sees them.

A cached search is the pages of one trade in one area, in the order they came. A plan can replay them only
whole and from one line of asking, so an order adds a page only while it holds the search and has read all
of it. An order with a page that the search lacks goes on alone there.
"""

import hashlib
import unicodedata
from collections.abc import AsyncIterator, Sequence
from datetime import datetime

import cattrs
import trio
from attrs import evolve, frozen

from config.settings import Settings
from nursery_tasks.database.pool import Connection, Database, Row, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.search.steps import Question, Step
from nursery_tasks.places.area import Area
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.source import Found

SQL = load_statements(__file__)

FORGOTTEN = "forgotten"  # the source of the nameless point that a forgotten business leaves

# By key: the search that an order follows and the last page that it has of it, or None where it is alone.
Positions = dict[str, tuple[int, int] | None]


@frozen
class Cached:
    key: str
    search_id: int
    page_id: int
    asked_at: datetime
    step: Step
    found: Found


@frozen
class Paid:
    step: Step
    found: Found
    trusted: bool  # False: the provider may have been holding its listings back


class SearchCache:
    """Build it in a thread: a territory has many areas."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        request: Request,
        areas: Sequence[Area],
        language: str,
        *,
        paid: bool,
        order_id: int = 0,
    ) -> None:
        self._database, self._order_id, self._fresh = database, order_id, request.fresh
        self._seconds, self._lease_seconds = settings.search_cache_days * 86_400, settings.lease_seconds
        source = settings.places_source, settings.provider_url, settings.page_size, language
        self._subjects: dict[str, tuple[str, Area]] = {}
        for trade in request.trades if paid and self._seconds else ():
            for area in areas:
                spelt = source, _plain(trade), _where(area)
                self._subjects[hashlib.sha256(repr(spelt).encode()).hexdigest()[:32]] = trade, area
        self._keys = {subject: key for key, subject in self._subjects.items()}
        self._followed: Positions = {}
        self._asked_under: dict[Question, str] = {}  # a question's pages stay in one search
        self._in_flight: dict[Question, str] = {}
        self._held: set[str] = set()
        self.busy: list[str] = []  # the keys for which another order was calling at the last look

    async def resume(self) -> None:
        """Take up where the order's own pages end."""
        for step, key, search_id, page_id in await patiently(
            self._database.fetch, SQL["own_pages"], self._order_id
        ):
            if key not in self._subjects:  # It began with other settings.
                self._subjects, self._keys, self._followed = {}, {}, {}
                return
            self._asked_under[cattrs.structure(step, Step).question] = key
            self._followed[key] = (search_id, page_id) if page_id else None

    async def unread(self) -> AsyncIterator[Cached]:
        """In the order's own spelling. A page counts as read once it is saved."""
        if not self._subjects:
            return
        searches = await patiently(self._searches, self._database, list(self._subjects))
        self.busy = [key for key, search in searches.items() if search["busy"]]
        ids, read_to = [search["id"] for search in searches.values()], list(map(self._read_to, searches))
        for (page_id,) in await patiently(self._database.fetch, SQL["unread"], ids, read_to):
            if not (row := await patiently(self._database.fetchrow, SQL["page"], page_id)):
                continue  # Its search has just been deleted, with all its later pages.
            page = await trio.to_thread.run_sync(self._cached, page_id, row)
            if self._asked_under.setdefault(page.step.question, page.key) == page.key:
                yield page
            else:
                self._followed[page.key] = page.search_id, page_id

    async def reserve(self, step: Step, area: Area) -> bool:
        """Before paying for *step*. False: another order has got there first, so read on and plan again."""
        if not (key := self._key_of(step.question, area)):
            return True
        keep = {key, *self._in_flight.values()}
        if self._followed.get(key, True) and (key not in self._held or keep != self._held):
            reserved, search_id = await patiently(self._database.transaction, self._hold, key, list(keep))
            self._held &= keep
            if not reserved:
                return False
            self._followed[key] = (search_id, self._read_to(key)) if search_id else None
            self._held.add(key)
        self._asked_under[step.question] = self._in_flight[step.question] = key
        return True

    def landed(self, step: Step) -> None:
        self._in_flight.pop(step.question, None)

    async def keep_holding(self) -> None:
        while True:
            await trio.sleep(self._lease_seconds / 3)
            if self._held:
                await patiently(self._database.execute, SQL["renew"], self._order_id, self._lease_seconds)

    async def release(self) -> None:
        if self._subjects:
            await patiently(self._database.execute, SQL["release"], self._order_id, list[str]())
        self._held, self._in_flight = set(), {}

    def stop_waiting(self) -> None:
        self._followed |= dict.fromkeys(self.busy)

    async def save(self, connection: Connection, pages: dict[int, Cached | Paid]) -> Positions:
        """In the transaction that stores the order's *pages*. Once it commits, give the result to `saved`."""
        moved: Positions = {}
        for number, page in pages.items():
            if isinstance(page, Cached):
                key, asked_at = page.key, page.asked_at
                moved[key] = page.search_id, page.page_id
            elif key := self._asked_under.get(page.step.question, ""):
                followed, asked_at = moved.get(key, self._followed[key]), None
                moved[key] = followed and await self._add(connection, followed[0], number, page)
            else:
                continue
            position = moved[key] or (None, None)
            await connection.execute(SQL["note_page"], self._order_id, number, key, *position, asked_at)
        return moved

    def saved(self, moved: Positions) -> None:
        self._followed |= moved

    async def _add(
        self, connection: Connection, search_id: int, number: int, page: Paid
    ) -> tuple[int, int] | None:
        if not page.trusted:
            return None
        answer = cattrs.unstructure(page.step), cattrs.unstructure(page.found.places), page.found.last
        page_id = await connection.fetchval(SQL["add_page"], search_id, self._order_id, number, *answer)
        return (search_id, page_id) if page_id else None

    async def _hold(self, connection: Connection, key: str, keep: list[str]) -> tuple[bool, int | None]:
        await connection.execute(SQL["lock_key"], key)
        await connection.execute(SQL["release"], self._order_id, keep)
        if search := (await self._searches(connection, [key])).get(key):
            if search["busy"]:
                return False, None
            search_id = search["id"]
        elif self._read_to(key):
            return True, None  # The search that it followed has expired.
        else:
            search_id = await connection.fetchval(SQL["begin"], key, self._seconds)
        terms = self._order_id, self._lease_seconds, self._read_to(key)
        return bool(await connection.fetchval(SQL["hold"], search_id, *terms)), search_id

    async def _searches(self, connection: Connection, keys: list[str]) -> dict[str, Row]:
        """Those that the order may read."""
        followed = {key: self._followed[key] for key in keys if key in self._followed}
        begun = [position[0] for position in followed.values() if position]

        def may_read(key: str, search_id: int) -> bool:
            if key not in followed:
                return not self._fresh
            position = followed[key]
            return bool(position and (position[0] == search_id or not (position[1] or self._fresh)))

        rows = await connection.fetch(SQL["searches"], keys, begun, self._seconds, self._order_id)
        return {row["key"]: row for row in rows if may_read(row["key"], row["id"])}

    def _read_to(self, key: str) -> int:
        return (self._followed.get(key) or (0, 0))[1]

    def _key_of(self, question: Question, area: Area) -> str | None:
        if not self._keys or question in self._asked_under:
            return self._asked_under.get(question) if self._keys else None
        return self._keys.get((question.trade, area))

    def _cached(self, page_id: int, row: Row) -> Cached:
        step, (trade, area) = cattrs.structure(row["step"], Step), self._subjects[row["key"]]
        question = evolve(step.question, trade=trade, area=step.question.area and area)
        found = Found(cattrs.structure(row["places"], list[Place]), last=row["last"])
        return Cached(
            row["key"], row["search_id"], page_id, row["asked_at"], evolve(step, question=question), found
        )


async def read_age(connection: Connection, order_id: int) -> tuple[float | None, int]:
    """The seconds since the order's oldest answer was given, and how many it took from the cache."""
    ((seconds, reused),) = await connection.fetch(SQL["age"], order_id)
    return seconds, reused


def _where(area: Area) -> tuple[object, ...]:
    if area.is_region:  # Its name is never sent, so any name will do.
        return area.key, area.country
    circle = [float(number or 0) for number in (area.latitude, area.longitude, area.radius_km)]
    return _plain(area.label), area.country, area.postcode, circle, area.radius_asked


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace(",", " ").split())

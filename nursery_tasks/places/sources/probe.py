"""Measures a provider in a few calls: how long a page is, where a list ends, and how far a view reaches.

The end of one list may only be the last business there. It is the cap if the list beside it ends there too.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from attrs import evolve

from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Answer, Behaviour, Box, Dot
from nursery_tasks.places.cover.evidence import LEAST_VIEW, weigh
from nursery_tasks.places.cover.plane import project, tile_width
from nursery_tasks.places.sources.gate import BudgetSpent
from nursery_tasks.places.sources.source import Found, Search

MAX_CALLS = 10
TRADE = "restaurants"
_ZOOM = 15  # even a view of eight tiles lies within a large city
_USUAL_CAP = 120
_FEWEST = 20  # a shorter list shows neither a cap nor a view


class Probe:
    """*ask* raises ``BudgetSpent`` when no call is left. What was found before a failure is kept."""

    def __init__(self, ask: Callable[[Search], Awaitable[Found]], area: Area, limit: int) -> None:
        assert area.latitude is not None
        assert area.longitude is not None
        x, y = project(area.latitude, area.longitude)
        self._here, self._beside = (Box.aimed_at(x + tiles * tile_width(_ZOOM), y, _ZOOM) for tiles in (0, 1))
        self._search = Search(TRADE, country=area.country and area.country.lower(), zoom=_ZOOM, limit=limit)
        self._ask = ask
        self._seen: dict[Box, dict[str, Dot]] = {self._here: {}, self._beside: {}}
        self._stride = limit
        self._learnt = Behaviour()
        self.longest_page = 0
        self.longest_list = 0

    @property
    def behaviour(self) -> Behaviour:
        # Each as a trade of its own: pages were skipped, so what one lacks says nothing of the other.
        reach = weigh([[Answer(aim, tuple(dots.values()))] for aim, dots in self._seen.items()]).reach
        if not self._learnt.cap or reach == LEAST_VIEW:
            return self._learnt
        return evolve(
            self._learnt, view_width=round(2 * reach.east, 2), view_height=round(2 * reach.north, 2)
        )

    async def run(self) -> None:
        with suppress(BudgetSpent):
            page, rows = await self._find_end()
            if self.longest_list >= _FEWEST and await self._ends_alike(page, rows):
                self._learnt = evolve(self._learnt, cap=self.longest_list)

    async def _find_end(self) -> tuple[int, int]:
        """The last page's number and rows."""
        full, said_last = await self._page(self._here, 0)
        self.longest_page = self.longest_list = full
        if not full or said_last or (full < self._stride and not await self._goes_on(full)):
            return 0, full
        page, rows, beyond = 0, full, None
        if (second := len(self._seen[self._here]) - full) > 0:
            page, rows = 1, second
        while True:
            self.longest_list = page * full + rows
            if rows < full or said_last or beyond == page + 1:
                return page, rows
            tried = (page + beyond) // 2 if beyond else max(2 * page + 1, _USUAL_CAP // full - 1)
            if not beyond and self.longest_list == _USUAL_CAP:
                tried = page + 1
            found, last = await self._page(self._here, tried * self._stride)
            if found:
                page, rows, said_last = tried, found, last
            else:
                beyond = tried

    async def _goes_on(self, rows: int) -> bool:
        """After a first page with fewer *rows* than were asked for."""
        if (await self._page(self._here, rows))[0]:
            self._stride, self._learnt = rows, Behaviour(page_size=rows)
        elif (await self._page(self._here, self._stride))[0]:
            self._learnt = Behaviour(short_page_is_last=False)
        return self._learnt != Behaviour()

    async def _ends_alike(self, page: int, rows: int) -> bool:
        found, last = await self._page(self._beside, page * self._stride)
        if found != rows or self._seen[self._beside].keys() <= self._seen[self._here].keys():
            return False
        if last or rows < self.longest_page:
            return True
        return not (await self._page(self._beside, (page + 1) * self._stride))[0]

    async def _page(self, aim: Box, offset: int) -> tuple[int, bool]:
        """Its rows, or 0 if it only repeats; and whether the provider calls it the last."""
        latitude, longitude = aim.centre
        found = await self._ask(evolve(self._search, latitude=latitude, longitude=longitude, offset=offset))
        seen = self._seen[aim]
        known = len(seen)
        seen.update((one.key, Dot.at(one.key, one.latitude, one.longitude, True)) for one in found.places)
        return len(found.places) + found.unreadable if len(seen) > known else 0, found.last

"""One query's way to an outcome: check it, call the provider, sift the answer."""

import math
from functools import partial

from attrs import evolve

from config.settings import Settings
from nursery_tasks.clients.territories import Territories
from nursery_tasks.database.leases import retry_wait
from nursery_tasks.maps_fetch.query import Failed, HandedBack, Outcome, Query
from nursery_tasks.maps_fetch.query_entries import MAX_QUERY
from nursery_tasks.maps_fetch.sift import sift
from nursery_tasks.places.sources.caller import Caller
from nursery_tasks.places.sources.gate_turns import Line, ProviderPaused
from nursery_tasks.places.sources.source import USUAL_ZOOM, Found, Search, SearchFailed

MAX_PAGES = 50


class Searcher:
    def __init__(self, territories: Territories, settings: Settings) -> None:
        self._territories = territories
        self._settings = settings

    async def search(self, query: Query, caller: Caller) -> Outcome:
        # Checked first, because a call whose every result would be dropped is still paid for.
        bounded = await self._territories.of(query.client_tag)
        if bounded is None:
            return self.failure(query, f"No row in client_details for client_tag {query.client_tag!r}")
        if not bounded.territory:
            return self.failure(query, f"Client {query.client_tag!r} has no postcodes in client_details")
        if problem := _problem_with(query):
            return Failed(problem, math.inf)
        source = caller.gate.source
        search = Search(
            query.text or "",
            country=query.region or None,
            latitude=query.latitude,
            longitude=query.longitude,
            zoom=query.zoom or USUAL_ZOOM,
            limit=source.bulk_page_size,
            territory=None if bounded.boundaries else bounded.territory,
        )
        try:
            found = await caller.once(
                search, Line.QUERY, last_try=query.attempt >= self._settings.max_attempts
            )
            if search.limit and found.places and not found.last:
                found = await self._with_later_pages(search, found, caller)
            if not found.places and (gap := await source.explain(search)):
                return Failed(gap.text, math.inf)
        except ProviderPaused as pause:
            return Failed(str(pause), 0, spends_attempt=False) if pause.suspect else HandedBack()
        except SearchFailed as failure:
            return evolve(self.failure(query, str(failure)), by_provider=True)
        return sift(query, found, bounded)

    def failure(self, query: Query, reason: str) -> Failed:
        return Failed(reason, retry_wait(query.attempt, self._settings))

    async def _with_later_pages(self, search: Search, found: Found, caller: Caller) -> Found:
        """A short page is not the last. The end is one that says so, is empty, or only repeats.

        A page is retried on the spot: giving the query back would mean paying for its earlier pages again.
        """
        wait_after = partial(retry_wait, settings=self._settings)
        for number in range(1, MAX_PAGES):
            later = evolve(search, offset=number * search.limit)
            page = await caller.with_retries(later, Line.LATER_PAGE, wait_after)
            if {place.key for place in page.places} <= {place.key for place in found.places}:
                break
            found = Found(found.places + page.places, found.unreadable + page.unreadable)
            if page.last:
                break
        return found


def _problem_with(query: Query) -> str | None:
    if not query.text or not query.text.strip():
        return "The query is empty"
    if len(query.text) > MAX_QUERY or len(query.region or "") > 100:
        return f"The query is longer than {MAX_QUERY} characters, or its region longer than 100"
    if not (abs(query.latitude or 0) <= 90 and abs(query.longitude or 0) <= 180):
        return f"{query.latitude}, {query.longitude} is not a latitude and a longitude"
    return None

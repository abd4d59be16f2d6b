"""One query's way to an outcome: check it, call the provider, sift the answer."""

import math

import trio
from attrs import evolve

from config.settings import Settings
from nursery_tasks.clients.territories import Territories
from nursery_tasks.database.leases import retry_wait
from nursery_tasks.maps_fetch.query import Failed, HandedBack, Meter, Outcome, Query
from nursery_tasks.maps_fetch.sift import sift
from nursery_tasks.places.place import Search
from nursery_tasks.places.sources.gate import Gate, ProviderPaused
from nursery_tasks.places.sources.provider import SearchFailed
from nursery_tasks.places.sources.records import identity_of

MAX_PAGES = 50


class Searcher:
    def __init__(self, gate: Gate, territories: Territories, settings: Settings) -> None:
        self._gate = gate
        self._territories = territories
        self._settings = settings

    async def search(self, query: Query, meter: Meter) -> Outcome:
        # Checked first, because a call whose every result would be dropped is still paid for.
        territory = await self._territories.of(query.client_tag)
        if territory is None:
            return self.failure(query, f"No row in client_details for client_tag {query.client_tag!r}")
        if not territory:
            return self.failure(query, f"Client {query.client_tag!r} has no postcodes in client_details")
        if problem := _problem_with(query):
            return Failed(problem, math.inf)
        search = Search(
            query.text or "",
            country=query.region or None,
            latitude=query.latitude,
            longitude=query.longitude,
            limit=0 if self._gate.source.local else self._settings.page_size or 0,
        )
        try:
            found = await self._call(search, meter, urgent=False, first_try=query.was_queued)
            if search.limit and found:
                await self._add_later_pages(search, found, meter)
            if not found and (gap := await self._gate.source.explain(search)):
                return Failed(gap.text, math.inf)
        except ProviderPaused as pause:
            return Failed(str(pause), 0, spends_attempt=False) if pause.suspect else HandedBack()
        except SearchFailed as failure:
            return evolve(self.failure(query, str(failure)), by_provider=True)
        return sift(query, found, territory)

    def failure(self, query: Query, reason: str) -> Failed:
        return Failed(reason, retry_wait(query.attempt, self._settings))

    async def _call(self, search: Search, meter: Meter, *, urgent: bool, first_try: bool) -> list[object]:
        """A failure is counted like an answer. A refusal of the account is not, nor is an outage."""
        paid = not self._gate.source.local
        try:
            found = await self._gate.search(search, urgent=urgent, first_try=first_try)
        except SearchFailed:
            meter.calls += paid
            raise
        meter.calls += paid
        return found

    async def _add_later_pages(self, search: Search, found: list[object], meter: Meter) -> None:
        """A short page is not the last. The end is an empty one, or one that only repeats."""
        seen = {identity_of(record) for record in found}
        for page in range(1, MAX_PAGES):
            records = await self._later_page(evolve(search, offset=page * search.limit), meter)
            identities = {identity_of(record) for record in records}
            if identities <= seen:
                return
            seen |= identities
            found += records

    async def _later_page(self, search: Search, meter: Meter) -> list[object]:
        """Retried on the spot: giving the query back would mean paying for its earlier pages again."""
        failures = 0
        while True:
            try:
                return await self._call(search, meter, urgent=True, first_try=False)
            except ProviderPaused:
                await self._gate.wait_open()
            except SearchFailed:
                failures += 1
                if failures >= self._settings.max_attempts:
                    raise
                await trio.sleep(retry_wait(failures, self._settings))


def _problem_with(query: Query) -> str | None:
    if not query.text or not query.text.strip():
        return "The query is empty"
    if len(query.text) > 1000 or len(query.region or "") > 100:
        return "The query is longer than 1000 characters, or its region longer than 100"
    if not (abs(query.latitude or 0) <= 90 and abs(query.longitude or 0) <= 180):
        return f"{query.latitude}, {query.longitude} is not a latitude and a longitude"
    return None

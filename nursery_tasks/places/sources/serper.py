"""Serper's Google Maps search."""

import statistics
from decimal import Decimal
from typing import Any

from attrs import evolve, frozen

from config.settings import Settings
from nursery_tasks.database.pool import Database
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.places.sources.cid import cid_of, map_link
from nursery_tasks.places.sources.listing import Listing, town_in
from nursery_tasks.places.sources.source import Found, Search, SearchFailed, Traits
from nursery_tasks.places.sources.web_source import WebSource, map_view
from nursery_tasks.runtime.finding import Finding
from nursery_tasks.runtime.payloads import Strings, camel_case, structure_or_empty
from nursery_tasks.runtime.recent import remember

_VIEWS_KEPT = 10_000  # twice the most searches that can be under way


@frozen(field_transformer=camel_case)
class _Answer:
    places: Any = None
    ll: str | None = None
    credits: float | None = None
    balance: float | None = None
    message: Any = None
    error: Any = None
    status_code: int | None = None


@frozen(field_transformer=camel_case)
class _Place:
    title: str | None = None
    address: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    rating: float | None = None
    rating_count: int | None = None
    type: Strings | None = None
    types: Strings | None = None
    website: str | None = None
    phone_number: str | None = None
    opening_hours: Any = None
    cid: str | None = None
    fid: str | None = None
    place_id: str | None = None


class Serper(WebSource):
    name = "serper"
    # Three credits of the smallest pack. A reply gives its credits, but not what they were bought for.
    traits = Traits("Google Maps listings, through Serper", price_per_call=Decimal("0.003"))
    page_size = bulk_page_size = 20
    account_path = "/account"

    def __init__(self, settings: Settings, database: Database | None = None) -> None:
        super().__init__(settings)
        # Later pages are refused without a view, so a search that has none takes its first page's.
        self._views: dict[tuple[str, str | None], str] = {}

    async def search(self, search: Search) -> Found:
        page, subject = search.offset // self.page_size + 1, (search.text, search.country)
        view = (own := map_view(search)) and f"@{own}"
        if not view and page > 1:
            if subject not in self._views:  # The first page came before a restart, or from the cache.
                await self.search(evolve(search, offset=0))
            if not (view := self._views.get(subject)):
                raise SearchFailed("Serper needs a position for a second page, and its first gave none")
        country = (country_code(search.country) or "").lower()
        asked = {"q": search.text, "ll": view, "hl": search.language, "gl": country, "page": page}
        reply = await self._call(self._http, json={name: value for name, value in asked.items() if value})
        answer = structure_or_empty(reply.json(), _Answer)
        said = answer.message or answer.error
        # An empty answer may have no list at all, but it is billed.
        records = [] if answer.places is None and answer.credits else answer.places
        if not reply.ok or not isinstance(records, list) or (said and not records):
            raise self._failure(reply, said, meaning=answer.status_code)
        found = self._found(search, records, _Place, _listing)
        if not view and (shown := answer.ll or _view_of(search, records)):
            remember(self._views, subject, shown[:100], _VIEWS_KEPT)
        return found

    def _headers(self) -> dict[str, str]:
        return {"x-api-key": self._settings.provider_key}

    async def _check_account(self) -> Finding:
        reply = await self._call(self._account)
        answer = structure_or_empty(reply.json(), _Answer)
        # This call is not in Serper's documents, so its absence proves nothing about the key.
        if not reply.ok and reply.status != 404:
            raise self._failure(reply, answer.message)
        return self._balance(answer.balance, "{:,.0f} credits")


def _view_of(search: Search, records: list[object]) -> str | None:
    places = (structure_or_empty(record, _Place) for record in records)
    points = [(at.latitude, at.longitude) for at in places if None not in (at.latitude, at.longitude)]
    if not points:
        return None
    latitude, longitude = (statistics.median(axis) for axis in zip(*points, strict=True))
    return f"@{map_view(evolve(search, latitude=latitude, longitude=longitude))}"


def _listing(place: _Place) -> Listing:
    cid = cid_of(place.cid, place.fid, place.place_id)
    return Listing(
        name=place.title,
        place_id=place.place_id,
        cid=cid,
        types=place.types or place.type,
        full_address=place.address,
        city=town_in(place.address),
        phone_number=place.phone_number,
        website=place.website,
        rating=place.rating,
        review_count=place.rating_count,
        latitude=place.latitude,
        longitude=place.longitude,
        place_link=map_link(cid),
        working_hours=place.opening_hours,
    )

"""SerpApi's Google Maps engine."""

import re
from decimal import Decimal
from typing import Any

from attrs import Factory, frozen

from nursery_tasks.net.http_client import Reply
from nursery_tasks.places.sources.cid import cid_of, map_link
from nursery_tasks.places.sources.listing import Listing, town_in
from nursery_tasks.places.sources.source import Found, Search, SearchFailed, Traits
from nursery_tasks.places.sources.web_source import WebSource, map_view
from nursery_tasks.runtime.finding import Finding
from nursery_tasks.runtime.payloads import Strings, structure_or_empty
from nursery_tasks.runtime.text import fold

_LAST_OFFSET = 100  # Beyond it, SerpApi warns, rows repeat or stray.
# "Permanently closed" and "Temporarily closed" in the chat's languages. "Closed" alone is only for the night.
_OUT_OF_BUSINESS = re.compile(fold("permanent|definitiv|tempor|نهائي|دائم|مؤقت"))


@frozen
class _Metadata:
    status: str | None = None


@frozen
class _Pagination:
    next: str | None = None


@frozen
class _Answer:
    search_metadata: _Metadata = Factory(_Metadata)
    serpapi_pagination: _Pagination = Factory(_Pagination)
    local_results: Any = None
    place_results: Any = None  # a single match
    total_searches_left: float | None = None
    error: Any = None


@frozen
class _Point:
    latitude: float | None = None
    longitude: float | None = None


@frozen
class _Place:
    title: str | None = None
    place_id: str | None = None
    data_id: str | None = None
    data_cid: str | None = None
    gps_coordinates: _Point = Factory(_Point)
    rating: float | None = None
    reviews: int | None = None
    type: Strings | None = None
    types: Strings | None = None
    address: str | None = None
    phone: str | None = None
    website: str | None = None
    open_state: str = ""
    unclaimed_listing: bool = False
    operating_hours: Any = None
    hours: Any = None  # in a list of results a line of text, in a single match one object for each day


class SerpApi(WebSource):
    name = "serpapi"
    traits = Traits(
        "Google Maps listings, through SerpApi",
        knows_claimed=True,
        names_last_page=True,
        price_per_call=Decimal("0.025"),
    )
    page_size = bulk_page_size = 20
    account_path = "/account.json"

    async def search(self, search: Search) -> Found:
        view = map_view(search)
        asked = {
            "engine": "google_maps",
            "type": "search",
            "q": search.text,
            "ll": view and f"@{view}",
            "hl": search.language,
            "start": search.offset or None,  # start=0 has emptied single matches
            "api_key": self._settings.provider_key,
        }
        reply = await self._call(self._http, params=asked)
        answer = structure_or_empty(reply.json(), _Answer)
        single = not answer.local_results and isinstance(answer.place_results, dict)
        records = [answer.place_results] if single else answer.local_results or []
        # An empty answer is a success that has an error text.
        if not reply.ok or answer.search_metadata.status != "Success" or not isinstance(records, list):
            raise self._error(reply, answer)
        ended = not answer.serpapi_pagination.next and len(records) < self.page_size
        return self._found(search, records, _Place, _listing, last=ended or search.offset >= _LAST_OFFSET)

    async def _check_account(self) -> Finding:
        reply = await self._call(self._account, params={"api_key": self._settings.provider_key})
        answer = structure_or_empty(reply.json(), _Answer)
        if not reply.ok or answer.error:
            raise self._error(reply, answer)
        return self._balance(answer.total_searches_left, "{:,.0f} searches")

    def _error(self, reply: Reply, answer: _Answer) -> SearchFailed:
        """429 is both the hourly limit and a spent plan."""
        spent = "out of searches" in str(answer.error)
        return self._failure(reply, answer.error, meaning=402 if spent else None)


def _listing(place: _Place) -> Listing:
    cid = cid_of(place.data_cid, place.data_id, place.place_id)
    days = [day for day in place.hours if isinstance(day, dict)] if isinstance(place.hours, list) else []
    state = place.open_state or (place.hours if isinstance(place.hours, str) else "")
    return Listing(
        name=place.title,
        place_id=place.place_id,
        cid=cid,
        types=place.types or place.type,
        full_address=place.address,
        city=town_in(place.address),
        phone_number=place.phone,
        website=place.website,
        rating=place.rating,
        review_count=place.reviews,
        latitude=place.gps_coordinates.latitude,
        longitude=place.gps_coordinates.longitude,
        place_link=map_link(cid),
        is_permanently_closed=bool(_OUT_OF_BUSINESS.search(fold(state[:100]))),
        is_claimed=not place.unclaimed_listing,
        working_hours=place.operating_hours or {name: hours for day in days for name, hours in day.items()},
    )

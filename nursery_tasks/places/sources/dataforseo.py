"""DataForSEO's live Google Maps search. It has no pages: one call gives all that it will."""

from base64 import b64encode
from decimal import Decimal
from typing import Any

from attrs import Factory, frozen

from nursery_tasks.net.http_client import Reply
from nursery_tasks.places.postcodes.countries import country_code, english_name
from nursery_tasks.places.sources.cid import cid_of, map_link
from nursery_tasks.places.sources.listing import DAYS, Listing
from nursery_tasks.places.sources.source import Found, Search, SearchFailed, Traits
from nursery_tasks.places.sources.web_source import WebSource, map_view
from nursery_tasks.runtime.finding import Finding
from nursery_tasks.runtime.payloads import Records, Strings, structure, structure_or_empty

_OK, _NO_RESULTS = 20000, 40102
# Errors come inside HTTP 200. These are about the account, by the status that each stands for.
_MEANINGS = {
    **dict.fromkeys((40100, 40104, 40201, 40204, 40207), 403),
    **dict.fromkeys((40200, 40203, 40210), 402),
    **dict.fromkeys((40202, 40205, 40206, 40209), 429),
}


@frozen
class _Task:
    status_code: int | None = None
    status_message: str = ""
    cost: float | None = None
    result: Records | None = None


@frozen
class _Answer(_Task):
    tasks: list[_Task] = Factory(list)


@frozen
class _Money:
    balance: float | None = None


@frozen
class _Result:
    items: Any = None
    money: _Money = Factory(_Money)


@frozen
class _Address:
    city: str | None = None
    zip: str | None = None
    country_code: str | None = None


@frozen
class _Rating:
    value: float | None = None
    votes_count: int | None = None


@frozen
class _Time:
    hour: int
    minute: int = 0

    def __str__(self) -> str:
        return f"{self.hour:02}:{self.minute:02}"


@frozen
class _Span:
    open: _Time
    close: _Time


@frozen
class _Hours:
    current_status: str | None = None
    timetable: Any = None


@frozen
class _Item:
    type: str = "maps_search"
    title: str | None = None
    url: str | None = None
    phone: str | None = None
    address: str | None = None
    address_info: _Address = Factory(_Address)
    rating: _Rating = Factory(_Rating)
    category: str | None = None
    additional_categories: Strings | None = None
    latitude: float | None = None
    longitude: float | None = None
    place_id: str | None = None
    cid: str | None = None
    feature_id: str | None = None
    is_claimed: bool | None = None
    work_hours: _Hours = Factory(_Hours)


class DataForSeo(WebSource):
    name = "dataforseo"
    traits = Traits(
        "Google Maps listings, through DataForSEO",
        knows_claimed=True,
        names_last_page=True,
        price_per_call=Decimal("0.002"),
    )
    page_size = 700  # the greatest depth. Only the hundreds that come back are billed
    account_path = "/v3/appendix/user_data"

    async def search(self, search: Search) -> Found:
        if search.offset:
            return Found([], cost=Decimal(0), last=True)
        task: dict[str, object] = {
            "keyword": search.text.replace("%", "%25").replace("+", "%2B"),
            "language_code": search.language,
            "depth": min(search.limit or self.page_size, self.page_size),
            "search_places": False,  # or it may answer for another location
        }
        if view := map_view(search):
            task["location_coordinate"] = view
        else:
            country = country_code(search.country) or self._settings.country
            task |= {"location_name": english_name(country), "search_this_area": False}
        result, cost = self._read(await self._call(self._http, json=[task]))
        if not isinstance(items := result.items or [], list):
            raise SearchFailed("The provider said ok but sent no list of businesses", cost=cost)
        return self._found(search, items, _Item, _listing, cost=cost, last=True)

    def _headers(self) -> dict[str, str]:
        return {"authorization": f"Basic {b64encode(self._settings.provider_key.encode()).decode()}"}

    async def _check_account(self) -> Finding:
        result, _ = self._read(await self._call(self._account))
        return self._balance(result.money.balance, "${:,.2f}")

    def _read(self, reply: Reply) -> tuple[_Result, Decimal | None]:
        """The reply and its one task each have a status."""
        answer = structure_or_empty(reply.json(), _Answer)
        task = answer.tasks[0] if answer.status_code == _OK and answer.tasks else answer
        dollars = task.cost if answer.cost is None else answer.cost
        cost = Decimal(repr(dollars)) if dollars is not None and 0 <= dollars < 1000 else None
        if not reply.ok or task.status_code not in (_OK, _NO_RESULTS):
            said = task.status_code and f"{task.status_message} ({task.status_code})"
            raise self._failure(reply, said, meaning=_MEANINGS.get(task.status_code or 0), cost=cost)
        if task.status_code == _NO_RESULTS or task.result == []:
            return _Result(), cost
        if not task.result or not (result := structure(task.result[0], _Result)):
            raise SearchFailed("The provider said ok but sent no result", cost=cost)
        return result, cost


def _listing(item: _Item) -> Listing | None:
    if item.type != "maps_search" or item.category == "Area":
        return None
    cid = cid_of(item.cid, item.feature_id, item.place_id)
    return Listing(
        name=item.title,
        place_id=item.place_id,
        cid=cid,
        types=Strings([item.category or "", *(item.additional_categories or ())]),
        full_address=item.address,
        city=item.address_info.city,
        postcode=item.address_info.zip,
        country_code=country_code(item.address_info.country_code),
        phone_number=item.phone,
        website=item.url,
        rating=item.rating.value,
        review_count=item.rating.votes_count,
        latitude=item.latitude,
        longitude=item.longitude,
        place_link=map_link(cid),
        is_permanently_closed=item.work_hours.current_status == "closed_forever",
        is_temporarily_closed=item.work_hours.current_status == "temporarily_closed",
        is_claimed=item.is_claimed,
        working_hours=_hours(item.work_hours.timetable),
    )


def _hours(timetable: object) -> dict[str, list[str]]:
    """A day that is null is a day off."""
    if not isinstance(timetable, dict) or not any(timetable.values()):
        return {}
    days = {day: structure(timetable[day] or [], list[_Span]) for day in DAYS if day in timetable}
    return {
        day: [f"{span.open}-{span.close}" for span in spans or ()] if timetable[day] else ["Closed"]
        for day, spans in days.items()
    }

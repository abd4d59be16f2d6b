"""A listing as a source gives it, and the rules that make it a place that can be stored."""

import re
from typing import Any

from attrs import define

from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import Territory, postcode_and_country
from nursery_tasks.places.sources.cid import cid_of
from nursery_tasks.places.websites import clean_website
from nursery_tasks.runtime.payloads import Strings
from nursery_tasks.runtime.text import clean

_MAX_TEXT = 2000
_MAX_LIST = 50
_MAX_COUNT = 2**31 - 1

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TOWN = r"([^\W\d][^,\d]{1,60}?)"
_TOWNS = re.compile(
    rf"""
    (?:^|,\ ) (?:
        {_TOWN},\ [A-Z]{{2}}\ (?: \d{{5}}(?:-\d{{4}})? | [A-Z]\d[A-Z]\ \d[A-Z]\d )  # Boulder, CO 80302
      | {_TOWN}\ [A-Z]{{1,2}}\d[A-Z\d]?\ \d[A-Z]{{2}}  # Leeds LS1 4AP
      | {_TOWN}\ (?:NSW|VIC|QLD|SA|WA|TAS|NT|ACT)\ \d{{4}}
    ) (?:,[^,\d]+)? $
    | ,\ (?: \d{{4}}\ [A-Z]{{2}} | \d{{4,5}}(?:-\d{{3}})? )\ {_TOWN} (?:\ [A-Z]{{2}})?  # 10117 Berlin
      (?:,[^,\d]{{4,}}){{0,2}} $  # a province or a country, but not the state after "1200 Pearl St, Boulder"
    """,
    re.VERBOSE,
)


@define
class Listing:
    """The names are those of the first Maps provider, and of the columns of ``client_query_results``."""

    name: str | None = None
    place_id: str | None = None
    business_id: str | None = None
    cid: str | None = None
    types: Strings | None = None
    full_address: str | None = None
    full_address_array: Strings | None = None
    city: str | None = None
    postcode: str | None = None
    country_code: str | None = None
    phone_number: str | None = None
    website: str | None = None
    emails: Strings | None = None
    rating: float | None = None
    review_count: int | None = None
    latitude: float | None = None
    longitude: float | None = None
    place_link: str | None = None
    timezone: str | None = None
    is_permanently_closed: bool = False
    is_temporarily_closed: bool = False
    is_claimed: bool | None = None
    working_hours: Any = None  # by day: a text, or a list of them


def place_of(
    listing: Listing, source: str | None, country: str | None, territory: Territory | None = None
) -> Place:
    """*country* is the search's: it decides how an address that names none is read."""
    name, whole = _text(listing.name) or "", _text(listing.full_address)
    parts = _texts(listing.full_address_array)
    # The one-line form begins with the business's name, which may hold digits of its own.
    if not parts and whole and whole != name:
        parts = (whole.removeprefix(f"{name}, "),)
    in_address, its_country = postcode_and_country(parts, country)
    postcode, place_id = _text(listing.postcode) or in_address, _text(listing.place_id or listing.business_id)
    cid = cid_of(listing.cid, listing.business_id, listing.place_id)
    if territory and postcode and not territory.admits(postcode, country):
        return Place(name, place_id, postcode=postcode, cid=cid)
    # Cut above clean_website's own limit, so that an overlong address is refused and never shortened.
    website = clean_website(clean(listing.website, 4 * _MAX_TEXT)) if listing.website else None
    rating, reviews = listing.rating, listing.review_count
    latitude, longitude = listing.latitude, listing.longitude
    return Place(
        name=name,
        place_id=place_id,
        types=_texts(listing.types),
        address=", ".join(parts) or None,
        city=_text(listing.city),
        postcode=postcode,
        country=_text(listing.country_code) or its_country,
        phone=_text(listing.phone_number),
        website=website,
        rating=rating if rating is not None and 0 <= rating <= 5 else None,
        review_count=reviews if reviews is not None and 0 <= reviews <= _MAX_COUNT else None,
        latitude=latitude if latitude is not None and abs(latitude) <= 90 else None,
        longitude=longitude if longitude is not None and abs(longitude) <= 180 else None,
        link=_text(listing.place_link),
        closed=listing.is_permanently_closed or listing.is_temporarily_closed,
        emails=_texts(listing.emails),
        source=source,
        listed_address=whole,
        time_zone=_text(listing.timezone),
        bad_website=bool(listing.website and not website),
        cid=cid,
        claimed=listing.is_claimed,
        hours=_hours(listing.working_hours),
    )


def town_in(address: str | None) -> str | None:
    """For sources that give no parts. None unless the address has a form that leaves no doubt."""
    found = _TOWNS.search(address[-200:]) if address else None
    return found and found[found.lastindex or 0]


def _hours(by_day: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(by_day, dict) or len(by_day) > len(DAYS):
        return ()
    days = []
    for day, spans in by_day.items():
        if isinstance(spans, list):
            spans = ", ".join([span for span in spans if isinstance(span, str)])
        if isinstance(spans, str) and (name := _text(day)) and (hours := _text(spans)):
            days.append((name.capitalize(), hours))
    return tuple(days)


def _text(text: str | None) -> str | None:
    if text and (len(text) > _MAX_TEXT or not text.isprintable()):
        text = clean(text, _MAX_TEXT)
    return text or None


def _texts(texts: Strings | None) -> tuple[str, ...]:
    return tuple(filter(None, map(_text, texts[:_MAX_LIST]))) if texts else ()

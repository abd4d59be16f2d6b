"""Reads the Maps provider's records. Any field may be missing, null or of the wrong type."""

from typing import Any, Literal, TypedDict

import msgspec

from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import postcode_and_country
from nursery_tasks.places.websites import clean_website
from nursery_tasks.runtime.text import clean

Record = dict[str, Any]

_MAX_TEXT = 2000
_MAX_LIST = 50
_MAX_COUNT = 2**31 - 1

# Every field that is read. Most of a reply is opening hours and photos, which are then never built.
_FIELDS = """place_id business_id name types full_address full_address_array city postcode country_code
    phone_number website emails rating review_count latitude longitude place_link timezone
    is_permanently_closed is_temporarily_closed""".split()
_Wanted = TypedDict("_Wanted", dict.fromkeys(_FIELDS, Any), total=False)  # type: ignore[misc]


class _UsualReply(msgspec.Struct):
    status: Literal["ok"]
    data: list[_Wanted]


_DECODER = msgspec.json.Decoder(_UsualReply)


def read_usual_reply(body: bytes) -> list[object] | None:
    """The records of a well-formed, successful reply; None for any other."""
    try:
        return list(_DECODER.decode(body).data)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


def text_of(value: object) -> str | None:
    if isinstance(value, str):
        return (value if len(value) <= _MAX_TEXT and value.isprintable() else clean(value, _MAX_TEXT)) or None
    return str(value) if type(value) is int else None


def texts_of(value: object) -> list[str] | None:
    if isinstance(value, str):
        value = [value]
    if not isinstance(value, list):
        return None
    try:  # Nearly always it is a few plain strings, which one look can tell.
        if len(joined := "".join(value)) <= _MAX_TEXT and joined.isprintable() and all(value):
            return value[:_MAX_LIST]
    except TypeError:
        pass
    return [text for item in value[:_MAX_LIST] if (text := text_of(item))]


def number_of(value: object, low: float, high: float) -> float | None:
    if isinstance(value, bool) or not isinstance(value, (int, float, str)):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if low <= number <= high else None


def rating_of(record: Record) -> float | None:
    return number_of(record.get("rating"), 0, 5)


def review_count_of(record: Record) -> int | None:
    count = number_of(record.get("review_count"), 0, _MAX_COUNT)
    return None if count is None else int(count)


def website_of(record: Record) -> str | None:
    website = record.get("website")
    # Cut above clean_website's own limit, so that an overlong address is refused and never shortened.
    return clean_website(clean(website, 4 * _MAX_TEXT)) if isinstance(website, str) else None


def address_parts(record: Record) -> list[str]:
    if parts := texts_of(record.get("full_address_array")):
        return parts
    # The one-line form begins with the business's name, which may hold digits of its own.
    whole, name = text_of(record.get("full_address")) or "", text_of(record.get("name")) or ""
    address = "" if whole == name else whole.removeprefix(f"{name}, ")
    return [address] if address else []


def whereabouts(record: Record, parts: list[str], country: str | None) -> tuple[str | None, str | None]:
    """The postcode and the country that the record states, or else those in its address's *parts*."""
    found = postcode_and_country(parts, country)
    if "postcode" not in record and "country_code" not in record:
        return found
    return text_of(record.get("postcode")) or found[0], text_of(record.get("country_code")) or found[1]


def place_of(record: object, country: str | None) -> Place | None:
    """None for a record that does not even name a business."""
    if not isinstance(record, dict) or not (name := text_of(record.get("name"))):
        return None
    parts = address_parts(record)
    postcode, country = whereabouts(record, parts, country)
    return Place(
        name=name,
        place_id=text_of(record.get("place_id")) or text_of(record.get("business_id")),
        types=tuple(texts_of(record.get("types")) or ()),
        address=", ".join(parts) or None,
        city=text_of(record.get("city")),
        postcode=postcode,
        country=country,
        phone=text_of(record.get("phone_number")),
        website=website_of(record),
        rating=rating_of(record),
        review_count=review_count_of(record),
        latitude=number_of(record.get("latitude"), -90, 90),
        longitude=number_of(record.get("longitude"), -180, 180),
        link=text_of(record.get("place_link")),
        closed=record.get("is_permanently_closed") is True or record.get("is_temporarily_closed") is True,
        emails=tuple(texts_of(record.get("emails")) or ()),
    )


def identity_of(record: object) -> str:
    """What tells one listing from another, for noticing that a page only repeats earlier ones."""
    if not isinstance(record, dict):
        return ""
    return str(
        record.get("place_id")
        or record.get("business_id")
        or (record.get("name"), record.get("full_address"))
    )

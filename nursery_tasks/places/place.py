"""A business, and the question that finds it."""

from typing import Literal

from attrs import frozen


@frozen
class Search:
    """One question to a source."""

    text: str
    country: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    zoom: int = 12
    limit: int = 0
    offset: int = 0


@frozen
class Gap:
    """What a source lacks for a search: the trade, anything in that area, or ratings to filter by."""

    kind: Literal["trade", "area", "ratings"]
    text: str  # a sentence in English, for the operator


@frozen
class Place:
    """A business as a source lists it, cleaned so that every field can be stored."""

    name: str
    place_id: str | None = None
    types: tuple[str, ...] = ()
    address: str | None = None  # without the name
    city: str | None = None
    postcode: str | None = None
    country: str | None = None
    phone: str | None = None
    website: str | None = None
    rating: float | None = None
    review_count: int | None = None
    latitude: float | None = None
    longitude: float | None = None
    link: str | None = None
    closed: bool = False
    emails: tuple[str, ...] = ()  # the likeliest contact first
    email_page: str | None = None  # where the first was found, or else the contact page
    email_note: str | None = None  # how it was found, or why none was; None until the site is read
    socials: tuple[str, ...] = ()

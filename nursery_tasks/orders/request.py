"""What somebody asked for."""

from enum import StrEnum

from attrs import field, frozen

from nursery_tasks.places.area import Area


class Format(StrEnum):
    """Also the file's extension."""

    XLSX = "xlsx"
    CSV = "csv"
    JSONL = "jsonl"


class Column(StrEnum):
    NAME = "name"
    CATEGORY = "category"
    PHONE = "phone"
    EMAIL = "email"
    WEBSITE = "website"
    ADDRESS = "address"
    CITY = "city"
    POSTCODE = "postcode"
    RATING = "rating"
    REVIEWS = "reviews"
    MAP = "map"
    NOTE = "note"
    OTHER_EMAILS = "other_emails"
    EMAIL_PAGE = "email_page"
    EMAIL_NOTE = "email_note"
    SOCIAL = "social"


@frozen
class Filters:
    website: bool | None = None  # True: only with one; False: only without
    emails: bool = False
    min_rating: float | None = None
    min_reviews: int | None = None
    categories: tuple[str, ...] = ()  # keep only these
    # Each drops the businesses that have it, as whole words, in a category or in their name.
    without_categories: tuple[str, ...] = ()
    without_names: tuple[str, ...] = ()


@frozen
class Request:
    trades: tuple[str, ...] = ()
    areas: tuple[Area, ...] = ()
    count: int | None = None
    filters: Filters = field(factory=Filters)
    whole_territory: bool = False  # the client's postcodes stand in for the areas
    include_sent: bool = False  # also the leads that the account has had before
    format: Format = Format.XLSX
    columns: tuple[Column, ...] = ()  # empty: the usual ones

"""The kinds of file that a list can be, and the columns and layouts that it can have."""

from enum import StrEnum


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
    CLAIMED = "claimed"
    HOURS = "hours"
    CID = "cid"
    PLACE_ID = "place_id"
    LATITUDE = "latitude"
    LONGITUDE = "longitude"
    COUNTRY = "country"
    TIME_ZONE = "time_zone"
    BRAND = "brand"


class Layout(StrEnum):
    """Whose importer a list is written for."""

    PLAIN = "plain"
    HUBSPOT = "hubspot"
    PIPEDRIVE = "pipedrive"
    GOHIGHLEVEL = "gohighlevel"
    INSTANTLY = "instantly"


def layout_for(chosen: Layout | None, usual: Layout | None, *, has_own_shape: bool) -> Layout:
    """A client's *usual* layout gives way to chosen columns, and to a format that is not CSV."""
    return chosen or (usual if usual and not has_own_shape else Layout.PLAIN)

"""The columns of a list, and what each holds for a lead."""

from collections.abc import Callable

from attrs import frozen

from nursery_tasks.files.formats import Column
from nursery_tasks.places.domains import is_own_website
from nursery_tasks.places.gazetteer import countries_at
from nursery_tasks.places.place import Place
from nursery_tasks.places.tracking import without_tracking
from nursery_tasks.places.websites import is_social

Cell = str | float | None


@frozen
class Definition:
    title: str
    width: int  # in letters
    cell: Callable[[Place], Cell]


def international(phone: str | None, country: str | None) -> str | None:
    """*phone* with its country code, or unchanged when it cannot be read."""
    import phonenumbers

    try:
        number = phonenumbers.parse(phone or "", country)
    except phonenumbers.NumberParseException:
        return phone
    if not phonenumbers.is_possible_number(number) or number.extension:
        return phone
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def _phone(place: Place) -> str | None:
    """A search round a pin has no country, and one near a border finds places beyond it."""
    phone, country = place.phone, place.country
    if (
        not phone
        or phone.startswith("+")
        or place.latitude is None
        or place.longitude is None
        or _is_valid(phone, country)
    ):
        return international(phone, country)
    near = countries_at(place.latitude, place.longitude, f"{place.address or ''} {place.city or ''}")
    readings = {international(phone, one) for one in [one for one in near if _is_valid(phone, one)] or near}
    return readings.pop() if len(readings) == 1 else international(phone, country)


def _is_valid(phone: str, country: str | None) -> bool:
    import phonenumbers

    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(phone, country))
    except phonenumbers.NumberParseException:
        return False


def _link(link: str | None) -> str | None:
    return link and without_tracking(link)


def _note(place: Place) -> str:
    social = place.website and is_social(place.website)
    notes = {
        "social page only": social,
        "directory page only": place.website and not (social or is_own_website(place.website)),
        "no address; map point is in the area": not place.address and place.latitude is not None,
    }
    return "; ".join(note for note, applies in notes.items() if applies)


_USUAL = {
    Column.NAME: Definition("Name", 36, lambda place: place.name),
    Column.CATEGORY: Definition("Category", 30, lambda place: ", ".join(place.types)),
    Column.PHONE: Definition("Phone", 18, _phone),
    Column.EMAIL: Definition("Email", 32, lambda place: next(iter(place.emails), None)),
    Column.WEBSITE: Definition("Website", 38, lambda place: _link(place.website)),
    Column.ADDRESS: Definition("Address", 44, lambda place: place.address),
    Column.CITY: Definition("City", 18, lambda place: place.city),
    Column.POSTCODE: Definition("Postcode", 12, lambda place: place.postcode),
    Column.RATING: Definition("Rating", 10, lambda place: place.rating),
    Column.REVIEWS: Definition("Reviews", 11, lambda place: place.review_count),
    Column.OTHER_EMAILS: Definition("Other emails", 32, lambda place: ", ".join(place.emails[1:])),
    Column.EMAIL_PAGE: Definition("Email page", 38, lambda place: _link(place.email_page)),
    Column.EMAIL_NOTE: Definition("Email note", 26, lambda place: place.email_note),
    Column.SOCIAL: Definition("Social", 38, lambda place: " ".join(place.socials)),
    Column.NOTE: Definition("Note", 34, _note),
    # Last, where its long addresses run over nothing.
    Column.MAP: Definition("Map", 24, lambda place: place.link),
}
_EXTRA = {
    Column.CLAIMED: Definition(
        "Claimed", 11, lambda place: {True: "yes", False: "no", None: None}[place.claimed]
    ),
    Column.HOURS: Definition("Opening hours", 60, lambda place: " | ".join(map(": ".join, place.hours))),
    Column.CID: Definition("CID", 23, lambda place: place.cid),
    Column.PLACE_ID: Definition("Place ID", 38, lambda place: place.place_id),
    Column.LATITUDE: Definition("Latitude", 13, lambda place: place.latitude),
    Column.LONGITUDE: Definition("Longitude", 13, lambda place: place.longitude),
    Column.COUNTRY: Definition("Country", 11, lambda place: place.country and place.country.upper()),
    Column.TIME_ZONE: Definition("Time zone", 22, lambda place: place.time_zone),
    Column.BRAND: Definition("Brand", 24, lambda place: place.brand),
}
COLUMNS = _USUAL | _EXTRA
EMAIL_COLUMNS = (Column.EMAIL, Column.OTHER_EMAILS, Column.EMAIL_PAGE, Column.EMAIL_NOTE, Column.SOCIAL)


def usual_columns(*, emails: bool) -> tuple[Column, ...]:
    return tuple(column for column in _USUAL if emails or column not in EMAIL_COLUMNS)

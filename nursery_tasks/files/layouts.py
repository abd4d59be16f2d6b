"""The columns that each CRM's importer takes, and what it needs of a lead. Pure."""

from collections.abc import Callable, Mapping

from attrs import frozen

from nursery_tasks.files.columns import COLUMNS, Cell
from nursery_tasks.files.formats import Column, Layout
from nursery_tasks.places.chains import is_chain
from nursery_tasks.places.domains import is_platform, is_shared_host
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes.countries import english_name
from nursery_tasks.places.websites import front_page_host

Reader = Callable[[Place], Cell]


@frozen
class Importer:
    title: str
    columns: Mapping[str, Reader]
    phone: str  # the header of the column that holds it
    needs: tuple[str, ...] = ()  # It refuses a row that has none of these.
    identity: str | None = None  # It merges the rows that agree in this.


def _town(place: Place) -> str | None:
    return place.city and place.city.partition(",")[0]


def _street(place: Place) -> str | None:
    """The address up to its town or postcode, which have columns of their own."""
    parts, town = (place.address or "").split(", "), _town(place)
    for number, part in enumerate(parts):
        # A house number can equal the postcode, and a street can bear the town's name.
        if part == town or (number and place.postcode and place.postcode in part):
            return ", ".join(parts[:number])
    return place.address


def _domain(place: Place) -> str | None:
    """Only where it stands for this one business."""
    host = front_page_host(place.website or "")
    return None if not host or is_platform(host) or is_shared_host(host) or is_chain(place) else host


def _contact(place: Place) -> str | None:
    """Pipedrive keeps a phone and an e-mail on a person, who must have a name."""
    return place.name if place.phone or place.emails else None


_name, _phone, _email, _website, _address, _postcode = (
    COLUMNS[column].cell
    for column in (Column.NAME, Column.PHONE, Column.EMAIL, Column.WEBSITE, Column.ADDRESS, Column.POSTCODE)
)

IMPORTERS = {
    Layout.HUBSPOT: Importer(
        "HubSpot",
        {
            "Company name": _name,
            "Company domain name": _domain,
            "Phone Number": _phone,
            "Street Address": _street,
            "City": _town,
            "Postal Code": _postcode,
            "Country/Region": lambda place: place.country and english_name(place.country.upper()),
            "Website URL": _website,
        },
        phone="Phone Number",
        identity="Company domain name",
    ),
    Layout.PIPEDRIVE: Importer(
        "Pipedrive",
        {
            "Organization - Name": _name,
            "Organization - Address": _address,
            "Person - Name": _contact,
            "Person - Phone": _phone,
            "Person - Email": _email,
            "Lead - Title": _name,
        },
        phone="Person - Phone",
    ),
    Layout.GOHIGHLEVEL: Importer(
        "GoHighLevel",
        {
            "First Name": lambda _: None,
            "Last Name": lambda _: None,
            "Email": _email,
            "Phone": _phone,
            "Company": _name,
            "Tags": lambda place: place.types[0].replace(",", "") if place.types else None,
        },
        phone="Phone",
        needs=("Phone", "Email"),
    ),
    Layout.INSTANTLY: Importer(
        "Instantly",
        {"Email": _email, "Company Name": _name, "Website": _website, "Phone": _phone},
        phone="Phone",
        needs=("Email",),
    ),
}

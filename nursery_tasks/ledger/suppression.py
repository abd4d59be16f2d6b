"""Which businesses an account must not get: those on its or its client's lists, and the forgotten."""

from collections.abc import Sequence
from enum import StrEnum

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.place import Place

SQL = load_statements(__file__)


class Standing(StrEnum):
    SUPPRESSED = "suppressed"
    FORGOTTEN = "forgotten"


async def screen(
    connection: Connection, account_id: int, client_tag: str | None, places: Sequence[Place]
) -> list[Standing | None]:
    """One entry for each place. A business that is both forgotten and on a list is forgotten."""
    ((lists, any_forgotten),) = await connection.fetch(SQL["in_force"], account_id, client_tag)
    if not lists and not any_forgotten:
        return [None] * len(places)
    given = [
        {
            "position": position,
            "id": place.place_id,
            "cid": place.cid,
            "website": place.website,
            "emails": place.emails,
            "phone_key": phone_key(place) if lists else None,
        }
        for position, place in enumerate(places)
    ]
    return [
        standing and Standing(standing) for (standing,) in await connection.fetch(SQL["screen"], lists, given)
    ]


def phone_key(place: Place) -> str | None:
    """In E.164, or else as national digits: a place does not always show its country."""
    if not place.phone:
        return None
    import phonenumbers

    try:
        number = phonenumbers.parse(place.phone, place.country)
    except phonenumbers.NumberParseException:
        return "national:" + "".join(filter(str.isdigit, place.phone)).lstrip("0")
    return "phone:" + phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)

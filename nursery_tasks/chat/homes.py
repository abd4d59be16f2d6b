"""The countries in which a person's place names and postcodes are tried first."""

from collections.abc import Iterable
from functools import lru_cache

from nursery_tasks.whatsapp.ids import is_lid, phone_of


def homes_of(client: str | None, sender: str | None, default: str) -> tuple[str, ...]:
    """Strongest first."""
    return tuple(dict.fromkeys(filter(None, (client, sender, default))))


def sender_country(aliases: Iterable[str]) -> str | None:
    """None for somebody known only by a LID, whose digits are no phone number."""
    return next(filter(None, map(_country_of, sorted(aliases))), None)


@lru_cache(maxsize=4096)
def _country_of(alias: str) -> str | None:
    if is_lid(alias) and alias[2] == ".":
        return alias[:2]
    if (digits := phone_of(alias)) is None:
        return None
    import phonenumbers

    try:
        number = phonenumbers.parse(f"+{digits}")
    except phonenumbers.NumberParseException:
        return None
    # Where countries share a code, a number in no known range counts as the largest one's.
    country = phonenumbers.region_code_for_number(number) or phonenumbers.region_code_for_country_code(
        number.country_code or 0
    )
    return country if country in phonenumbers.SUPPORTED_REGIONS else None

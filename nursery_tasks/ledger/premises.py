"""Whether two listings share a phone and a building, which makes them one business. Pure.

File a listing under its `line_key`, and ask `same_business` of those filed with it.
"""

import re
from functools import lru_cache

from attrs import frozen

from nursery_tasks.places.domains import is_own_website
from nursery_tasks.places.geometry import distance_km
from nursery_tasks.places.names import name_key, singulars
from nursery_tasks.places.place import Place
from nursery_tasks.runtime.text import fold

_KEY_DIGITS, _FEWEST_DIGITS = 8, 7
_NEAR_KM = 0.06
# Pins for one address can be a mile apart. Farther than this, it is another town's Main Street.
FAR_KM = 3

_EXTENSION = re.compile(r"(?<=\d)\W*(?:ext|x|#)")
_UNIT = re.compile(
    r"(?:\b(?:suites?|ste|units?|apt|apartment|flat|room|rm|office|shop"
    r"|sala|loja|local|oficina|bureau)\b[ .#]*|#\s*)"
    r"([a-z]?-?\d[\w-]*|[a-z]\b)"
)
_FLOOR = re.compile(
    r"\b\d+(?:st|nd|rd|th|er|e|eme|o|\.)? ?(?:floor|fl|etage|og|stock|andar|piso)\b"
    r"|\b(?:floor|fl|level|etage|piso|planta|bldg|building|box)\b\.? ?\d{1,4}\b"
)
_HOUSE_NUMBER = re.compile(r"(\d+)(?:[a-z]|bis|ter)?")
_STREET_ENDING = re.compile(r"(?<=\w{3})(?:strasse|str)$|(?<=\d)(?:st|nd|rd|th)$")
_KINDS_OF_STREET = frozenset(
    """st street str strasse ave av avda avenue avenida rd road blvd bd boulevard dr drive ln lane
    ct court pl place hwy highway pkwy parkway sq square way cir circle ter terrace trl trail
    ste suite unit rue r rua calle c via de del la le du des da do the no nr bis شارع طريق""".split()
)
_SIDES = {"north": "n", "south": "s", "east": "e", "west": "w"}
_SIDES |= {f"{one}{other}": one[0] + other[0] for one in ("north", "south") for other in ("east", "west")}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_SHORT = _SIDES | {word: str(number) for number, word in enumerate(_ORDINALS, 1)}
_EMPTY_WORDS = frozenset("the and of at in for de la le el inc llc ltd co gmbh dr s".split())


@frozen
class _Building:
    numbers: frozenset[str]  # several for "12-14" or "2/12"
    street: frozenset[str]
    sides: frozenset[str]


def line_key(phone: str | None) -> str | None:
    """The same for every spelling of a number, with or without its country's code. Others may share it."""
    digits = _line(phone)[0]
    return digits[-_KEY_DIGITS:] if len(digits) >= _FEWEST_DIGITS and len(set(digits[-7:])) > 1 else None


def same_business(one: Place, other: Place) -> bool:
    """It reads only the name, phone, address, city, postcode, country, position and website."""
    if not (key := line_key(one.phone)) or key != line_key(other.phone):
        return False
    short, long = sorted((_line(one.phone)[0], _line(other.phone)[0]), key=len)
    if not long.endswith(short) or known_apart(one, other):
        return False
    if not (_building(one) and _building(other)) and not _within(_NEAR_KM, one, other):
        return False
    # A call centre answers for many businesses, so its number alone proves nothing.
    return _related(one, other) or not (_is_call_centre(one) or _is_call_centre(other))


def known_apart(one: Place, other: Place) -> bool:
    """No third listing may join these: they are in two buildings, or tenants behind a switchboard."""
    here, there = _building(one), _building(other)
    if here and there and not _same_building(here, there, one, other):
        return True
    extensions = _differ(_line(one.phone)[1], _line(other.phone)[1])
    tenants = _differ(_unit(one), _unit(other)) and _differ(_host(one), _host(other))
    return (extensions or tenants) and not _related(one, other)


def _same_building(here: _Building, there: _Building, one: Place, other: Place) -> bool:
    if not (here.numbers <= there.numbers or there.numbers <= here.numbers):
        return False
    if here.sides and there.sides and here.sides != there.sides:
        return False
    if not (here.street <= there.street or there.street <= here.street):
        return bool(here.street & there.street and _within(_NEAR_KM, one, other))
    if (in_reach := _within(FAR_KM, one, other)) is not None:
        return in_reach
    if one.postcode and other.postcode:
        return name_key(one.postcode)[:5] == name_key(other.postcode)[:5]
    return not _differ(*(name_key((place.city or "").partition(",")[0]) for place in (one, other)))


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and one != other)


def _within(km: float, one: Place, other: Place) -> bool | None:
    if one.latitude is None or one.longitude is None or other.latitude is None or other.longitude is None:
        return None
    return distance_km(one.latitude, one.longitude, other.latitude, other.longitude) <= km


def _related(one: Place, other: Place) -> bool:
    """By a word of their names, other than the town's or the street's, or by their website."""
    shared = set(singulars(one.name)) & set(singulars(other.name))
    if shared - _EMPTY_WORDS - set(singulars(f"{one.address or ''} {other.address or ''}")):
        return True
    return _host(one) is not None and _host(one) == _host(other)


def _host(place: Place) -> str | None:
    if not (place.website and is_own_website(place.website)):
        return None
    return re.split("[/?#]", re.sub(r"^(?:\w+://)?(?:www\.)?", "", place.website.lower()))[0]


def _is_call_centre(place: Place) -> bool:
    import phonenumbers

    kinds = phonenumbers.PhoneNumberType
    try:
        kind = phonenumbers.number_type(phonenumbers.parse(place.phone or "", place.country))
    except phonenumbers.NumberParseException:
        return False
    return kind in (kinds.TOLL_FREE, kinds.SHARED_COST, kinds.PREMIUM_RATE)


@lru_cache(maxsize=8192)
def _line(phone: str | None) -> tuple[str, str]:
    """Its digits, and those of its extension."""
    number, *rest = _EXTENSION.split(fold(phone or "").replace("(0)", ""), maxsplit=1)
    return re.sub(r"\D", "", number).lstrip("0"), re.sub(r"\D", "", "".join(rest))


def _unit(place: Place) -> str | None:
    unit = _UNIT.search(fold(place.address or ""))
    return unit and unit[1].replace("-", "")


def _building(place: Place) -> _Building | None:
    return _read_building(place.address or "", place.postcode or "")


@lru_cache(maxsize=8192)
def _read_building(address: str, postcode: str) -> _Building | None:
    """From the first part of *address* that has a house number and a street."""
    text = _FLOOR.sub(",", _UNIT.sub(",", re.sub(r"\(.*?\)", "", fold(address))))
    if code := re.findall(r"[^\W_]", fold(postcode)):
        text = re.sub(rf"(.*)\b{'[ -]?'.join(code)}(?:-\d{{4}})?\b", r"\1,", text, count=1)
    text = re.sub(r"(?<=[^\d,]),\s*(?=\d+[a-z]?\s*(?:,|- |$))", " ", text)  # "Calle Mayor, 5"
    for part in re.split(r"[,،]| - ", text):
        words = name_key(part).split()
        numbers = {word: match[1] for word in words if (match := _HOUSE_NUMBER.fullmatch(word))}
        named = {_SHORT.get(word) or _STREET_ENDING.sub("", word) for word in words if word not in numbers}
        if numbers and named:
            sides = named.intersection(_SIDES.values())
            street = named - sides - _KINDS_OF_STREET or named
            return _Building(frozenset(numbers.values()), frozenset(street), frozenset(sides))
    return None

"""Postcodes, their ranges, and where they lie."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from attrs import evolve

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer.by_name import by_name, postal_regions
from nursery_tasks.places.gazetteer.entries import country_name, state_of
from nursery_tasks.places.gazetteer.ranking import MAX_CHOICES, UNMISTAKABLE, Homes, Match
from nursery_tasks.places.gazetteer.tables import rows, rows_beginning, rows_from
from nursery_tasks.places.geometry import KM_PER_DEGREE
from nursery_tasks.places.names import name_key
from nursery_tasks.places.postcodes import read_postcode
from nursery_tasks.places.postcodes.formats import BRITISH_COUNTRIES
from nursery_tasks.runtime.text import fold

MAX_RANGE = 1_000  # postcodes that one look-up lists

_WORDS = re.compile(
    r"\b(?:zip ?codes?|zips?|post(?:al)? ?codes?|pin ?codes?|cod(?:e|igo) postal|postleitzahl|cp|cep|plz)\b:?"
)
_POSTCODE = re.compile(
    r"(?<![\w-])(?:(?P<IE>(?:[a-z]\d\d|d6w) ?(?!\d[a-z]{2}\b)(?=[a-z]*\d)[a-z][a-z\d]{3})"
    r"|(?P<CA>[a-z]\d[a-z](?: ?\d[a-z]\d)?)|(?P<GB>[a-z]{1,2}\d[a-z\d]?(?: ?\d[a-z]{2})?)"
    r"|(?P<BR>\d{5}-\d{3})|(?P<PT>\d{4}-\d{3})|(?P<US>\d{5}(?:-\d{4})?)|(?P<JP>\d{3}-\d{4})|(?P<PL>\d\d-\d{3})"
    r"|(?P<NL>\d{4} ?[a-z]{2}(?=$|,| [a-z]{3}))|\d{4,8}|^\d{3} \d\d)(?![\w-])"
)
_RANGE = re.compile(r"(?<![\w-])(\d{4,6}) ?(?:[-–—]|\.\.|to|through|thru|bis|a|al|ate) ?(\d{4,6})(?![\w-])")
# Where bare digits that are no code at home are looked for.
_LARGE_MARKETS = ("US", "DE", "FR", "ES", "IT", "MX", "IN")
# The table has too few of their codes to say that one does not exist.
_PARTLY_KNOWN = ("BR", "AR", "CL", "CN", "MA", "MT", "IE")
_DOUBTFUL_POINTS = ("IN",)


def by_postcode(typed: str, homes: Homes) -> Match | None:
    """A postcode or a range, alone or beside the name of its town, region or country."""
    text = _WORDS.sub(" ", fold(typed)).strip()
    ends = _RANGE.search(text)
    found = ends if ends and len(ends[1]) == len(ends[2]) else _POSTCODE.search(text)
    if not found:
        return None
    beside = name_key(text[: found.start()] + " " + text[found.end() :])
    code = found[1] if found is ends else found[0].upper()
    shape = None if found is ends else found.lastgroup
    if shape == "US" and (len(code) > 5 or "zip" in typed.lower()):
        code, homes = code[:5], ("US",) if len(code) > 5 else (*homes, "US")
    named: tuple[Area, ...] = ()
    if beside:
        if any(state.key == f"US.{state_of_zip(code)}" for state in postal_regions(beside)):
            beside = "usa"
        if not (match := by_name(beside, homes)):
            return None
        named = match.areas
    countries = [area.country for area in named if area.country] or list(homes)
    if found is ends:
        return _range(code, found[2], countries or ["US"])
    if named:
        areas = _beside(code, named) or _beside(code, _namesakes(beside, homes, code))
    else:
        areas = _alone(code, shape, homes)
    return Match(areas, UNMISTAKABLE) if areas else None


def _range(first: str, last: str, countries: list[str]) -> Match | None:
    # Four digits are no range of ZIPs, though they begin some.
    for country in (country for country in countries if _read(first, country)):
        if listed := list(islice(_rows_between(first, last, country), MAX_RANGE + 1)):
            too_many = len(listed) > MAX_RANGE
            return None if too_many else Match(tuple(_areas(listed, country)), UNMISTAKABLE, together=True)
    return None


def _namesakes(name: str, homes: Homes, code: str) -> tuple[Area, ...]:
    """The likeliest town of that name had no such code, but one in another country may."""
    countries = (country for country in (*homes, *_LARGE_MARKETS) if _row(code, country))
    matches = (by_name(f"{name} {name_key(country_name(country))}", homes) for country in countries)
    return next((match.areas for match in matches if match), ())


def _beside(code: str, named: tuple[Area, ...]) -> tuple[Area, ...]:
    pairs = [(area, place) for place in named if place.country and (area := _read(code, place.country))]
    if not pairs:
        return ()

    def away(pair: tuple[Area, Area]) -> float:
        km = pair[0].km_to(pair[1].latitude, pair[1].longitude)
        return float("inf") if km is None else km

    area, town = min(pairs, key=away)
    if area.country == "US" or not town.radius_km:
        return (area,)
    if away((area, town)) > town.radius_km:
        if area.latitude is not None and area.country not in _DOUBTFUL_POINTS:
            return (area,)
        position = {"latitude": town.latitude, "longitude": town.longitude, "radius_km": town.radius_km}
        area = evolve(area, **position, region=town.region)  # type: ignore[arg-type]
    return (evolve(area, label=f"{area.postcode} {town.label}"),)


def _alone(code: str, shape: str | None, homes: Homes) -> tuple[Area, ...]:
    at_home = [area for home in homes if (area := _read(code, home))]
    if at_home and (at_home[0].latitude is not None or not _is_listed_whole(at_home[0].country)):
        return (at_home[0],)
    if not code.isdecimal() or (not homes and shape == "US" and state_of_zip(code)):
        # Letters or a hyphen give the country away.
        areas = [*at_home, *(area for country in (shape, "GB") if country and (area := _read(code, country)))]
        return tuple(sorted(areas, key=lambda area: area.latitude is None)[:1])
    countries = dict.fromkeys([*homes, *(_LARGE_MARKETS if len(code) > 4 else ())])
    known = [area for country in countries if _row(code, country) and (area := _read(code, country))]
    if not at_home and not known and shape == "US":
        return (Area(code, None, code, kind="postcode"),)
    # It may be a new code at home, so that is offered too.
    return (*at_home[:1], *known)[:MAX_CHOICES]


def _is_listed_whole(country: str | None) -> bool:
    return country not in _PARTLY_KNOWN and any(rows_beginning("postcodes", f"{country} "))


def _read(code: str, country: str) -> Area | None:
    postcode = read_postcode(code, country)
    # A spreadsheet drops leading zeros but a thumb does not: "1000" is no ZIP.
    if postcode is None or postcode[0] != code[0]:
        return None
    return _area(postcode, country, _row(postcode, country))


def _row(postcode: str, country: str) -> list[str] | None:
    """For some countries the table has only the first half of each code."""
    whole, half = re.sub("[ -]", "", postcode), re.split("[ -]", postcode)[0]
    codes = [whole, half + "000" if country == "BR" else half]
    if country == "AR":
        codes.append(re.sub(r"\D", "", whole))
    return next((row for code in codes for row in rows("postcodes", f"{country} {code}")), None)


def _area(postcode: str, country: str, row: list[str] | None) -> Area:
    label = postcode if country == "US" else f"{postcode}, {country_name(country)}"
    if row is None:
        return Area(label, country, postcode, kind="postcode")
    key = f"{country}.{row[1]}.p{row[0][3:]}"
    state = state_of(key)
    latitude, longitude, radius_km = map(float, row[2:])
    region = state.name if state else None
    return Area(
        label, country, postcode, latitude, longitude, radius_km, kind="postcode", region=region, key=key
    )


def _areas(table_rows: Iterable[list[str]], country: str) -> Iterator[Area]:
    return (_area(read_postcode(row[0][3:], country) or row[0][3:], country, row) for row in table_rows)


def postcodes_between(first: str, last: str, country: str) -> Iterator[Area]:
    """The known ones from *first* to *last*, both included. The ends may be first halves of codes."""
    return _areas(_rows_between(first, last, country), country)


def _rows_between(first: str, last: str, country: str) -> Iterator[list[str]]:
    low, high = sorted(re.sub("[ -]", "", end.upper()) for end in (first, last))
    last_key = f"{country} {high}"
    return takewhile(
        lambda row: row[0][: len(last_key)] <= last_key, rows_from("postcodes", f"{country} {low}")
    )


def postcodes_beginning(beginning: str, country: str) -> Iterator[Area]:
    """The known ones. In Britain they are districts, and "E" does not begin "EC1A" or "SW1" "SW19"."""
    stem = re.sub("[ -]", "", beginning.upper())
    listed = rows_beginning("postcodes", f"{country} {stem}")
    if country in BRITISH_COUNTRIES:
        follows = re.compile(r"\d.*" if stem.isalpha() else "[A-Z]?")
        listed = (row for row in listed if follows.fullmatch(row[0], 3 + len(stem)))
    return _areas(listed, country)


def postcodes_under(members: tuple[str, ...]) -> tuple[Area, ...]:
    """Those filed under any of these regions' keys, which are of one country."""
    country, beginnings = members[0][:2], tuple(f"{member}." for member in members)
    listed = rows_beginning("postcodes", f"{country} ")
    return tuple(_areas((row for row in listed if f"{country}.{row[1]}.".startswith(beginnings)), country))


def postcodes_near(area: Area, km: float) -> tuple[Area, ...]:
    """Those of its country whose centres are within *km* of its own."""
    if not area.country or area.latitude is None:
        return ()
    listed = rows_beginning("postcodes", f"{area.country} ")
    level = (row for row in listed if abs(float(row[2]) - (area.latitude or 0)) * KM_PER_DEGREE <= km)
    near = (row for row in level if (area.km_to(float(row[2]), float(row[3])) or 0) <= km)
    return tuple(_areas(near, area.country))


def zips_beginning(digits: str) -> list[str]:
    return [row[0][3:] for row in rows_beginning("postcodes", f"US {digits}")]


def state_of_zip(code: str) -> str | None:
    return next((row[1][:2] for row in rows("postcodes", f"US {code}")), None)

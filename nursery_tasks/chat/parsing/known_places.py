"""One place, as people write it: with words around its name, back to front, or with a part that we lack."""

import re
from collections.abc import Iterator
from functools import lru_cache

from attrs import evolve

from nursery_tasks.chat.parsing.vocabulary import ASIDES, CASE_ENDINGS, NOT_JUST_TOWNS
from nursery_tasks.chat.parsing.wording import fold_letters, pattern, without
from nursery_tasks.places import gazetteer
from nursery_tasks.places.area import REGIONS, Area
from nursery_tasks.places.gazetteer import Homes, Match, is_region
from nursery_tasks.places.names import name_key

MAX_PLACE_WORDS = 8
CITY = 100_000  # inhabitants

_CENTRE_KM = 3.0
_MAX_CITIES_OFFERED = 3

_ARTICLE = pattern(r"^(?:@place_article |@elided_article|@joined_in(?=\w{3}))")
_AROUND_A_PLACE = pattern(r"^(?:@place_article )?@town_of(?: |(?<=')|(?=\d))|^@place_article | @and_around$")
_THE_AREA = pattern("^@place_article .* @and_around$")
_NUMBERED = pattern(r"(?:@place_article )?(?P<number>\d\d?)\w* @numbered_district(?:,| @of|,? @likely_in)? ")
_CENTRE = pattern(r"^(?:@place_article )?@centre_of(?: |(?<='))|,? @centre$")


@lru_cache(maxsize=1024)
def look_up(text: str, homes: Homes, *, typos: bool = False) -> Match | None:
    """What the gazetteer knows by *text*."""
    if len(text.split()) > MAX_PLACE_WORDS:
        return None
    if match := gazetteer.look_up(text, homes):
        return None if _is_a_plain_word(text, match) else match
    bare = without(text, _AROUND_A_PLACE)
    numbered = _NUMBERED.match(fold_letters(text))
    district = numbered and f"{text[numbered.end() :]} {numbered['number']}"
    for name in filter(None, dict.fromkeys((without(text, _ARTICLE), bare, district, *_turned_round(text)))):
        match = gazetteer.look_up(name, homes) if name != text else None
        # "The Bay area" is not the village of Bay.
        is_vague = match and match.prominence < CITY // 4 and _THE_AREA.search(fold_letters(text))
        if match and not is_vague and not _is_a_plain_word(name, match):
            return match
    town = without(text, _CENTRE)
    if town not in ("", text) and (match := gazetteer.look_up(town, homes)) and is_town(match.areas[0]):
        towns = filter(is_town, match.areas)
        return evolve(match, areas=tuple(evolve(t, radius_km=_CENTRE_KM, radius_asked=True) for t in towns))
    return (
        (_without_case_ending(text, homes) or gazetteer.look_up(text, homes, typos=True)) if typos else None
    )


def locate(text: str, homes: Homes) -> tuple[Area, ...]:
    """One area, or several to choose from. An unknown part of a city is never taken for the city unasked."""
    if match := look_up(text, homes, typos=True):
        return match.areas
    by_name = gazetteer.locate(text, homes)
    if len(by_name) == 1 and by_name[0].latitude is None and (cities := city_in(text, homes)):
        return (*cities, evolve(by_name[0], country=by_name[0].country or _shared_country(cities)))
    return by_name


def city_in(text: str, homes: Homes) -> tuple[Area, ...]:
    """The town or postcode at either end of an address, a landmark or a district."""
    words = re.split("[ -]+", text)  # "München-Schwabing"
    ends = [(" ".join(words[cut:]), words[cut - 1].endswith(",")) for cut in range(1, len(words))]
    beginnings = [(" ".join(words[:cut]).rstrip(","), False) for cut in range(len(words) - 1, 0, -1)]
    for name, after_comma in ends[-MAX_PLACE_WORDS:] + beginnings[-MAX_PLACE_WORDS:]:
        match = look_up(name, homes)
        # A number that opens an address is a house's.
        if not match or is_wide(match.areas[0]) or (name.isdecimal() and text.startswith(name)):
            continue
        if is_meant(name, homes, 1_000 if after_comma else CITY // 2):
            return match.areas[:_MAX_CITIES_OFFERED]
    return ()


def opens_with_region(text: str, homes: Homes) -> bool:
    """After other words it is more often theirs: "Bank of America Reno"."""
    return any(_turned_round(text)) and not gazetteer.look_up(text, homes)


def is_town(area: Area) -> bool:
    return area.kind in ("town", "neighbourhood")


def is_wide(area: Area) -> bool:
    return area.kind in REGIONS


def names_a_town(text: str, homes: Homes) -> bool:
    match = look_up(text, homes)
    return match is not None and not is_wide(match.areas[0])


def is_meant(text: str, homes: Homes, prominence: int, *, abroad: int = CITY) -> bool:
    """Whether *text*, with no "in" before it, is likelier to be that place than ordinary words."""
    return name_key(text) not in NOT_JUST_TOWNS and is_prominent(text, homes, prominence, abroad=abroad)


def is_prominent(text: str, homes: Homes, prominence: int, *, abroad: int = CITY) -> bool:
    if (match := look_up(text, homes, typos=True)) is None:
        return False
    if homes and match.areas[0].country != homes[0]:
        prominence = max(prominence, abroad // 4 if match.areas[0].country in homes else abroad)
    return match.prominence >= prominence


def is_surely_a_place(text: str, homes: Homes, prominence: int = CITY // 2) -> bool:
    """As typed, with no typos: many a brand is one letter from a town, or the name of a small one."""
    return bool(look_up(text, homes)) and is_meant(text, homes, prominence)


def _is_a_plain_word(name: str, match: Match) -> bool:
    """As in "hotels near the river", though England has a village called River."""
    key = name_key(name)
    return name.islower() and match.prominence < CITY // 10 and (key in NOT_JUST_TOWNS or key in ASIDES)


def _without_case_ending(text: str, homes: Homes) -> Match | None:
    for ending, plain in CASE_ENDINGS:
        match = gazetteer.look_up(re.sub(ending, plain, text), homes) if re.search(ending, text) else None
        if match and match.prominence >= CITY // 2 and match.areas[0].country in homes[:1]:
            return match
    return None


def _turned_round(text: str) -> Iterator[str]:
    """With the region last, for "Australia Geelong" and "Texas, Austin"."""
    for gap in list(re.finditer(",? ", text))[:3]:
        region, town = text[: gap.start()], text[gap.end() :]
        if len(region) > 2 and is_region(region) and name_key(town) not in NOT_JUST_TOWNS:
            yield f"{town}, {region}"


def _shared_country(areas: tuple[Area, ...]) -> str | None:
    return areas[0].country if len({area.country for area in areas}) == 1 else None

"""What a typed place may mean. What the tables do not know is left to the provider, under the name typed."""

import re
from functools import lru_cache

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer.by_name import by_name, misspelt, postal_regions
from nursery_tasks.places.gazetteer.by_postcode import by_postcode
from nursery_tasks.places.gazetteer.entries import entry_at
from nursery_tasks.places.gazetteer.ranking import Homes, Match
from nursery_tasks.places.names import name_key
from nursery_tasks.runtime.text import one_line

MAX_NAME = 80


def warm_up() -> None:
    """Read the indexes, and import what the first look-up would."""
    for typed in ("80302", "austn tx", "rabat ma", "sw1a 1aa", "k1a 0b1"):
        locate(typed, None)


def locate(typed: str, homes: Homes | str | None) -> tuple[Area, ...]:
    """The areas that *typed* may mean: one, several to choose from, or just the name for the provider.

    A range gives all its postcodes; `Match.together` tells those from choices.
    """
    match = look_up(typed, homes, typos=True)
    if match:
        return match.areas
    label = one_line(typed, MAX_NAME)
    words = name_key(label).split()
    # Two letters are too often something else: "Pune MH" is not in the Marshall Islands.
    ends = (" ".join(words[start:]) for start in range(1, len(words)))
    countries = {
        entry.country
        for end in ends
        for entry in postal_regions(end)
        if len(end) > 2 or entry.kind == "country"
    }
    return (Area(label, countries.pop() if len(countries) == 1 else None),)


def look_up(typed: str, homes: Homes | str | None, *, typos: bool = False) -> Match | None:
    """What the tables know by the whole of *typed*. A region has a middle but no radius.

    *homes* is the person's countries, strongest first, or the only one.
    """
    if len(typed) > MAX_NAME:
        return None
    homes = (homes,) if isinstance(homes, str) else homes or ()
    key = name_key(typed)
    if re.search(r"\d", typed):
        # "Paris 11e" is a name.
        return by_postcode(typed, homes) or (by_name(key, homes) if re.match(r"\D{4}", key) else None)
    return by_name(key, homes) or (misspelt(key, homes) if typos else None)


def is_region(typed: str) -> bool:
    """Whether *typed* is a country, or a state that addresses name, in full or abbreviated."""
    return bool(postal_regions(name_key(typed)))


def region_names(area: Area) -> tuple[str, ...]:
    """The code and the name, by `name_key`, of the state that *area* is; none if addresses do not name it."""
    regions = postal_regions(name_key(area.label.partition(",")[0]))
    states = (entry for entry in regions if entry.country == area.country and entry.code)
    return tuple(name_key(name) for state in states for name in (state.code, state.name))


@lru_cache(maxsize=256)
def countries_with_state(typed: str) -> tuple[str, ...]:
    """The countries whose addresses have a state of this name or abbreviation."""
    return tuple(entry.country for entry in postal_regions(name_key(typed)) if entry.kind == "state")


def town_name(area: Area) -> str:
    """The town's name without the region or country in its label."""
    entry = entry_at(area.key)
    return entry.name if entry else re.sub(r"(?: [A-Z]{2,3})?(?:, .*)?$", "", area.label)

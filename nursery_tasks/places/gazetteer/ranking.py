"""Which of the places that bear one name was meant, or which to offer. Pure but for reading labels."""

import math
from collections import defaultdict
from collections.abc import Sequence

from attrs import frozen

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer.entries import (
    POSTAL_STATES,
    Entry,
    Named,
    Naming,
    country_name,
    state_key,
)

Homes = tuple[str, ...]  # the person's countries, strongest first

MAX_CHOICES = 8
UNMISTAKABLE = 1_000_000  # the prominence of a postcode, a state, or a town given with its region

_CLEAR_LEAD = 5  # how far the likeliest place must outweigh the next to be taken without asking
_ALSO_RAN = 25  # a place outweighed by more than this is not offered
_HOME_ADVANTAGE = 25  # a place in the person's own country counts as this many times its size
_LESSER_HOME_ADVANTAGE = 3
_DISCOUNT = {Naming.OTHER: 3, Naming.REMOTE: 30}
_UNCOUNTED = 300  # added to every population, since many are unknown
_VILLAGE = 500
_NEVER_PASSED_OVER = 5_000
_SMALL_ABROAD = 10_000
_TOWN = 15_000
_KNOWN_ABROAD = 100_000
_CITY = 250_000
_WORLD_CITY = 1_000_000
# Their small towns are named after the world's cities, and so are spoken of with their state.
_NEW_WORLD = ("US", "CA", "AU")
_NEEDS_ITS_STATE = 30_000


@frozen
class Match:
    areas: tuple[Area, ...]  # several when the person must choose; likeliest first
    prominence: int  # inhabitants, for judging whether a word that could be a town was meant as one
    together: bool = False  # the areas are no choices: all are meant, as the postcodes of a range are


def rank(found: Sequence[Named], homes: Homes, *, placed: bool = False) -> Match | None:
    """*placed* says that the message gave a region or country, and that all those *found* lie in it."""
    found = _each_once(found)
    if not placed:
        found = _by_home([one for one in found if _is_plausible(one, homes)], homes)
    if not found:
        return None

    def weight(one: Named) -> float:
        return (one.entry.population + _UNCOUNTED) * _advantage(one.entry, homes) / _discount(one)

    best, *others = sorted(found, key=weight, reverse=True)
    others = [one for one in others if not _is_same(one.entry, best.entry)]
    owed = [one for one in others if _is_owed_a_question(one, best, homes)]
    rivals = [best]
    if owed or (others and weight(best) < _CLEAR_LEAD * weight(others[0])):
        rest = [one for one in others if one not in owed and weight(one) * _ALSO_RAN >= weight(best)]
        rivals += [*owed, *rest][: MAX_CHOICES - 1]
        rivals.sort(key=lambda one: (one.entry.country not in homes[:1], -weight(one)))
    # Namesakes with one label cannot be told apart in a list.
    areas: dict[str, Area] = {}
    for area in (one.entry.area() for one in rivals):
        areas.setdefault(area.label, area)
    if placed:
        return Match(tuple(areas.values()), UNMISTAKABLE)
    if (
        homes
        and best.entry.population < _SMALL_ABROAD
        and all(one.entry.country != homes[0] for one in rivals)
    ):
        # It may as well be a neighbourhood at home that the tables lack.
        unknown = Area(f"{best.entry.name}, {country_name(homes[0])}", homes[0])
        if best.entry.kind != "country":
            return Match((*list(areas.values())[: MAX_CHOICES - 1], unknown), _prominence(best, homes))
    return Match(tuple(areas.values()), _prominence(best, homes))


def _advantage(entry: Entry, homes: Homes) -> int:
    if entry.country in homes[:1]:
        return _HOME_ADVANTAGE
    return _LESSER_HOME_ADVANTAGE if entry.country in homes else 1


def _discount(one: Named) -> int:
    # A region's people are spread out, and it is less often what an order means.
    return _DISCOUNT.get(one.naming, 1) * (3 if one.entry.kind == "county" else 1)


def _each_once(found: Sequence[Named]) -> list[Named]:
    """Without the regions that are named after their town, or that fill a region of the same name."""
    regions = [one for one in found if one.entry.is_region]
    dropped = set()
    by_state = defaultdict(list)
    for one in found:
        for key in {one.entry.country, state_key(one.entry.key)}:
            by_state[key].append(one)
    for outer in regions:
        for inner in by_state[state_key(outer.entry.key)]:
            if inner is outer or not outer.entry.holds(inner.entry.key):
                continue
            if _gives_its_name(inner, outer.entry):
                dropped.add(outer)
            elif inner.entry.is_region and not (
                outer.entry.kind == "country" and inner.entry.population > _CITY
            ):
                dropped.add(inner)
    return [one for one in found if one not in dropped]


def _gives_its_name(town: Named, region: Entry) -> bool:
    if town.entry.is_region or town.naming > Naming.OTHER:
        return False
    if region.kind == "county":
        return town.entry.population * (100 if town.naming == Naming.OWN else 10) >= region.population
    if region.kind == "country":
        return town.entry.name == region.name and town.entry.population * 20 >= region.population
    large = town.entry.population * (50 if town.naming == Naming.OWN else 10) >= region.population
    return large and region.country not in _NEW_WORLD


def _is_plausible(one: Named, homes: Homes) -> bool:
    """With no region to go by. Other names come from every language, so many are plain words in ours."""
    entry, at_home = one.entry, not homes or one.entry.country in homes
    if one.naming == Naming.ABBREVIATION:
        return entry.country in (homes or ("US",))
    if one.naming == Naming.REMOTE:
        return entry.country in homes[:1] or entry.population >= _WORLD_CITY
    if at_home or entry.kind == "country":
        return True
    if one.naming == Naming.OTHER or entry.kind == "neighbourhood":
        return entry.population >= _TOWN
    return entry.population >= _VILLAGE


def _by_home(found: list[Named], homes: Homes) -> list[Named]:
    """Without those that a place at home rules out."""
    if any(one.naming == Naming.OWN and one.entry.population >= _TOWN for one in found):
        found = [one for one in found if one.naming != Naming.REMOTE]
    home = homes[0] if homes else None
    ours = [one for one in found if one.entry.country == home and one.naming != Naming.REMOTE]
    if not ours:
        return found
    if any(map(_beats_all_abroad, ours)):
        return ours
    if home in _NEW_WORLD and all(one.entry.population < _NEEDS_ITS_STATE for one in ours):
        famous = [one for one in found if one.naming == Naming.OWN and one.entry.population >= _WORLD_CITY]
        if any(one.entry.kind != "county" for one in famous):
            return famous
    if any(one.naming == Naming.OWN for one in ours):
        return [one for one in found if one in ours or one.entry.population >= _KNOWN_ABROAD]
    return found


def _beats_all_abroad(one: Named) -> bool:
    entry = one.entry
    if entry.is_region:
        return one.naming != Naming.OTHER or entry.kind == "state"
    if entry.kind == "town" and entry.country not in _NEW_WORLD:
        return entry.population >= (_TOWN if one.naming == Naming.OWN else _KNOWN_ABROAD)
    return one.naming == Naming.OWN and entry.population >= _KNOWN_ABROAD


def _is_same(entry: Entry, best: Entry) -> bool:
    """A city's centre is often listed again, as a part of it."""
    return best.reaches(entry) and entry.country == best.country and not entry.is_region


def _is_owed_a_question(one: Named, best: Named, homes: Homes) -> bool:
    """Whether *one* may not be passed over in silence, whatever the weights say."""
    entry, winner = one.entry, best.entry
    if entry.country == winner.country:
        kinds = {entry.kind, winner.kind}
        least = _TOWN if kinds == {"town", "county"} else _CITY if kinds == {"town", "state"} else math.inf
        return one.naming == best.naming == Naming.OWN and min(entry.population, winner.population) >= least
    if entry.kind == "country":
        return winner.country not in homes[:1] and one.naming == Naming.OWN
    if entry.country not in homes[:1] or one.naming != Naming.OWN:
        return False
    return entry.population >= _NEVER_PASSED_OVER


def _prominence(best: Named, homes: Homes) -> int:
    entry = best.entry
    if entry.is_region and best.naming == Naming.OTHER:
        return _VILLAGE  # in Arabic, Kentucky is above all a restaurant
    if entry.kind == "country" or (entry.kind == "state" and entry.country in POSTAL_STATES):
        return UNMISTAKABLE
    abroad = bool(homes) and entry.country not in homes
    if best.naming == Naming.REMOTE:
        return entry.population // _DISCOUNT[Naming.REMOTE]
    if entry.is_region:
        # Many are called Central, or Western.
        return min(entry.population, _TOWN if abroad else _CITY)
    return max(entry.population, _VILLAGE) // (3 if abroad and best.naming == Naming.OTHER else 1)

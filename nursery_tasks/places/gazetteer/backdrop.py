"""What a map with no tiles shows of a view: borders, towns and postcodes. It needs a thread."""

from collections.abc import Iterator
from functools import lru_cache
from heapq import nlargest
from typing import NamedTuple

from attrs import frozen

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer.around import counties_in
from nursery_tasks.places.gazetteer.by_postcode import postcodes_near
from nursery_tasks.places.gazetteer.contents import rings_of
from nursery_tasks.places.gazetteer.entries import Entry, towns_under
from nursery_tasks.places.geometry import distance_km
from nursery_tasks.places.outline import Extent, Point

_WIDEST_DEGREES = 100
_MOST_COUNTIES = 400  # Of a wider view, only the states are shown.
_MOST_STATES = 1200
_MOST_LABELS = 400
_TOWNS_OF_A_STATE = 15
_POSTCODES_WITHIN_KM = 45


class Label(NamedTuple):
    latitude: float
    longitude: float
    text: str
    people: int = 0


@frozen
class Backdrop:
    states: list[list[Point]]  # rings
    counties: list[list[Point]]
    towns: list[Label]  # the largest first
    postcodes: list[Label]


def backdrop_of(view: Extent) -> Backdrop:
    # With those nearby, since a county is filed only where it has a town.
    counties = counties_in(view.widened(30)) if view.east - view.west <= _WIDEST_DEGREES else []
    states = list(dict.fromkeys(key.rpartition(".")[0] for key in counties))[:_MOST_STATES]
    if len(counties) > _MOST_COUNTIES:
        counties, towns = [], [town for state in states for town in _largest_towns(state)]
    else:
        towns = [town for county in counties for town in towns_under(county)]
    shown = nlargest(_MOST_LABELS, (town for town in towns if _holds(view, town)), key=_weight)
    return Backdrop(
        [ring for key in states for ring in _rings(key)],
        [ring for key in counties for ring in _rings(key)],
        [Label(town.latitude, town.longitude, town.name, _weight(town)) for town in shown],
        list(_postcodes_in(view, {key[:2] for key in counties}))[:_MOST_LABELS],
    )


def _postcodes_in(view: Extent, countries: set[str]) -> Iterator[Label]:
    latitude, longitude = (view.south + view.north) / 2, (view.west + view.east) / 2
    if (km := distance_km(latitude, longitude, view.north, view.east)) <= _POSTCODES_WITHIN_KM:
        for country in sorted(countries):
            for code in postcodes_near(Area("", country, None, latitude, longitude), km):
                yield Label(code.latitude or 0, code.longitude or 0, code.postcode or "")


@lru_cache(maxsize=_MOST_STATES)
def _largest_towns(state: str) -> list[Entry]:
    return nlargest(_TOWNS_OF_A_STATE, towns_under(state), key=_weight)


def _weight(town: Entry) -> int:
    """A city's name goes before those of its parts."""
    return town.population // 20 if town.parent else town.population


def _holds(view: Extent, town: Entry) -> bool:
    return view.south <= town.latitude <= view.north and view.west <= town.longitude <= view.east


def _rings(key: str) -> list[list[Point]]:
    return [ring for polygon in rings_of(Area("", key=key)) or () for ring in polygon]

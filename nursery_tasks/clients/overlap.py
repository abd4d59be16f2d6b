"""How much of an area lies in a territory, whatever their kinds, and what is left of it there."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import product

from attrs import evolve

from nursery_tasks.clients.territory_areas import entries_of, homes_of, outermost, postcodes_of
from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import (
    Homes,
    nearest_town,
    postcodes_in,
    postcodes_near,
    towns_near,
    within,
)
from nursery_tasks.places.outline import Extent
from nursery_tasks.places.postcodes import Territory, read_entry
from nursery_tasks.places.postcodes.ranges import THROUGH
from nursery_tasks.places.region import region_of

_WIDEST_POSTCODE_KM = 20
_RIVALS_KM = 30
_SHARED = 1.5  # a postcode serves each town that is at most this much further off than the nearest, in radii
_GRID = 9
_SAMPLE = 200


class Overlap(Enum):
    NONE = auto()
    PART = auto()  # or it cannot be told
    WHOLE = auto()


def overlap(area: Area, territory: Territory, home: str) -> Overlap:
    """*home* is the default country."""
    if area.latitude is not None and not area.postcode and not _is_known_place(area):
        found = {_shape_in_places(area, territory.named), _in_postcodes(area, territory, home)}
    else:
        found = {*(_in_place(area, place) for place in territory.named), _in_postcodes(area, territory, home)}
    return next((best for best in (Overlap.WHOLE, Overlap.PART) if best in found), Overlap.NONE)


def areas_to_search(areas: Sequence[Area], territory: Territory, home: str) -> tuple[Area, ...]:
    """A region gives way to the territory's parts in it. A town takes fewer calls than its postcodes do."""
    found: list[Area] = []
    for area in areas:
        found += (area.is_region and clip(area, territory, home)) or [area]
    return tuple(dict.fromkeys(found))


def clip(area: Area, territory: Territory, home: str) -> list[Area]:
    """What to search for the part of *area* that is in the territory."""
    share = overlap(area, territory, home)
    if share is Overlap.NONE:
        return []
    if share is Overlap.WHOLE or area.postcode or not _is_known_place(area):
        return [area]
    places = [place for place in territory.named if _in_place(place, area) is not Overlap.NONE]
    if not all(within(place, area) for place in places):
        return [area]
    has_postcodes = _in_postcodes(area, territory, home) is not Overlap.NONE
    codes = [code for code in _postcodes_of(area) if _reaches(territory, code)] if has_postcodes else []
    return list(outermost([*places, *codes])) or [area]


def _is_known_place(area: Area) -> bool:
    """One of the gazetteer's, and not a circle around it."""
    return bool(area.key) and not (area.radius_asked or area.nearby or area.outline)


def _in_place(area: Area, place: Area) -> Overlap:
    """In one town or region."""
    if area.country not in (None, place.country):
        return Overlap.NONE
    if within(area, place):
        return Overlap.WHOLE
    if not area.key:
        return Overlap.PART
    if area.postcode:
        return Overlap.PART if not place.is_region and _serves(area, place) else Overlap.NONE
    if within(place, area):
        return Overlap.PART
    if area.is_region or place.is_region:
        region, town = (area, place) if area.is_region else (place, area)
        # New York is filed in one of its five counties.
        crosses = region.kind == "county" and not town.is_region and _has_part_in(town, region)
        return Overlap.PART if crosses else Overlap.NONE
    km, radii = area.km_to(place.latitude, place.longitude) or 0, (area.radius_km or 0, place.radius_km or 0)
    # Which city a neighbourhood belongs to is partly a guess.
    return Overlap.PART if "neighbourhood" in (area.kind, place.kind) and km < max(radii) else Overlap.NONE


def _has_part_in(town: Area, county: Area) -> bool:
    if (town.km_to(county.latitude, county.longitude) or 0) > 2 * _RIVALS_KM:
        return False
    return any(within(part, town) and within(part, county) for part in towns_near(town, town.radius_km or 0))


def _in_postcodes(area: Area, territory: Territory, home: str) -> Overlap:
    homes = homes_of(territory, home)
    if not (entries := entries_of(territory, homes)):
        return Overlap.NONE
    if not area.postcode and area.country not in (None, *homes) and _lie_elsewhere(entries, area.country):
        return Overlap.NONE
    if codes := [area] if area.postcode else _postcodes_of(area):
        if all(territory.admits(code.postcode or "", code.country) for code in codes):
            return Overlap.WHOLE
        return Overlap.PART if any(_reaches(territory, code) for code in codes) else Overlap.NONE
    # Its postcodes are not known, so only its country can rule it out.
    fits = not area.country or any(read_entry(entry.partition(THROUGH)[0], area.country) for entry in entries)
    return Overlap.PART if fits else Overlap.NONE


def _lie_elsewhere(entries: Mapping[str, Homes], country: str | None) -> bool:
    """Digits name no country. A list whose codes are all known at home is taken to be there."""
    sample = list(entries.items())[:: math.ceil(len(entries) / _SAMPLE)]
    return all(any(code.key and code.country != country for code in postcodes_of(*one)) for one in sample)


def _reaches(territory: Territory, code: Area) -> bool:
    return territory.reaches_into(code.postcode or "", code.country)


@lru_cache(maxsize=16)
def _postcodes_of(area: Area) -> Sequence[Area]:
    """The known ones that it has a part of."""
    if area.latitude is None or area.longitude is None or (area.is_region and area.key and not area.outline):
        return postcodes_in(area)
    placed = area if area.country else evolve(area, country=_country_at(area.latitude, area.longitude))
    corners = region.ground.extent.corners if (region := region_of(area)) else ()
    reach_km = max((area.km_to(y, x) or 0 for x, y in corners), default=area.radius_km or 0)
    near = postcodes_near(placed, reach_km + _WIDEST_POSTCODE_KM)
    if _is_known_place(area):
        return [code for code in near if _serves(code, area)]
    touched = [code for code in near if _km_outside(area, code) <= (code.radius_km or 0) / 2]
    return touched or sorted(near, key=lambda code: _km_outside(area, code))[:1]


def _serves(code: Area, town: Area) -> bool:
    """Postcodes have no outlines. Each is taken to belong to the towns nearest to it, for their size."""
    km = town.km_to(code.latitude, code.longitude) or 0
    if km <= (code.radius_km or 0) / 2:
        return True
    if km > (town.radius_km or 0):
        return False
    nearest = min((_radii(rival, code) for rival in _rivals(town)), default=math.inf)
    return _radii(town, code) <= _SHARED * nearest


@lru_cache(maxsize=32)
def _rivals(town: Area) -> list[Area]:
    near = towns_near(town, (town.radius_km or 0) + _RIVALS_KM)
    return [one for one in near if one.kind == "town" and not within(one, town) and not within(town, one)]


def _radii(town: Area, code: Area) -> float:
    return (town.km_to(code.latitude, code.longitude) or 0) / (town.radius_km or 1)


def _shape_in_places(shape: Area, places: Sequence[Area]) -> Overlap:
    """Of a circle or an outline, by a grid of its points."""
    if not places:
        return Overlap.NONE
    points = list(_points_of(shape))
    country = shape.country or _country_at(*points[0])
    held = [any(_holds(place, *point, country) for place in places) for point in points]
    if all(held):
        return Overlap.WHOLE
    return Overlap.PART if any(held) or any(not _km_outside(shape, one) for one in places) else Overlap.NONE


def _points_of(shape: Area) -> Iterator[tuple[float, float]]:
    assert shape.latitude is not None
    assert shape.longitude is not None
    yield shape.latitude, shape.longitude
    if region := region_of(shape):
        extents: Iterable[Extent] = [Extent.around(polygon[0]) for polygon in region.ground.polygons[:20]]
    else:
        extents = [Extent.around([(shape.longitude, shape.latitude)]).widened(0.99 * (shape.radius_km or 0))]
    for (west, south, east, north), row, column in product(extents, range(_GRID), range(_GRID)):
        point = south + (north - south) * row / (_GRID - 1), west + (east - west) * column / (_GRID - 1)
        if not _km_outside(shape, Area("", None, None, *point)):
            yield point


def _holds(place: Area, latitude: float, longitude: float, country: str | None) -> bool:
    if place.kind == "country":
        return place.country == country
    return not _km_outside(place, Area("", None, None, latitude, longitude))


def _km_outside(shape: Area, point: Area) -> float:
    """0 if *point* is inside."""
    if point.latitude is None or point.longitude is None:
        return math.inf
    if region := region_of(shape):
        if region.ground.contains(point.latitude, point.longitude):
            return 0
        return region.ground.km_to_edge(point.latitude, point.longitude, _WIDEST_POSTCODE_KM)
    return max((shape.km_to(point.latitude, point.longitude) or 0) - (shape.radius_km or 0), 0)


def _country_at(latitude: float, longitude: float) -> str | None:
    town = nearest_town(latitude, longitude)
    return town.country if town else None

"""A county, a state, a country or the operator's own outline: its ground, and where its people live."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

from attrs import evolve, frozen

from nursery_tasks.places.area import EDGE_KM, Area
from nursery_tasks.places.gazetteer import populations_around, rings_of, towns_in
from nursery_tasks.places.gazetteer.entries import state_key
from nursery_tasks.places.outline import Extent, Outline, Point, Polygon, hull, square_km, unpack

Town = tuple[Area, int]

COUNTRYSIDE = 3  # people on a square kilometre
_US_COUNTY_EDGE_KM = 1  # Its outline is finer, and the postal towns along it belong to both sides.
_BEYOND_ITS_TOWNS_KM = (6, 50)  # a region with no outline reaches further where its towns are far apart
_GRID = 24
_PEOPLE_AT_ONE_POINT = 20_000
_MOST_TOWNS = 2000
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Dwelling(NamedTuple):
    """So many people live about here."""

    latitude: float
    longitude: float
    people: float
    town_size: int = 0


@frozen(eq=False, slots=False)
class Region:
    ground: Outline
    margin_km: float  # how far beyond its ground a business of the region may lie
    towns: Sequence[Town]  # the largest first
    has_outline: bool = True  # otherwise its ground is drawn around its towns

    @cached_property
    def square_km(self) -> float:
        return sum(map(square_km, self.ground.polygons))

    @cached_property
    def dwellings(self) -> list[Dwelling]:
        west, south, east, north = self.ground.extent
        steps = [(step + 0.5) / _GRID for step in range(_GRID)]
        grid = product(
            (south + step * (north - south) for step in steps),
            (west + step * (east - west) for step in steps),
        )
        country = [point for point in grid if self.ground.contains(*point)]
        country = country or [self.ground.polygons[0][0][0][::-1]]
        in_towns = (one for town in self.towns[:_MOST_TOWNS] for one in _spread(*town))
        return [
            *(one for one in in_towns if self.ground.contains(*one[:2])),
            *(Dwelling(*point, COUNTRYSIDE * self.square_km / len(country)) for point in country),
        ]


@lru_cache(maxsize=256)
def region_of(area: Area) -> Region | None:
    """It takes long enough to need a thread."""
    if not area.is_region:
        return None
    if area.outline:
        ground = Outline(unpack(area.outline))
        return Region(ground, 0, _towns_near(ground))
    towns = towns_in(area)
    if polygons := rings_of(area):
        margin_km = _US_COUNTY_EDGE_KM if (area.country, area.kind) == ("US", "county") else EDGE_KM
        ground = Outline(polygons)
        # A coarse outline lacks small islands and spits.
        strays = [
            [Extent.around([(x, y)]).widened(margin_km).corners]
            for x, y in (_point(town) for town, _ in towns)
            if not ground.contains(y, x) and ground.km_to_edge(y, x, margin_km) > margin_km
        ]
        return Region(Outline([*polygons, *strays]) if strays else ground, margin_km, towns)
    if not towns:
        return None
    region = Region(Outline(_around(area, towns)), 0, towns, has_outline=False)
    least, most = _BEYOND_ITS_TOWNS_KM
    return evolve(region, margin_km=min(max(1.5 * math.sqrt(region.square_km / len(towns)), least), most))


def _around(area: Area, towns: Sequence[Town]) -> Iterator[Polygon]:
    """A country is drawn state by state, or it would take in its neighbours and the sea."""
    parts: dict[str, list[Point]] = {}
    for town, _ in towns:
        key = state_key(town.key or "") if area.kind == "country" else ""
        parts.setdefault(key, []).extend(Extent.around([_point(town)]).widened(1).corners)
    for key, points in parts.items():
        if polygons := rings_of(evolve(area, key=key)):
            yield from polygons
            ground = Outline(polygons)
            yield from (
                [points[at : at + 4]]
                for at in range(0, len(points), 4)
                if not ground.contains(*points[at][::-1])
            )
        elif max(points)[0] - min(points)[0] > 180:  # It lies on both sides of the date line.
            yield from ([hull(point for point in points if (point[0] < 0) == west)] for west in (True, False))
        else:
            yield [hull(points)]


def _towns_near(ground: Outline) -> list[Town]:
    """`populations_around` gives three degrees by three."""
    west, south, east, north = map(int, ground.extent)
    towns = [
        town
        for y, x in product(range(south + 1, north + 2, 3), range(west + 1, east + 2, 3))
        if ground.clip(Extent(x - 2, y - 2, x + 2, y + 2))
        for town in populations_around(y, x)
        if ground.clip(Extent.around([_point(town[0])]).widened(town[0].radius_km or 0))
    ]
    return sorted(towns, key=lambda town: -town[1])


def _point(town: Area) -> Point:
    assert town.latitude is not None
    assert town.longitude is not None
    return town.longitude, town.latitude


def _spread(town: Area, people: int) -> Iterator[Dwelling]:
    """Over a spiral, thinning out from the centre."""
    x, y = _point(town)
    points = math.ceil(people / _PEOPLE_AT_ONE_POINT)
    _, _, east, north = Extent(0, y, 0, y).widened(0.8 * (town.radius_km or 0))
    for point in range(points):
        out, turn = point / points, point * _GOLDEN_ANGLE
        latitude, longitude = y + out * (north - y) * math.sin(turn), x + out * east * math.cos(turn)
        yield Dwelling(latitude, longitude, people / points, people)

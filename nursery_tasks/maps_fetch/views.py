"""The map views that cover a town for a trade, each small enough to stay under the provider's cap."""

import math
from collections.abc import Collection, Iterator
from itertools import product
from typing import NamedTuple

from attrs import field, frozen

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import populations_around
from nursery_tasks.places.geometry import EQUATOR_KM, KM_PER_DEGREE, latitude_at, northing, wrapped
from nursery_tasks.places.outline import Extent
from nursery_tasks.places.population import inhabitants
from nursery_tasks.places.sources.source import USUAL_ZOOM

_CLOSEST_ZOOM = 18
_WIDEST_ZOOM = 10
_MARGIN = 2  # a trade may be this much denser than is usual
# Businesses crowd into the centre: shares of them, and how far each spreads, in town radii.
_SPREAD = (0.25, 0.12), (0.75, 0.4)
_SQUARES = 4  # to a degree


class View(NamedTuple):
    text: str
    latitude: float
    longitude: float
    zoom: int


class Planned(NamedTuple):
    view: View
    country: str | None
    businesses: float  # expected


class Density:
    """Where people live. It files the gazetteer's towns under each square that they reach into."""

    def __init__(self) -> None:
        self._squares: dict[tuple[int, int], dict[Area, int]] = {}
        self._filed: set[tuple[int, int]] = set()
        self._towns: set[Area] = set()

    def people_in(self, view: View, half_km: float) -> float:
        if (degrees := (int(view.latitude), int(view.longitude))) not in self._filed:
            self._filed.add(degrees)
            for town, people in populations_around(*degrees):
                if town not in self._towns:
                    self._towns.add(town)
                    for square in _squares(town.latitude or 0, town.longitude or 0, town.radius_km or 1):
                        self._squares.setdefault(square, {})[town] = people
        near: dict[Area, int] = {}
        for square in _squares(view.latitude, view.longitude, half_km):
            near |= self._squares.get(square, {})
        total = 0.0
        for town, people in near.items():
            east, north = _offset(view, town)
            for share, radii in _SPREAD:
                spread = radii * (town.radius_km or 1)
                total += people * share * _between(east, half_km, spread) * _between(north, half_km, spread)
        return total


@frozen
class Splitter:
    trade: str
    rate: float  # businesses for each inhabitant
    cap: float
    tiles: float  # the side of a view
    density: Density
    full: Collection[View]  # asked before, and cut by the cap
    split: set[View] = field(factory=set)  # those of them that it has replaced

    def cover(self, area: Area) -> Iterator[Planned]:
        """By its name if one answer can hold it. Otherwise by views, since a name overrules the position."""
        assert area.latitude is not None
        assert area.longitude is not None
        latitude, longitude, radius_km = area.latitude, area.longitude, area.radius_km or 1
        widest = self._km(latitude, 0) / (2 * radius_km)
        closest = min(max(math.floor(math.log2(widest)), _WIDEST_ZOOM), _CLOSEST_ZOOM)
        text = f"{self.trade} in {area.label}"
        widest_zoom = 0  # of the views that replace it
        for zoom in range(min(closest, USUAL_ZOOM), closest + 1):
            view = View(text, round(latitude, 5), round(longitude, 5), zoom)
            if view in self.full:
                self.split.add(view)
                widest_zoom = zoom + 1
                break
            expected = self._expected(view)
            if area.postcode and zoom == closest:
                expected = min(expected, inhabitants(area) * self.rate)
            if _MARGIN * expected <= self.cap:
                yield Planned(view, area.country, expected)
                return
        west, south, east, north = Extent.around([(longitude, latitude)]).widened(radius_km)
        # One grid for all areas, so that neighbours share their views.
        zoom = USUAL_ZOOM
        left, top = self._cell(north, west, zoom)
        right, bottom = self._cell(south, east, zoom)
        for column in range(left, right + 1):
            for row in range(top, bottom + 1):
                yield from self._split(area, column, row, zoom, widest_zoom)

    def _split(self, area: Area, column: int, row: int, zoom: int, widest_zoom: int) -> Iterator[Planned]:
        side = self.tiles / 2**zoom
        latitude = latitude_at(math.pi * (1 - 2 * (row + 0.5) * side))
        view = View(self.trade, round(latitude, 5), round((column + 0.5) * side * 360 % 360 - 180, 5), zoom)
        half = self._km(latitude, zoom) / 2
        if math.hypot(*(max(abs(km) - half, 0) for km in _offset(view, area))) > (area.radius_km or 1):
            return
        expected = self._expected(view)
        fits = zoom >= widest_zoom and _MARGIN * expected <= self.cap and view not in self.full
        if fits or zoom == _CLOSEST_ZOOM:
            yield Planned(view, area.country, expected)
            return
        if view in self.full:
            self.split.add(view)
        for right, down in (0, 0), (1, 0), (0, 1), (1, 1):
            yield from self._split(area, 2 * column + right, 2 * row + down, zoom + 1, widest_zoom)

    def _expected(self, view: View) -> float:
        return self.rate * self.density.people_in(view, self._km(view.latitude, view.zoom) / 2)

    def _km(self, latitude: float, zoom: int) -> float:
        return math.ldexp(self.tiles * EQUATOR_KM * math.cos(math.radians(latitude)), -zoom)

    def _cell(self, latitude: float, longitude: float, zoom: int) -> tuple[int, int]:
        down = (1 - northing(min(max(latitude, -85), 85)) / math.pi) / 2
        side = self.tiles / 2**zoom
        return math.floor((longitude + 180) / 360 / side), math.floor(down / side)


def _squares(latitude: float, longitude: float, km: float) -> Iterator[tuple[int, int]]:
    west, south, east, north = (
        math.floor(degrees * _SQUARES) for degrees in Extent.around([(longitude, latitude)]).widened(km)
    )
    return product(range(south, north + 1), range(west, east + 1))


def _offset(view: View, area: Area) -> tuple[float, float]:
    """In kilometres, east and north."""
    east = wrapped((area.longitude or 0) - view.longitude)
    north = (area.latitude or 0) - view.latitude
    return east * KM_PER_DEGREE * math.cos(math.radians(view.latitude)), north * KM_PER_DEGREE


def _between(offset: float, half: float, spread: float) -> float:
    """The share of a bell curve that lies within *half* of a point *offset* from its peak."""
    scale = spread * math.sqrt(2)
    return (math.erf((offset + half) / scale) - math.erf((offset - half) / scale)) / 2

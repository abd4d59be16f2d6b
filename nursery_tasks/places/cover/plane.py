"""The Web Mercator map as a plane of whole numbers, on which views meet without gaps."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any, Generic, NamedTuple, Self, TypeVar

from nursery_tasks.places.geometry import (
    EQUATOR_KM,
    KM_PER_DEGREE,
    VIEW_TILES,
    latitude_at,
    northing,
    wrapped,
)
from nursery_tasks.places.outline import Extent

_WORLD = 2**26  # a unit is 0.6 m at the equator
ZOOMS = range(3, 22)
_BAND = 2**15

Item = TypeVar("Item")
Row = TypeVar("Row", bound=tuple[Any, ...])


def project(latitude: float, longitude: float) -> tuple[int, int]:
    north = northing(min(max(latitude, -85), 85))
    return round(longitude / 360 * _WORLD), round(north / math.tau * _WORLD)


def _latitude(y: float) -> float:
    return latitude_at(y / _WORLD * math.tau)


def tile_width(zoom: int) -> int:
    return _WORLD >> zoom


class Box(NamedTuple):
    """The east and north edges are not part of it.

    A search is aimed by a square of ``VIEW_TILES``: that gives its centre and zoom, not what it shows.
    """

    west: int
    south: int
    east: int
    north: int

    @classmethod
    def aimed_at(cls, x: int, y: int, zoom: int) -> Self:
        half = VIEW_TILES * tile_width(zoom) // 2
        return cls(x - half, y - half, x + half, y + half)

    @classmethod
    def around(cls, extent: Extent) -> Self:
        west, south = project(extent.south, max(extent.west, -180))
        east, north = project(extent.north, min(extent.east, 180))
        return cls(west - 1, south - 1, east + 1, north + 1)

    @property
    def extent(self) -> Extent:
        west, east = self.west / _WORLD * 360, self.east / _WORLD * 360
        return Extent(west, _latitude(self.south), east, _latitude(self.north))

    @property
    def middle(self) -> tuple[int, int]:
        return (self.west + self.east) // 2, (self.south + self.north) // 2

    @property
    def zoom(self) -> int:
        return (VIEW_TILES * _WORLD // (self.east - self.west)).bit_length() - 1

    @property
    def centre(self) -> tuple[float, float]:
        longitude = (self.west + self.east) / 2 / _WORLD * 360
        return round(_latitude((self.south + self.north) / 2), 7), round(wrapped(longitude), 7)

    def holds(self, x: int, y: int) -> bool:
        return self.west <= x < self.east and self.south <= y < self.north

    def overlap(self, other: Self) -> int:
        width = min(self.east, other.east) - max(self.west, other.west)
        return width > 0 and width * max(min(self.north, other.north) - max(self.south, other.south), 0)

    def within(self, other: "Box") -> "Box | None":
        """The part that they share."""
        box = Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
        return box if box.west < box.east and box.south < box.north else None

    def minus(self, other: Self) -> Iterator["Box"]:
        if not self.overlap(other):
            yield self
            return
        south, north = max(self.south, other.south), min(self.north, other.north)
        pieces = (
            Box(self.west, self.south, self.east, south),
            Box(self.west, north, self.east, self.north),
            Box(self.west, south, other.west, north),
            Box(other.east, south, self.east, north),
        )
        yield from (piece for piece in pieces if piece.west < piece.east and piece.south < piece.north)


class Disc(NamedTuple):
    x: int
    y: int
    radius: int

    @classmethod
    def around(cls, latitude: float, longitude: float, radius_km: float) -> Self:
        # The map stretches towards the poles, so the scale is taken at the circle's far edge.
        edge = min(abs(latitude) + radius_km / KM_PER_DEGREE, 85)
        radius = radius_km / (EQUATOR_KM * math.cos(math.radians(edge))) * _WORLD
        return cls(*project(latitude, longitude), math.ceil(radius))

    @property
    def box(self) -> Box:
        return Box(self.x - self.radius, self.y - self.radius, self.x + self.radius, self.y + self.radius)

    @property
    def view(self) -> Box:
        """The closest one that shows all of it."""
        wide_enough = (zoom for zoom in ZOOMS if VIEW_TILES * tile_width(zoom) >= 2 * self.radius)
        return Box.aimed_at(self.x, self.y, max(wide_enough, default=ZOOMS[0]))

    def clip(self, box: Box) -> Box | None:
        """The least box around what *box* has of the disc."""
        off_x = max(box.west - self.x, self.x - box.east, 0)
        off_y = max(box.south - self.y, self.y - box.north, 0)
        if off_x**2 + off_y**2 >= self.radius**2:
            return None
        reach_x, reach_y = (math.isqrt(self.radius**2 - off**2) + 1 for off in (off_y, off_x))
        return Box(
            max(box.west, self.x - reach_x),
            max(box.south, self.y - reach_y),
            min(box.east, self.x + reach_x),
            min(box.north, self.y + reach_y),
        )


class Boxes:
    """Finds those that overlap a box without looking at them all."""

    def __init__(self) -> None:
        self._by_size: dict[int, list[Box]] = {}

    def add(self, box: Box) -> None:
        insort(self._by_size.setdefault((box.east - box.west).bit_length(), []), box)

    def overlapping(self, box: Box) -> Iterator[Box]:
        for bits, boxes in self._by_size.items():
            near = between(boxes, box.west - 2**bits, box.east)
            yield from (other for other in near if box.overlap(other))


class Spots(Generic[Item]):
    """Finds the items in a box without looking at them all."""

    def __init__(self) -> None:
        self._bands: dict[int, list[tuple[int, int, Item]]] = {}  # each from west to east

    def add(self, x: int, y: int, item: Item) -> None:
        insort(self._bands.setdefault(y // _BAND, []), (x, y, item), key=itemgetter(0))

    def within(self, box: Box) -> list[Item]:
        west, south, east, north = box
        bands = (self._bands.get(band, []) for band in range(south // _BAND, north // _BAND + 1))
        return [item for band in bands for _, y, item in between(band, west, east) if south <= y < north]


def between(rows: list[Row], west: int, east: int) -> Iterable[Row]:
    """*rows* begin with an x, and are sorted."""
    return rows[bisect_left(rows, west, key=itemgetter(0)) : bisect_left(rows, east, key=itemgetter(0))]

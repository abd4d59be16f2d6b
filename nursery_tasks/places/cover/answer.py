"""What one search showed, over all its pages."""

import math
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

from attrs import frozen

from nursery_tasks.places.cover.plane import Box, project, tile_width

_OFF_THE_MAP = 2**30
# A result more tiles than this from the centre is padding, whatever the view.
FARTHEST = 8.5
_SORTED_BY_CHANCE = 15
_WIDE_ZOOM = 10
_STRETCH = 2.7  # pi times the sine of 60 degrees of latitude


class Dot(NamedTuple):
    """A business on the plane."""

    key: str
    x: int
    y: int
    inside: bool  # the order's area

    @classmethod
    def at(cls, key: str, latitude: float | None, longitude: float | None, inside: bool) -> Self:
        x, y = (0, _OFF_THE_MAP) if latitude is None or longitude is None else project(latitude, longitude)
        return cls(key, x, y, inside)

    @property
    def placed(self) -> bool:
        return self.y != _OFF_THE_MAP


class Reach(NamedTuple):
    """Half the width and half the height of a view, in map tiles."""

    east: float
    north: float

    def around(self, aim: Box, scale: float = 1) -> Box:
        (x, y), (east, north) = aim.middle, self.at(aim.zoom, scale)
        return Box(x - east, y - north, x + east, y + north)

    def at(self, zoom: int, scale: float = 1) -> tuple[int, int]:
        tile = scale * tile_width(zoom)
        return math.ceil(self.east * tile), math.ceil(sure_of(self.north, zoom) * tile)


def sure_of(north: float, zoom: int) -> float:
    """The map's scale changes within a wide view, and a source may measure on the ground instead."""
    return north if zoom > _WIDE_ZOOM else north / (1 + _STRETCH * north / 2**zoom)


ANY_VIEW = Reach(FARTHEST, FARTHEST)


@frozen(eq=False, slots=False)
class Answer:
    aim: Box | None  # None for an area whose position is unknown
    dots: tuple[Dot, ...]
    named: bool = False  # the words named a place, which may count for more than the view

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(dot.key for dot in self.dots)

    @cached_property
    def offsets(self) -> list[tuple[float, float]]:
        """Of each result from the centre, in tiles, without sign."""
        if not self.aim:
            return []
        (x, y), tile = self.aim.middle, tile_width(self.aim.zoom)
        return [(abs(dot.x - x) / tile, abs(dot.y - y) / tile) for dot in self.dots]

    @cached_property
    def spread(self) -> bool:
        """Whether another view could tell its results apart."""
        far = {
            dot
            for dot, at in zip(self.dots, self.offsets, strict=False)
            if max(at) > FARTHEST and not dot.inside
        }
        return len({(dot.x, dot.y) for dot in self.dots if dot.placed and dot not in far}) > 1

    @cached_property
    def sorted_radius(self) -> float | None:
        """How far it goes, in tiles, if the nearest came first."""
        far = [math.hypot(*at) for dot, at in zip(self.dots, self.offsets, strict=False) if dot.placed]
        if self.named or len(set(far)) < _SORTED_BY_CHANCE:
            return None
        return far[-1] if all(one <= 1.02 * other + 0.001 for one, other in pairwise(far)) else None

    def count(self, reach: Reach) -> int:
        """The results that are no padding. Those with no position took up room as well."""
        if not self.aim:
            return sum(dot.inside for dot in self.dots)
        east, north = reach
        return sum(
            (x <= east and y <= north) or not dot.placed or (self.named and dot.inside)
            for dot, (x, y) in zip(self.dots, self.offsets, strict=True)
        )

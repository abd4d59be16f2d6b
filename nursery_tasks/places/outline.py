"""A shape on the map: polygons with holes, in degrees. Pure."""

import base64
import json
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from nursery_tasks.places.geometry import KM_PER_DEGREE

Point = tuple[float, float]  # longitude first, as in GeoJSON
Ring = Sequence[Point]  # closed or not
Polygon = Sequence[Ring]  # the outer ring, then its holes

_EDGES_IN_A_LEAF = 8
_STEPS_IN_A_DEGREE = 10**6


class Extent(NamedTuple):
    west: float
    south: float
    east: float
    north: float

    @classmethod
    def around(cls, points: Iterable[Point]) -> "Extent":
        longitudes, latitudes = zip(*points, strict=True)
        return cls(min(longitudes), min(latitudes), max(longitudes), max(latitudes))

    @property
    def corners(self) -> tuple[Point, Point, Point, Point]:
        west, south, east, north = self
        return (west, south), (east, south), (east, north), (west, north)

    def widened(self, km: float) -> "Extent":
        north = km / KM_PER_DEGREE
        east = north / math.cos(math.radians(min(max(-self.south, self.north) + north, 89)))
        return Extent(self.west - east, self.south - north, self.east + east, self.north + north)


class _Node(NamedTuple):
    extent: Extent
    children: tuple["_Node", ...] = ()
    line: Ring = ()  # a leaf's stretch of one ring
    polygon: int = 0


class Outline:
    """Its polygons may overlap. Each question looks only at the edges that are near."""

    def __init__(self, polygons: Iterable[Polygon]) -> None:
        self.polygons = tuple(polygons)
        self._root = _tree(
            [
                _Node(Extent.around(line), line=line, polygon=number)
                for number, polygon in enumerate(self.polygons)
                for ring in polygon
                for line in _stretches([*ring, ring[0]])
            ]
        )
        self.extent = self._root.extent

    def contains(self, latitude: float, longitude: float) -> bool:
        crossings = Counter(
            polygon
            for (x, y), (to_x, to_y), polygon in self._edges(Extent(longitude, latitude, math.inf, latitude))
            if (y > latitude) != (to_y > latitude)
            and longitude < x + (latitude - y) / (to_y - y) * (to_x - x)
        )
        return any(count % 2 for count in crossings.values())

    def km_to_edge(self, latitude: float, longitude: float, at_most: float) -> float:
        """From either side. Infinite when it is further than *at_most*."""
        squeeze, nearest = math.cos(math.radians(latitude)), math.inf
        for start, end, _ in self._edges(Extent(longitude, latitude, longitude, latitude).widened(at_most)):
            x, y = (start[0] - longitude) * squeeze, start[1] - latitude
            east, north = (end[0] - start[0]) * squeeze, end[1] - start[1]
            along = min(max(-(x * east + y * north) / (east**2 + north**2 or 1), 0), 1)
            nearest = min(nearest, KM_PER_DEGREE * math.hypot(x + along * east, y + along * north))
        return nearest if nearest <= at_most else math.inf

    def clip(self, extent: Extent) -> Extent | None:
        """The least extent around what *extent* has of the shape."""
        points = [corner for corner in extent.corners if self.contains(corner[1], corner[0])]
        if len(points) < 4:
            points += _outermost(self._root, extent)
        return Extent.around(points) if points else None

    def _edges(self, near: Extent) -> Iterator[tuple[Point, Point, int]]:
        west, south, east, north = near
        nodes = [self._root]
        while nodes:
            extent, children, line, polygon = nodes.pop()
            if extent[1] <= north and south <= extent[3] and extent[0] <= east and west <= extent[2]:
                nodes += children
                for index in range(1, len(line)):
                    yield line[index - 1], line[index], polygon


def pack(polygons: Iterable[Polygon]) -> str:
    """As a short text, to a tenth of a metre. It is stored with each order that uses it."""

    def steps(degrees: Iterable[float]) -> list[int]:
        return [to - at for at, to in pairwise([0, *(round(one * _STEPS_IN_A_DEGREE) for one in degrees)])]

    rings = [[[steps(axis) for axis in zip(*ring, strict=True)] for ring in polygon] for polygon in polygons]
    return base64.b64encode(zlib.compress(json.dumps(rings, separators=(",", ":")).encode())).decode()


def unpack(packed: str) -> list[Polygon]:
    def degrees(steps: list[int]) -> list[float]:
        return [at / _STEPS_IN_A_DEGREE for at in accumulate(steps)]

    return [
        [list(zip(degrees(xs), degrees(ys), strict=True)) for xs, ys in polygon]
        for polygon in json.loads(zlib.decompress(base64.b64decode(packed)))
    ]


def hull(points: Iterable[Point]) -> Ring:
    """The least convex ring around *points*."""
    ordered, ring = sorted(set(points)), list[Point]()
    for half in (ordered, ordered[::-1]):
        side: list[Point] = []
        for x, y in half:
            while len(side) > 1:
                (from_x, from_y), (via_x, via_y) = side[-2:]
                if (via_x - from_x) * (y - from_y) > (via_y - from_y) * (x - from_x):
                    break
                side.pop()
            side.append((x, y))
        ring += side[:-1]
    return ring


def square_km(polygon: Polygon) -> float:
    outer, *holes = map(_ring_square_km, polygon)
    return max(outer - sum(holes), 0)


def _ring_square_km(ring: Ring) -> float:
    twice = sum(
        (to_x - x) * (math.sin(math.radians(y)) + math.sin(math.radians(to_y)))
        for (x, y), (to_x, to_y) in zip(ring, [*ring[1:], ring[0]], strict=True)
    )
    return abs(math.degrees(twice)) / 2 * KM_PER_DEGREE**2


def _stretches(ring: Ring) -> Iterator[Ring]:
    return (ring[start : start + _EDGES_IN_A_LEAF + 1] for start in range(0, len(ring) - 1, _EDGES_IN_A_LEAF))


def _tree(nodes: list[_Node]) -> _Node:
    if len(nodes) == 1:
        return nodes[0]
    wests, souths, easts, norths = zip(*(node.extent for node in nodes), strict=True)
    extent = Extent(min(wests), min(souths), max(easts), max(norths))
    axis = extent.north - extent.south > extent.east - extent.west
    nodes.sort(key=lambda node: node.extent[axis])
    half = len(nodes) // 2
    return _Node(extent, (_tree(nodes[:half]), _tree(nodes[half:])))


def _outermost(node: _Node, extent: Extent) -> Iterator[Point]:
    """Points that span what *extent* has of the node's edges."""
    west, south, east, north = node.extent
    if extent.west <= west and extent.south <= south and east <= extent.east and north <= extent.north:
        yield from ((west, south), (east, north))
    elif west <= extent.east and south <= extent.north and extent.west <= east and extent.south <= north:
        for child in node.children:
            yield from _outermost(child, extent)
        for start, end in pairwise(node.line):
            yield from _cut(start, end, extent)


def _cut(start: Point, end: Point, extent: Extent) -> tuple[Point, ...]:
    """The ends of the part of an edge that lies in *extent*."""
    first, last = 0.0, 1.0
    for axis in (0, 1):
        low, high, step = extent[axis] - start[axis], extent[axis + 2] - start[axis], end[axis] - start[axis]
        if step:
            first, last = max(first, min(low / step, high / step)), min(last, max(low / step, high / step))
        elif not low <= 0 <= high:
            return ()
    return tuple(
        (start[0] + along * (end[0] - start[0]), start[1] + along * (end[1] - start[1]))
        for along in ((first, last) if first <= last else ())
    )

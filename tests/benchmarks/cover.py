"""Calls for each 1,000 leads, and the share found. Counts, so the machine does not matter.

Real maps are added with: python -m tests.benchmarks.cover FILE...
"""

import gzip
import json
import math
import statistics
import sys

from tests.benchmarks.bench import print_table
from tests.fakes.city import BOULDER, City, clustered, moved, offset_km, play

AGAIN = "The same, after an earlier order"
# The source, and the page size that is asked for.
SHAPES = {
    "4 x 4 tiles, cap 120": ({}, 150),
    AGAIN: ({}, 150),
    "4 x 4, 20 a page": ({}, 20),
    "2 x 2, cap 60": ({"view": (2, 2), "cap": 60}, 150),
    "8 x 4.5, cap 120": ({"view": (8, 4.5)}, 150),
    "8 x 8, cap 700": ({"view": (8, 8), "cap": 700}, 700),
    "Round": ({"oval": True}, 150),
    "Nearest first": ({"ranking": "distance"}, 150),
    "Omits 14%, pads": ({"omitted": 0.14, "padded": True}, 150),
}
GRID_KM = 1


class Rival:
    """It is told the view and the cap, which the plan has to learn, and pays for no empty page."""

    def __init__(self, city, centre, radius_km, page_size):
        self.city, self.centre, self.radius_km, self.page_size = city, centre, radius_km, page_size
        self.calls, self.found = 0, set()
        self.wanted = {n for n, point in city.points if math.hypot(*offset_km(centre, point)) <= radius_km}

    def side_km(self, zoom):
        return min(self.city.view) * 40_075 * math.cos(math.radians(self.centre[0])) / 2**zoom

    def zoom_for(self, km):
        return max(zoom for zoom in range(3, 22) if self.side_km(zoom) >= km)

    def ask(self, north, east, zoom):
        """How many it showed. A square that is outside the circle is skipped."""
        half = self.side_km(zoom) / 2
        if math.hypot(max(abs(north) - half, 0), max(abs(east) - half, 0)) >= self.radius_km:
            return 0
        shown = [number for number, _ in self.city.look(moved(self.centre, north, east), zoom) if number >= 0]
        self.calls += max(math.ceil(len(shown) / self.page_size), 1)
        self.found |= self.wanted.intersection(shown)
        return len(shown)

    def grid(self):
        """Squares that just meet, at the closest zoom that makes them GRID_KM wide."""
        side = self.side_km(zoom := self.zoom_for(GRID_KM))
        steps = range(-math.ceil(self.radius_km / side), math.ceil(self.radius_km / side))
        for up in steps:
            for right in steps:
                self.ask((up + 0.5) * side, (right + 0.5) * side, zoom)
        return self

    def quadtree(self, north=0, east=0, zoom=None):
        """Split each full view in four."""
        zoom = zoom or self.zoom_for(2 * self.radius_km)
        if self.ask(north, east, zoom) >= self.city.cap * (0.75 if self.city.omitted else 1) and zoom < 21:
            quarter = self.side_km(zoom) / 4
            for up in (-quarter, quarter):
                for right in (-quarter, quarter):
                    self.quadtree(north + up, east + right, zoom + 1)
        return self

    @property
    def result(self):
        return self.calls, len(self.found), len(self.wanted)


def cell(results):
    rates = [1000 * calls / found for calls, found, _ in results]
    least = math.floor(1000 * min(found / there for _, found, there in results)) / 10
    return f"{statistics.median(rates):.0f}, {least:g}%"


def measure(maps, centre, radius_km):
    first = None
    for shape, (source, page_size) in SHAPES.items():

        def cities(source=source):
            return [City(points, seed=seed, **source) for seed, points in enumerate(maps)]

        def results(runs):
            return [(run.calls, run.share * run.inside, run.inside) for run in runs]

        if shape == AGAIN:
            runs = [
                play(city, centre, radius_km, density=run.plan.density(), remembered=run.plan.learnt())
                for city, run in zip(cities(), first, strict=True)
            ]
        else:
            runs = [play(city, centre, radius_km, page_size=page_size) for city in cities()]
        first = first or runs
        calls = [run.calls for run in runs]
        yield {
            "Source": shape,
            "Leadline": cell(results(runs)),
            "Its calls": f"{statistics.median(calls):.0f} ({min(calls)}-{max(calls)})",
            "Warned": f"{sum(run.warned for run in runs)} of {len(runs)}",
            "Grid": cell([Rival(city, centre, radius_km, page_size).grid().result for city in cities()]),
            "Quadtree": cell(
                [Rival(city, centre, radius_km, page_size).quadtree().result for city in cities()]
            ),
            "Floor": f"{1000 / min(page_size, cities()[0].cap):.1f}",
        }


async def run(bench):
    count, seeds = (500, 1) if bench.quick else (3000, 4)
    return [list(measure([clustered(count, 200 + seed) for seed in range(seeds)], BOULDER, 6))]


def read_points(path):
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as lines:
        records = [json.loads(line.lstrip("\x1e")) for line in lines]
    return [
        tuple(record["geometry"]["coordinates"][::-1])
        if "geometry" in record
        else (record["lat"], record["lng"])
        for record in records
    ]


if __name__ == "__main__":
    for path in sys.argv[1:]:
        points = read_points(path)
        centre = tuple(map(statistics.median, zip(*points, strict=True)))
        radius = max(math.hypot(*offset_km(centre, point)) for point in points)
        print(path)
        print_table(list(measure([points] * 3, centre, radius)))

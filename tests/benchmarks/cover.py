"""How much of an area an order finds, and in how many searches. Counts, so the machine does not matter.

Real maps are added with: python -m tests.benchmarks.cover FILE...
"""

import gzip
import json
import math
import statistics
import sys

from tests.benchmarks.bench import print_table
from tests.fakes.city import BOULDER, CAP, City, clustered, offset_km, play

PROVIDERS = {
    "Exact": {},
    "14% omitted, padded": {"omitted": 0.14, "padded": True},
    "Nearest first": {"ranking": "distance"},
    "Random order": {"ranking": "random"},
}


def quadtree(city, centre, zoom, inside):
    """The searches of the plain method: split each full view in four, skipping those outside the circle."""
    if len(city.look(centre, zoom)) < CAP or zoom == 21:
        return 1
    east = 360 / 2**zoom
    north = east * math.cos(math.radians(centre[0]))
    quarters = [(centre[0] + up * north, centre[1] + right * east) for up in (-1, 1) for right in (-1, 1)]
    half_km = north * 40_075 / 360
    return 1 + sum(quadtree(city, at, zoom + 1, inside) for at in quarters if inside(at, half_km))


def measure(name, maps, centre, radius_km):
    def touches(at, half_km):
        return math.hypot(*(max(abs(km) - half_km, 0) for km in offset_km(centre, at))) < radius_km

    def span(values, form):
        low, high = format(min(values), form), format(max(values), form)
        return low if low == high else f"{format(statistics.median(values), form)} ({low}-{high})"

    zoom = math.floor(math.log2(2 * 40_075 * math.cos(math.radians(centre[0])) / radius_km))
    for provider, traits in PROVIDERS.items():
        cities = [City(points, seed=seed, **traits) for seed, points in enumerate(maps)]
        runs = [play(city, centre, radius_km) for city in cities]
        yield {
            "Map": f"{name}, {statistics.median(run.inside for run in runs):,.0f} in the circle",
            "Provider": provider,
            "Found": span([run.share for run in runs], ".1%"),
            "Searches": span([run.searches for run in runs], ".0f"),
            "HTTP calls": span([run.calls for run in runs], ".0f"),
            "Quadtree's searches": ""
            if traits
            else span([quadtree(city, centre, zoom, touches) for city in cities], ".0f"),
        }


async def run(bench):
    maps = [clustered(3000, seed) for seed in range(100, 102 if bench.quick else 110)]
    print_table(list(measure("3,000 clustered", maps, BOULDER, 6)))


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
    rows = []
    for path in sys.argv[1:]:
        points = read_points(path)
        centre = tuple(map(statistics.median, zip(*points, strict=True)))
        radius = max(math.hypot(*offset_km(centre, point)) for point in points)
        rows += measure(path.rpartition("/")[2], [points] * 3, centre, radius)
    print_table(rows)

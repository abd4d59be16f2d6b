"""Imports a million invented places and times searches."""

import gzip
import itertools
import random
import statistics
import subprocess
import time
from contextlib import suppress

import orjson
import psutil
import trio
from attrs import evolve

from config.settings import Settings
from nursery_tasks.database.pool import open_database
from nursery_tasks.places.gazetteer import warm_up
from nursery_tasks.places.sources.overture.search import Overture
from nursery_tasks.places.sources.source import Search
from tests.benchmarks.bench import CannotMeasure, child
from tests.benchmarks.figures import measures
from tests.fakes.overture import DENTIST, feature
from tests.fakes.process import LEADLINE, clean_environment

_REPEATS = 15
_DENVER = (39.74, -104.99)
_RESTAURANT = "food_and_drink/restaurant"


def _trades():
    """2,000 categories and their shares. 12% of places are restaurants, of 200 kinds."""
    shares = {DENTIST: 0.01, "services_and_business/technical_service/taxidermist": 0.0001}
    shares |= {f"{_RESTAURANT}/cuisine{n}_restaurant": 0.12 / 200 for n in range(200)}
    others = {f"branch{n % 12}/group{n % 120}/trade{n}": 1 / (n + 20) for n in range(1798)}
    scale = 0.87 / sum(others.values())
    return shares | {path: share * scale for path, share in others.items()}


def write_places(path, count):
    """A quarter are in one city, 2% in its densest ZIP. The rest are in 500 towns of falling size."""
    rng, trades = random.Random(1), _trades()
    paths, trade_odds = list(trades), list(itertools.accumulate(trades.values()))
    siblings = {}
    for trade in paths:
        group, _, name = trade.rpartition("/")
        siblings.setdefault(group, []).append(name)
    towns = [(f"Town{n}", rng.uniform(30, 47), rng.uniform(-120, -75)) for n in range(500)]
    town_odds = list(itertools.accumulate(1 / (n + 5) for n in range(500)))
    with gzip.open(path, "wb", compresslevel=1) as file:
        for number in range(count):
            if (draw := rng.random()) < 0.25:
                town, region, (latitude, longitude) = "Denver", "CO", _DENVER
                code = 80202 if draw < 0.02 else rng.randrange(80203, 80300)
            else:
                (index,) = rng.choices(range(500), cum_weights=town_odds)
                (town, latitude, longitude), region = towns[index], ("TX", "CA", "NY", "FL")[index % 4]
                code = 10_000 + 20 * index + rng.randrange(20)
            (trade,) = rng.choices(paths, cum_weights=trade_odds)
            postcode = rng.choices([str(code), f"{code}-{rng.randrange(10_000):04}", None], [53, 45, 2])[0]
            place = feature(
                f"Business {number}",
                trade,
                (rng.gauss(latitude, 0.05), rng.gauss(longitude, 0.06)),
                alternates=rng.choices(siblings[trade.rpartition("/")[0]], k=rng.randrange(3)) or None,
                address={"locality": town, "region": region, "postcode": postcode},
                confidence=rng.uniform(0.15, 1),
            )
            file.write(orjson.dumps(place) + b"\n")


async def _import(bench, url, file):
    began, peak = time.perf_counter(), 0
    environment = clean_environment({"DATABASE_URL": url}, bench.folder)
    command = [LEADLINE, "places", "import", file]
    async with child(command, env=environment, cwd=bench.folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss / 1e6)
            await trio.sleep(0.05)
    if process.returncode:
        raise CannotMeasure(f"The import ended with {process.returncode}.")
    return {"Import, s": f"{time.perf_counter() - began:.0f}", "Its peak memory, MB": f"{peak:.0f}"}


def _searches(count):
    def city(text, zoom=11):
        return Search(text, None, "us", *_DENVER, zoom, Overture.page_size)

    def anywhere(text):
        return Search(text, country="us", limit=Overture.page_size)

    return {
        "Dentists in the densest ZIP": city("dentists in 80202", 13),
        "Restaurants in the densest ZIP": city("restaurants in 80202", 13),
        "Dentists in the city": city("dentists in Denver CO"),
        "Restaurants in the city": city("restaurants in Denver CO"),
        f"The same, from the {count // 40:,}th": evolve(city("restaurants in Denver CO"), offset=count // 40),
        "The same, as a bulk query": evolve(city("restaurants in Denver CO", 12), limit=0),
        "A rare trade, whole world in view": city("taxidermists", 2),
        "Restaurants in a state": anywhere("restaurants in Texas"),
        "Restaurants in a town known by name only": anywhere("restaurants in Town7"),
        "Restaurants everywhere": anywhere("restaurants"),
        f"The same, from the {count // 10:,}th": evolve(anywhere("restaurants"), offset=count // 10),
    }


async def time_searches(database, count):
    source, rows = Overture(Settings(), database), []
    warm_up()
    for title, search in _searches(count).items():
        times = []
        for _ in range(_REPEATS):
            began = time.perf_counter()
            records = (await source.search(search)).places
            times.append(1000 * (time.perf_counter() - began))
        if not records:
            raise CannotMeasure(f"Nothing was found: {title}.")
        median = statistics.median(times)
        figures = {"Records": len(records), "Median ms": f"{median:.0f}", "Slowest ms": f"{max(times):.0f}"}
        rows.append({"Search": title, **figures})
    return rows


async def run(bench):
    count, file = 20_000 if bench.quick else 1_000_000, bench.folder / "places.geojsonseq.gz"
    write_places(file, count)
    with bench.postgres.scratch("migrated") as url:
        figures = {"Places": f"{count:,}"} | await _import(bench, url, file)
        async with open_database(url) as database:
            await database.connect()
            size = await database.fetchval("SELECT pg_size_pretty(pg_database_size(current_database()))")
            return [measures(figures | {"The database on disk": size}), await time_searches(database, count)]

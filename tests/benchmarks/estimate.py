"""How often the estimate's range holds the calls that the plan then makes.

The true numbers come from real data: python -m tests.benchmarks.estimate [--quick] FILE:RATE...
FILE gives each trade's share of the businesses, and RATE is about how many there are for each inhabitant.
"""

import gzip
import json
import math
import random
import statistics
import sys
from collections import Counter

from attrs import evolve

from nursery_tasks.orders.estimate.businesses import Count, Subject
from nursery_tasks.orders.estimate.calls import Shape
from nursery_tasks.orders.estimate.estimate import PastOrder, estimate
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.search.cache_preview import Held
from nursery_tasks.places.cover.behaviour import USUAL_CAP
from nursery_tasks.places.gazetteer import look_up
from tests.benchmarks.bench import print_table
from tests.fakes.city import City, clustered, play

TOWNS = (
    "Boulder,Bozeman,Tulsa,Duluth,Asheville,Eugene,Lubbock,Moab,Ithaca,Savannah,Fargo,Boise,Taos,Laramie,Spokane,"
    "Swansea,Hereford,Inverness,Norwich,Exeter,Dijon,Salamanca,Coimbra,Graz,Hobart,Saskatoon"
).split(",")
# What is asked for in a call, whether the source names its last page, and the map's behaviour.
SOURCES = [
    (150, False, {}),
    (20, False, {}),
    (700, True, {"cap": 300}),
    (150, False, {"cap": 60, "view": (6, 3)}),
    (20, True, {"view": (3, 2)}),
    (150, False, {"omitted": 0.14, "padded": True}),
]
BUDGET = 200


def read_shares(path):
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as lines:
        records = [json.loads(line.lstrip("\x1e")) for line in lines]
    names = Counter(
        record.get("category") or (record["properties"].get("categories") or {}).get("primary")
        for record in records
    )
    return {
        name.rpartition("=")[2].replace("_", " "): count / len(records)
        for name, count in names.items()
        if name and count >= 4
    }


def agency(shares, rate, seed, orders):
    """A new install's orders in turn, as (how many came before, the estimate, the calls, the leads)."""
    rng = random.Random(seed)
    page_size, says_last, behaviour = SOURCES[seed % len(SOURCES)]
    trades = rng.choices(list(shares), [math.sqrt(share) for share in shares.values()], k=5)
    towns = {name: rate * rng.lognormvariate(0, 0.35) for name in rng.sample(TOWNS, 4)}
    pairs = rng.sample([(trade, town) for trade in trades for town in towns], orders)
    past, cap = [], USUAL_CAP
    for trade, name in pairs:
        town = look_up(name, None)
        area, centre = town.areas[0], (town.areas[0].latitude, town.areas[0].longitude)
        there = town.prominence * towns[name] * shares[trade] * rng.lognormvariate(0, 0.3)
        points = clustered(min(round(there), 4000), rng.random(), centre, 0.8 * area.radius_km)
        if rng.random() < 0.25:
            area = evolve(area, label="", radius_km=rng.choice([2, 3, 5]), radius_asked=True)
        request, subject = Request((trade,), (area,)), Subject.of([trade], [area])
        guess = estimate(request, subject, Shape(page_size, cap, says_last), BUDGET, Held(), past)
        run = play(
            City(points, seed=seed, **behaviour),
            *(centre, area.radius_km),
            **{"page_size": page_size, "label": area.label, "max_calls": BUDGET, "says_last": says_last},
        )
        found, left = round(run.share * run.inside), run.plan.searches_left()
        yield len(past), guess, run.calls, found
        count = Count(subject, found * (1 + left / run.plan.searches), exact=not left)
        past.append(PastOrder(subject, count, None if left else run.calls))
        cap = run.plan.learnt().cap or cap


def summary(name, runs):
    def held(ranges_and_values):
        return f"{statistics.mean(span.low <= value <= span.high for span, value in ranges_and_values):.0%}"

    widths = [guess.calls.high / guess.calls.low for _, guess, _, _ in runs]
    return {
        "Orders": f"{name}: {len(runs)}",
        "Calls in range": held((guess.calls, calls) for _, guess, calls, _ in runs),
        "Below": sum(calls < guess.calls.low for _, guess, calls, _ in runs),
        "Above": sum(calls > guess.calls.high for _, guess, calls, _ in runs),
        "Top over bottom": f"{statistics.median(widths):.1f} (at most {max(widths):.1f})",
        "Leads in range": held((guess.leads, leads) for _, guess, _, leads in runs),
    }


if __name__ == "__main__":
    rows, quick = [], "--quick" in sys.argv
    for path, _, rate in (given.rpartition(":") for given in sys.argv[1:] if given != "--quick"):
        shares, name = read_shares(path), path.rpartition("/")[2]
        first = [
            run for seed in range(200, 218 if quick else 290) for run in agency(shares, float(rate), seed, 1)
        ]
        later = [
            run
            for seed in range(24, 30 if quick else 36)
            for run in agency(shares, float(rate), seed, 8)
            if run[0]
        ]
        rows += [summary(f"{name}, an install's first", first), summary(f"{name}, second to eighth", later)]
    print_table(rows)

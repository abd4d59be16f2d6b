"""How often listings are joined wrongly, and how often one business stays two leads.

    python -m tests.benchmarks.joining PLACES [--labels FILE] [--show]

PLACES is an Overture download. Without labels it prints a seeded sample of pairs that share a phone.
The labels are one letter for each: y (one business), n (two) or ? (cannot tell).
"""

import argparse
import random
from collections import Counter, defaultdict
from pathlib import Path

from nursery_tasks.ledger.premises import line_key
from nursery_tasks.orders.order import Verdict
from nursery_tasks.orders.search.joining import Sighted, gather
from nursery_tasks.places.geometry import distance_km
from nursery_tasks.places.sources.overture.features import Feature
from nursery_tasks.places.sources.overture.formats import read_features
from nursery_tasks.places.sources.overture.search import _place

SAMPLE = 150


def sample_of(places):
    """One pair for each of some shared phones, so that no switchboard outweighs the rest."""
    by_phone = defaultdict(list)
    for place in places:
        by_phone[line_key(place.phone)].append(place)
    shared = [some for phone, some in by_phone.items() if phone and len(some) > 1]
    chance = random.Random(1)
    return [chance.sample(some, 2) for some in chance.sample(shared, min(SAMPLE, len(shared)))]


def describe(one, other):
    metres = 1000 * distance_km(one.latitude, one.longitude, other.latitude, other.longitude)
    sides = (f"{place.name} | {place.address} | {(place.website or '')[:40]}" for place in (one, other))
    return f"{' || '.join(sides)} || {metres:.0f} m"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", type=Path)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--show", action="store_true", help="print each error")
    args = parser.parse_args()
    with args.places.open("rb") as file:
        features = [one for one in read_features(file) if isinstance(one, Feature) and not one.closed]
    places = [_place(feature._asdict()) for feature in features]
    pairs = sample_of(places)
    if not args.labels:
        for number, pair in enumerate(pairs, 1):
            print(number, describe(*pair))
        return
    groups = gather([], [Sighted(place, Verdict.NEW) for place in places])
    group_of = {one.listing.key: number for number, group in enumerate(groups) for one in group}
    print(f"{len(places)} listings make {len(groups)} leads")
    counts = Counter()
    for (one, other), label in zip(pairs, "".join(args.labels.read_text().split()), strict=True):
        outcome = "joined" if group_of[one.key] == group_of[other.key] else "apart"
        counts[outcome, label] += 1
        if args.show and (outcome, label) in (("joined", "n"), ("apart", "y")):
            print(outcome, describe(one, other))
    for outcome in "joined", "apart":
        print(outcome, {label: counts[outcome, label] for label in "yn?"})


if __name__ == "__main__":
    main()

"""Which fault strikes when. Pure: the same seed gives the same schedule."""

import random
from itertools import cycle

from attrs import frozen

# Each lasts as long as a lease or a timeout.
LONG = ("sigstop_past_the_lease", "partition_from_postgres", "postgres_freeze", "provider_hang")


@frozen
class Fault:
    at: float  # seconds after the load begins
    kind: str
    daemon: int  # the one to strike, if it is free
    strength: float  # 0-1; each kind scales its length or its count by it


def make_schedule(kinds, count, seed, timing):
    """Kinds are dealt from shuffled decks, so that even a short run meets every one."""
    rng, deck, faults = random.Random(seed), [], []
    short = [kind for kind in kinds if kind not in LONG]
    decks = cycle([list(kinds)] + [short] * (timing.long_faults_every - 1))
    for number in range(count):
        if not deck:
            rng.shuffle(deck := next(decks).copy())
        faults.append(
            Fault(timing.seconds(number + rng.random()), deck.pop(), rng.randrange(2), rng.random())
        )
    return faults

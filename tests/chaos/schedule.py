"""Which fault strikes when. Pure: the same seed gives the same schedule."""

import random

from attrs import frozen

MEAN_GAP = 1.2


@frozen
class Fault:
    at: float  # seconds after the load begins
    kind: str
    daemon: int  # the one to strike, if it is free
    strength: float  # 0-1; each kind scales its length or its count by it


def make_schedule(kinds, count, seed):
    """Kinds are dealt from a shuffled deck, so that even a short run meets every one."""
    rng, deck, faults = random.Random(seed), [], []
    for number in range(count):
        deck = deck or rng.sample(list(kinds), len(kinds))
        faults.append(Fault((number + rng.random()) * MEAN_GAP, deck.pop(), rng.randrange(2), rng.random()))
    return faults

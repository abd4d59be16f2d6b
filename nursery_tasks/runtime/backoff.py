"""The one backoff rule, shared by retries, reconnects, pauses and idle polling."""

import random
from collections.abc import Iterator
from itertools import count

from attrs import frozen

# Far past any real maximum, and low enough that a float power cannot overflow.
_MAX_EXPONENT = 64


def jittered(seconds: float, factor: float, rng: random.Random) -> float:
    """*seconds*, moved at random by up to *factor* of itself in either direction."""
    return seconds * (1 + rng.uniform(-1, 1) * factor)


@frozen
class Backoff:
    first: float
    maximum: float
    multiplier: float = 2
    jitter: float = 0

    def delay(self, failure: int, rng: random.Random) -> float:
        """Seconds to wait after the *failure*-th failure in a row; never above ``maximum``."""
        grown = self.first * self.multiplier ** min(max(failure - 1, 0), _MAX_EXPONENT)
        return min(jittered(min(grown, self.maximum), self.jitter, rng), self.maximum)

    def delays(self) -> Iterator[float]:
        rng = random.Random()
        return (self.delay(failure, rng) for failure in count(1))


RECONNECT = Backoff(first=0.25, maximum=15, jitter=0.25)

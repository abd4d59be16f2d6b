"""Spreads the starts of calls over the time that one takes. Pure.

Calls that start together end together, and then queue for the writer and for the next claim while their
slots stand empty. Spread out, they do not, and the provider sees no burst.
"""

_LONGEST_GAP = 0.004
_SHORTEST_WAIT = 0.001  # a timer is no finer


class Spacing:
    def __init__(self) -> None:
        self._usual_seconds = 0.0
        self._last_start = 0.0

    def wait(self, now: float, in_hand: int) -> float:
        """Seconds until the next call should start. The gaps allow more calls than there are slots for."""
        gap = min(0.8 * self._usual_seconds / in_hand, _LONGEST_GAP)
        self._last_start = max(now, self._last_start + gap)
        return wait if (wait := self._last_start - now) >= _SHORTEST_WAIT else 0

    def note(self, seconds: float) -> None:
        """It follows a quicker provider at once, and a slower one by degrees."""
        self._usual_seconds = min(seconds, 0.8 * self._usual_seconds + 0.2 * seconds)

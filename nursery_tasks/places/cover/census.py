"""What the searches so far suggest about how many businesses there are, and where.

A full view shows a sample, so each business in it stands for several. How many is learnt as closer views
count parts of it. These guesses only steer the next search: nothing counts as covered because of them.
"""

from bisect import bisect_left, insort
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple, Self

from attrs import define

from nursery_tasks.places.cover.plane import Box, project

# The first guess at how many a full view has left out counts as this many observations.
_PRIOR = 6
_FIRST_GUESS = 2.0
_OFF_THE_MAP = 2**30
_X = attrgetter("dot.x")


class Dot(NamedTuple):
    """A business on the plane."""

    key: str
    x: int
    y: int
    inside: bool  # the order's area

    @classmethod
    def at(cls, key: str, latitude: float | None, longitude: float | None, inside: bool) -> Self:
        x, y = (0, _OFF_THE_MAP) if latitude is None or longitude is None else project(latitude, longitude)
        return cls(key, x, y, inside)

    @property
    def placed(self) -> bool:
        return self.y != _OFF_THE_MAP


@define(eq=False)
class Sample:
    shown: float
    stood_for: float

    @property
    def scale(self) -> float:
        return max(self.stood_for / self.shown, 1)


@define(eq=False)
class Known:
    dot: Dot
    sample: Sample | None = None  # the latest full view that showed it
    looks: int = 0  # views that showed it, or that had room for it
    counted: bool = False  # it lies in a view that had room for all

    @property
    def weight(self) -> float:
        return 1 if self.counted or not self.sample else self.sample.scale


class Census:
    def __init__(self) -> None:
        self.expected = 0  # known businesses that a view with room should have shown again
        self.missed = 0
        self._known: dict[str, Known] = {}
        self.everyone: list[Known] = []  # west to east

    @property
    def miss_rate(self) -> float:
        return min(self.missed / max(self.expected, 1), 0.5)

    def within(self, box: Box) -> list[Known]:
        first, last = (bisect_left(self.everyone, x, key=_X) for x in (box.west, box.east))
        return [known for known in self.everyone[first:last] if box.south <= known.dot.y < box.north]

    def record(self, view: Box, dots: Sequence[Dot], *, full: bool) -> None:
        before = self.within(view)
        shown = {dot.key: self._meet(dot) for dot in dots}
        unsettled = [known for known in shown.values() if not known.counted]
        total = self._guess_total(before, shown, len(unsettled)) if full else len(unsettled)
        self._calibrate([known for known in before if known.sample and not known.counted], total)
        sample = Sample(_PRIOR, _PRIOR * total / max(len(unsettled), 1))
        for known in self.within(view):
            was_shown = known.dot.key in shown
            known.sample = sample if full and was_shown else None
            known.looks += was_shown or not full
            known.counted |= not full
        if not full:
            self.expected += len(before)
            self.missed += sum(known.dot.key not in shown for known in before)

    def unseen(self, among: list[Known]) -> tuple[float, int]:
        """How many of the area's businesses every look may have left out, and how many were seen."""
        rate = self.miss_rate
        chances = [rate ** max(known.looks, 1) for known in among if known.dot.inside]
        return sum(chance / (1 - chance) for chance in chances), len(chances)

    def _meet(self, dot: Dot) -> Known:
        if dot.key not in self._known:
            self._known[dot.key] = Known(dot)
            insort(self.everyone, self._known[dot.key], key=_X)
        return self._known[dot.key]

    @staticmethod
    def _guess_total(before: list[Known], shown: dict[str, Known], unsettled: int) -> float:
        counted = sum(known.counted for known in before)
        guess = sum(known.weight for known in before if not known.counted) / max(unsettled, 1)
        guess = max(guess, 1.25) if before else _FIRST_GUESS
        return unsettled * (counted + _PRIOR * guess) / (len(shown) - unsettled + _PRIOR)

    @staticmethod
    def _calibrate(sampled: list[Known], total: float) -> None:
        weights = [known.weight for known in sampled]
        correction = total / max(sum(weights), 1)
        for known, weight in zip(sampled, weights, strict=True):
            assert known.sample
            known.sample.shown += 1
            known.sample.stood_for += weight * correction

"""What the searches so far suggest about how many businesses there are, and where.

A full view shows a sample, so each business in it stands for several. How many is learnt as closer views
count parts of it. These guesses only steer the next search: nothing counts as covered because of them.
"""

from collections.abc import Sequence

from attrs import define

from nursery_tasks.places.cover.answer import Dot
from nursery_tasks.places.cover.plane import Box, Boxes, Spots

# The first guess at how many a full view has left out counts as this many observations.
_PRIOR = 2
_FIRST_GUESS = 2.0
_LEAST_GUESS = 1.8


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
    counted: bool = False  # it lies in a view that had room for all

    @property
    def weight(self) -> float:
        return 1 if self.counted or not self.sample else self.sample.scale


class Census:
    def __init__(self) -> None:
        self._full_views = Boxes()
        self._samples: dict[Box, Sample] = {}
        self._known: dict[str, Known] = {}
        self._everyone = Spots[Known]()

    def within(self, box: Box) -> list[Known]:
        return self._everyone.within(box)

    def scale_at(self, box: Box) -> float:
        """How many a business stands for in the closest full view around the middle of *box*."""
        x, y = box.middle
        around = self._full_views.overlapping(Box(x, y, x + 1, y + 1))
        closest = min(around, key=lambda view: view.east - view.west, default=None)
        return self._samples[closest].scale if closest else 1

    def record(self, view: Box, dots: Sequence[Dot], *, full: bool) -> None:
        before = self.within(view)
        met = [self._meet(dot) for dot in dots if dot.placed]
        shown = {known.dot.key: known for known in met if view.holds(known.dot.x, known.dot.y)}
        unsettled = [known for known in shown.values() if not known.counted]
        total = self._guess_total(before, shown, len(unsettled)) if full else len(unsettled)
        self._calibrate([known for known in before if known.sample and not known.counted], total)
        sample = Sample(_PRIOR, _PRIOR * total / max(len(unsettled), 1))
        if full:
            self._full_views.add(view)
            self._samples[view] = sample
        for known in self.within(view):
            was_shown = known.dot.key in shown
            known.sample = sample if full and was_shown else None
            known.counted |= not full

    def _meet(self, dot: Dot) -> Known:
        if dot.key not in self._known:
            self._known[dot.key] = Known(dot)
            self._everyone.add(dot.x, dot.y, self._known[dot.key])
        return self._known[dot.key]

    @staticmethod
    def _guess_total(before: list[Known], shown: dict[str, Known], unsettled: int) -> float:
        counted = sum(known.counted for known in before)
        guess = sum(known.weight for known in before if not known.counted) / max(unsettled, 1)
        guess = max(guess, _LEAST_GUESS) if before else _FIRST_GUESS
        return unsettled * (counted + _PRIOR * guess) / (len(shown) - unsettled + _PRIOR)

    @staticmethod
    def _calibrate(sampled: list[Known], total: float) -> None:
        weights = [known.weight for known in sampled]
        correction = total / max(sum(weights), 1)
        for known, weight in zip(sampled, weights, strict=True):
            assert known.sample
            known.sample.shown += 1
            known.sample.stood_for += weight * correction

"""What is left to search for one trade.

Ground is covered only by an answer that had room to spare, as far as the source's view is proved to reach,
or by a full answer that gave the nearest first. So it does not matter how the source ranks.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from heapq import heappop, heappush
from itertools import count

from nursery_tasks.places.cover.answer import Answer
from nursery_tasks.places.cover.census import Census
from nursery_tasks.places.cover.evidence import Evidence, Sightings
from nursery_tasks.places.cover.patch import Patch
from nursery_tasks.places.cover.plane import ZOOMS, Box, Boxes, Disc
from nursery_tasks.places.cover.steering import Steering

# Views are asked for again until no more than this share of the businesses is likely to be unseen.
_UNSEEN_SHARE = 0.03
_MAX_LOOKS = 3
_AREAS_AHEAD = 8
_USUAL_YIELD = 0.4  # of the cap

Ground = Disc | Patch


class Cover:
    """It takes the *evidence* as fixed: when that changes, a new one is made from all the answers."""

    def __init__(
        self,
        grounds: Iterable[Ground],
        answers: Sequence[Answer],
        evidence: Evidence,
        steering: Steering,
        *,
        outline_known: bool,
    ) -> None:
        self._evidence, self._steering, self._outline_known = evidence, steering, outline_known
        self._waiting: list[tuple[float, int, Ground]] = []  # a heap
        self._turn = count()
        self._queue(grounds)
        self._open: dict[Ground, list[Box]] = {}  # only the few that are being worked on
        self.closed = Boxes()
        self._crowded = Boxes()
        self.crowded = 0  # spots that were full at the closest zoom
        self._tried: set[Box] = set()
        self._latest_width = 0
        self._census = Census()
        self._inside = {dot.key for answer in answers for dot in answer.dots if dot.inside}
        self._seen = Sightings(answers)
        for answer in answers:
            self.record(answer)
        self.unseen, self._second_looks = self._omissions(answers)

    def record(self, answer: Answer) -> None:
        if not (aim := answer.aim):
            return
        full, settled = self._evidence.is_full(answer), self._evidence.settled_by(answer)
        reach = self._evidence.named_reach if answer.named else self._evidence.reach
        view = reach.around(aim)
        self._census.record(reach.around(aim, self._evidence.overspill), answer.dots, full=full)
        if not answer.named:
            self._tried.add(aim)
            if full and not self._may_hold_ours(answer, view):
                settled = view
            elif full and aim.zoom == ZOOMS[-1]:
                self.crowded += not any(self._crowded.overlapping(view))
                self._crowded.add(settled := view)
        if settled:
            self.closed.add(settled)
            self._latest_width = settled.east - settled.west
            self._open = {
                d: rest for d, parts in self._open.items() if (rest := _without(d, parts, [settled]))
            }

    def next_view(self, asked: Collection[Box], awaited: Collection[Box]) -> Box | None:
        """*asked* are the views that have not answered yet. An area that is *awaited* gets no other view."""
        scale = 0.3 if self._evidence.nearest_first else 1
        hoped = [self._steering.reach.around(aim, scale) for aim in asked]
        self._tried.update(asked)
        self._open = {ground: parts for ground, parts in self._open.items() if not self._divide(ground)}
        grounds, busy = list(self._open), 0
        while grounds or self._open_another(grounds):
            ground = grounds.pop(0)
            if any(self._steering.reach.around(aim).overlap(ground.box) for aim in awaited):
                busy += 1
                if busy > _AREAS_AHEAD:
                    return None
                continue
            left = _without(ground, self._open[ground], hoped)
            if left and (aim := self._choose(left, ground.box)):
                return aim
        while self._second_looks and not self._open:
            if (aim := self._second_looks.pop()) not in asked:
                return aim
        return None

    def views_left(self) -> int:
        """A guess, but 0 only when nothing is left."""
        if not self._open:
            self._open_another([])
        left = {known for parts in self._open.values() for box in parts for known in self._census.within(box)}
        views = math.ceil(sum(known.weight for known in left) / _USUAL_YIELD / self._steering.full_at)
        return max(views, len(self._open)) + len(self._waiting) + len(self._second_looks)

    def _choose(self, left: list[Box], whole: Box) -> Box | None:
        nearest_first = self._evidence.nearest_first
        beside = nearest_first and self._steering.beside(self.closed, self._latest_width, left, self._tried)
        return beside or self._steering.choose(self._census, left, self._tried, whole)

    def _may_hold_ours(self, answer: Answer, view: Box) -> bool:
        """With no outline, as for a postcode, a full view with nothing of the area is taken to be outside."""
        return (
            self._outline_known
            or any(dot.inside for dot in answer.dots)
            or any(key in self._inside for _, _, key in self._seen.within(view))
        )

    def _open_another(self, grounds: list[Ground]) -> bool:
        while self._waiting:
            *_, ground = heappop(self._waiting)
            if self._divide(ground):
                continue
            closed = sorted(self.closed.overlapping(ground.box), key=lambda box: (box.south, box))
            if parts := _without(ground, [ground.box], closed):
                self._open[ground] = parts
                grounds.append(ground)
                return True
        return False

    def _divide(self, ground: Ground) -> bool:
        """A patch with too many businesses waits again, in quarters."""
        if isinstance(ground, Disc):
            return False
        likely = sum(known.weight for known in self._census.within(ground.box))
        if large := ground.is_too_large(likely / self._steering.full_at):
            self._queue(ground.quarters())
        return large

    def _queue(self, grounds: Iterable[Ground]) -> None:
        for ground in grounds:
            rank = ground.rank if isinstance(ground, Patch) else -math.inf
            heappush(self._waiting, (rank, next(self._turn), ground))

    def _omissions(self, answers: Sequence[Answer]) -> tuple[float, list[Box]]:
        """The share that every look may have left out, and the views worth asking again, the best last."""
        if not (rate := self._evidence.miss_rate):
            return 0, []
        looks: Counter[str] = Counter()
        holds: dict[Box, list[str]] = {}
        times = Counter(answer.aim for answer in answers if not answer.named)
        for answer in answers:
            settled = self._evidence.settled_by(answer)
            keys = [key for _, _, key in self._seen.within(settled) if key in self._inside] if settled else []
            looks.update(answer.keys.union(keys))
            if answer.aim and not answer.named and times[answer.aim] < _MAX_LOOKS:
                holds[answer.aim] = keys

        def unseen(keys: Iterable[str]) -> float:
            return sum(1 / (1 - rate ** looks[key]) - 1 for key in keys)

        total = unseen(self._inside)
        excess, again = total - max(_UNSEEN_SHARE * len(self._inside), 1), []
        for gain, aim in sorted(((unseen(keys), aim) for aim, keys in holds.items()), reverse=True):
            if excess <= 0 or gain < 0.5:
                break
            again.append(aim)
            excess -= gain * (1 - rate)
        return total / max(len(self._inside), 1), again[::-1]


def _without(ground: Ground, parts: list[Box], views: Iterable[Box]) -> list[Box]:
    for view in views:
        cut = [box for box in parts if view.overlap(box)]
        parts = [box for box in parts if box not in cut]
        parts += [rest for box in cut for piece in box.minus(view) if (rest := ground.clip(piece))]
    return parts

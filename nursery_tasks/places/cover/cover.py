"""Which view to ask for next.

A part of the map is covered only by a view that came back with room to spare, however the provider ranks.
Views are not tied to a grid: each is laid against a corner of what is left, sweeping north, as large as it
can be without filling up.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product

from nursery_tasks.places.cover.census import Census, Dot
from nursery_tasks.places.cover.plane import ZOOMS, Box, Disc, view_width

USUAL_CAP = 120
_FULL = 0.96
# Until the provider is seen to leave nothing out, a view this near the cap may be a full one with gaps.
_FULL_WITH_GAPS = 0.75
_EVIDENCE = 30
# Views are asked for again until no more than this share of the businesses is likely to be unseen.
_UNSEEN_SHARE = 0.03
_USUAL_YIELD = 45

Part = tuple[Box, Disc]


class Cover:
    def __init__(self) -> None:
        self.crowded = 0  # views that were full at the closest zoom
        self._open: list[Part] = []
        self._closed: list[Box] = []
        self._full: set[Box] = set()
        self._census = Census()
        self._cap = USUAL_CAP

    @property
    def full_at(self) -> int:
        exact = self._census.expected >= _EVIDENCE and self._census.miss_rate < 0.01
        return math.ceil(self._cap * (_FULL if exact and self._cap == USUAL_CAP else _FULL_WITH_GAPS))

    def add(self, disc: Disc, dots: Sequence[Dot]) -> None:
        """Take on an area whose first search came back full, with *dots*."""
        self._open += _without([(disc.box, disc)], self._closed)
        self._full.add(disc.view)
        self._census.record(disc.view, self._shown(disc.view, dots), full=True)

    def record(self, view: Box, dots: Sequence[Dot], *, outline_known: bool) -> None:
        """With no outline, as for a postcode, a full view with nothing of the area is taken to be outside."""
        shown = self._shown(view, dots)
        full = len(shown) >= self.full_at
        self._census.record(view, shown, full=full)
        if full:
            self._full.add(view)
            ours = outline_known or any(known.dot.inside for known in self._census.within(view))
            if ours and view.zoom < ZOOMS[-1]:
                return
            self.crowded += ours
        if view not in self._closed:
            self._closed.append(view)
        self._open = _without(self._open, [view])

    def next_view(self, asked: Collection[Box]) -> Box | None:
        """*asked* are the views that have not answered yet."""
        if not self._open:
            return self._second_look(asked)
        if not (left := [box for box, _ in _without(self._open, asked)]):
            return None
        southmost = min(left, key=lambda box: (box.south, box.west))
        views = (view for view in _views_at_corners(southmost) if view not in self._full)
        return max(views, key=lambda view: (self._promise(view, left), view.zoom))

    def views_left(self) -> int:
        """A guess."""
        left = {known for box, _ in self._open for known in self._census.within(box)}
        return math.ceil(sum(known.weight for known in left) / _USUAL_YIELD) or bool(self._open)

    def _shown(self, view: Box, dots: Sequence[Dot]) -> list[Dot]:
        """Results from outside the view are padding, and say nothing of how full it is."""
        shown = [dot for dot in dots if view.holds(dot.x, dot.y)]
        self._cap = max(self._cap, len(shown))
        return shown

    def _promise(self, view: Box, left: list[Box]) -> float:
        """The businesses and the ground that *view* would settle, times the chance that it has room."""
        near = [box for box in left if view.overlap(box)]
        total = gain = variance = 0.0
        there = self._census.within(view)
        for known in there:
            weight = known.weight
            total += weight
            variance += weight * (weight - 1)
            if not known.counted and any(box.holds(known.dot.x, known.dot.y) for box in near):
                gain += weight
        # Sampling error, a fifth of what is only guessed, and a little that nothing has hinted at.
        spread = math.sqrt(variance + ((total - len(there)) / 5) ** 2 + 4)
        has_room = math.erfc((total - self.full_at) / spread / math.sqrt(2)) / 2
        ground = sum(map(view.overlap, near)) / sum(box.overlap(box) for box in left)
        finished = all(view.overlap(box) == box.overlap(box) for box in near)
        return has_room * (min(gain, self.full_at) + 20 * ground + finished)

    def _second_look(self, asked: Collection[Box]) -> Box | None:
        census = self._census
        if not census.missed:
            return None
        unseen, seen = census.unseen(census.everyone)
        if unseen <= max(_UNSEEN_SHARE * seen, 1) + sum(
            census.unseen(census.within(box))[0] for box in asked
        ):
            return None
        gains = {
            view: census.unseen(census.within(view))[0]
            for view in self._closed
            if view not in self._full and view not in asked
        }
        return max((view for view in gains if gains[view] >= 0.5), key=gains.__getitem__, default=None)


def _views_at_corners(box: Box) -> Iterator[Box]:
    longest = max(box.east - box.west, box.north - box.south)
    for zoom in ZOOMS:
        if (width := view_width(zoom)) <= 16 * longest or zoom == ZOOMS[-1]:
            for west, south in product((box.west, box.east - width), (box.south, box.north - width)):
                yield Box(west, south, west + width, south + width)


def _without(parts: list[Part], views: Iterable[Box]) -> list[Part]:
    for view in views:
        parts = [
            (rest, disc) for box, disc in parts for piece in box.minus(view) if (rest := disc.clip(piece))
        ]
    return parts

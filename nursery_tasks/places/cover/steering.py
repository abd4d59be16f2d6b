"""Which view to ask for next: the one likely to settle most for each call. It only steers.

Views are not tied to a grid. Each is laid against a corner of what is left, sweeping north.
"""

import math
from collections.abc import Container, Iterator
from itertools import product

from attrs import frozen

from nursery_tasks.places.cover.answer import Reach
from nursery_tasks.places.cover.census import Census
from nursery_tasks.places.cover.density import Square
from nursery_tasks.places.cover.plane import ZOOMS, Box, Boxes, between, tile_width

# Fitted to plans played on simulated cities.
_SHARE = 1.5  # what settling all the ground that is left is worth, in full views
_FINISHED = 0.09  # and leaving nothing of one piece of it
_SLIVER = 0.5  # the calls that each narrow strip left beside a view will cost
_CAUTION = 1.2  # above 1, since the best of many guesses is likely to be a lucky one


@frozen
class Steering:
    reach: Reach
    overspill: float
    full_at: int
    page_size: int
    density: list[Square]

    def choose(self, census: Census, left: list[Box], tried: Container[Box], whole: Box) -> Box | None:
        """*left* is what is left of *whole*."""
        first = min(left, key=lambda box: (box.south, box.west))
        ground = sum(box.overlap(box) for box in left)
        best, best_promise = None, -1.0
        for zoom in reversed(ZOOMS):
            hopeless = best is not None
            for aim in self._aims(first, zoom):
                if aim in tried:
                    hopeless = False
                    continue
                view = self.reach.around(aim)
                near = [box for box in left if view.overlap(box)]
                share = sum(map(view.overlap, near)) / ground
                promise, total = self._promise(
                    census, self.reach.around(aim, self.overspill), near, share, view
                )
                if promise > best_promise:
                    best, best_promise = aim, promise
                if share == 1 and total < self.full_at / 2:
                    return best
                hopeless &= total > self.full_at
            # A wider view would lie mostly elsewhere, and a source is least sure to show a far edge.
            widest = not any(whole.minus(self.reach.around(Box.aimed_at(*whole.middle, zoom))))
            if hopeless or (best and widest):
                break
        return best

    def beside(self, closed: Boxes, usual: int, left: list[Box], tried: Container[Box]) -> Box | None:
        """Where the nearest come first, an answer settles about as much ground as its neighbours did."""
        first = min(left, key=lambda box: (box.south, box.west))
        corner = Box(first.west - usual, first.south - usual, first.west + usual, first.south + usual)

        def distance(box: Box) -> float:
            return math.dist(box.middle, first[:2])

        like = min(closed.overlapping(corner), key=distance, default=None)
        half = (like.east - like.west if like else usual) * 2 // 5
        while half:
            x, y = min(first.west + half, first.middle[0] + half // 2), first.south + half
            zoom = max((z for z in ZOOMS if min(self.reach) * tile_width(z) >= 2 * half), default=ZOOMS[0])
            if (aim := Box.aimed_at(x, y, zoom)) not in tried:
                return aim
            half //= 2
        return None

    def _aims(self, box: Box, zoom: int) -> Iterator[Box]:
        east, north = self.reach.at(zoom)
        xs = (box.west + east, box.east - east, box.middle[0])
        ys = (box.south + north, box.north - north)
        spots = list(product(xs if 2 * east > box.east - box.west else xs[:2], ys))
        if 2 * north >= box.north - box.south:
            spots = [box.middle, *spots, *product(xs[:2], box.middle[1:])]
        # Each zoom shows a quarter of the last. Hanging over the south edge gives a size in between.
        spots += product(xs[:2], [box.south + north // 3])
        return (Box.aimed_at(x, y, zoom) for x, y in spots)

    def _promise(
        self, census: Census, drawn: Box, near: list[Box], share: float, view: Box
    ) -> tuple[float, float]:
        """What *view* would settle for each call, and the businesses that it is likely to hold."""
        there = census.within(drawn)
        earlier = [one for one in between(self.density, drawn.west, drawn.east) if drawn.holds(*one[:2])]
        if earlier and (total := float(sum(count for _, _, count in earlier))) >= 0.9 * len(there):
            spots: list[tuple[int, int, float]] = list(earlier)
            spread = 2 + total / 20
        else:
            spots = [(known.dot.x, known.dot.y, known.weight) for known in there if not known.counted]
            total = len(there) + sum(weight - 1 for _, _, weight in spots)
            # Sampling error, a fifth of what is only guessed, and a little that nothing has hinted at.
            variance = sum(weight * (weight - 1) for _, _, weight in spots)
            # Ground that a thin sample shows as empty may well not be.
            unsampled = (
                min(census.scale_at(view) - 1, self.full_at / 3)
                * sum(map(view.overlap, near))
                / view.overlap(view)
            )
            total += unsampled
            variance += unsampled**2
            spread = math.sqrt(variance + ((total - len(there)) / 4) ** 2 + 4)
        has_room = math.erfc((total - self.full_at) / spread / math.sqrt(2)) / 2
        if has_room < 0.01:
            return 0, total
        gain = sum(
            weight for x, y, weight in spots if view.holds(x, y) and any(box.holds(x, y) for box in near)
        )
        finished = sum(view.overlap(box) == box.overlap(box) for box in near)
        settled = min(gain, self.full_at) + self.full_at * (_SHARE * share + _FINISHED * finished)
        narrow = (view.east - view.west) / 4
        slivers = sum(
            0 < gap < narrow for box in near for gap in (view.west - box.west, box.east - view.east)
        )
        calls = has_room * self._calls(min(total, self.full_at)) + (1 - has_room) * self._calls(self.full_at)
        return has_room**_CAUTION * settled / (calls * (1 + _SLIVER * slivers)), total

    def _calls(self, businesses: float) -> float:
        return 1 if self.full_at < self.page_size else 0.7 + businesses / self.page_size

"""A state with a ragged border, businesses on both sides of it, and a source that lists them.

Whether a point is inside follows from its bearing and distance, and owes nothing to the product's outlines.
"""

import math
import random
from bisect import bisect_left

import trio

from nursery_tasks.places.area import Area
from nursery_tasks.places.outline import pack
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.source import Found, Source, Traits
from tests.fakes.city import City, moved

MIDDLE = (38.5, -99.0)
_KM2_FOR_A_BUSINESS = 4  # as 50,000 in Kansas
_CHAIN_SHARE = 0.04


class State:
    """Towns by Zipf's law, a tenth in the open country, and a city of a tenth astride the border."""

    def __init__(self, count, seed=0):
        rng = random.Random(seed)
        self._radius = math.sqrt(count * _KM2_FOR_A_BUSINESS / math.pi)
        self._waves = [(n, rng.uniform(0, math.tau), 0.25 / n) for n in (2, 3, 7, 19, 53)]
        half = 1.5 * self._radius
        towns = [(rng.uniform(-half, half), rng.uniform(-half, half)) for _ in range(count // 25 + 3)]
        towns[:2] = (0.3 * self._radius, 0), (0, self._edge(0))
        sizes = [1 / (rank + 1) for rank in range(len(towns))]
        picks = iter(rng.choices(range(len(towns)), sizes, k=20 * count))
        self.inside, self.beyond = [], []
        while len(self.inside) < count:
            if rng.random() < 0.15:
                north, east = rng.uniform(-half, half), rng.uniform(-half, half)
            else:
                spread = 0.06 * math.sqrt(count * sizes[town := next(picks)] / 4) * rng.choice((0.3, 1))
                north, east = (rng.gauss(at, spread) for at in towns[town])
            over = math.hypot(north, east) - self._edge(math.atan2(east, north) - math.pi / 2)
            if abs(over) > 0.02:  # The outline's straight edges are this close to the curve.
                (self.beyond if over > 0 else self.inside).append(moved(MIDDLE, north, east))

    def _edge(self, bearing):
        return self._radius * (1 + sum(size * math.sin(n * bearing + at) for n, at, size in self._waves))

    @property
    def ring(self):
        bearings = (math.tau * n / 6000 for n in range(6000))
        edge = ((-self._edge(one) * math.sin(one), self._edge(one) * math.cos(one)) for one in bearings)
        return [moved(MIDDLE, *at)[::-1] for at in edge]

    @property
    def area(self):
        return Area(
            "Simulia", "US", None, *MIDDLE, kind="outline", key="simulia", outline=pack([[self.ring]])
        )


class StateMap(Source):
    """Names begin with "In" or "Over". Some are branches of one chain."""

    name, traits, page_size = "provider", Traits(""), 150

    def __init__(self, state, **shape):
        self._inside, self._city = set(state.inside), City(state.inside + state.beyond, **shape)
        self._northwards = sorted((point, number) for number, point in self._city.points)
        self.calls = 0

    async def search(self, search):
        self.calls += 1
        await trio.lowlevel.checkpoint()
        shown = self.look(search.latitude, search.longitude, search.zoom)
        return Found([self._place(*one) for one in shown[search.offset : search.offset + search.limit]])

    def look(self, latitude, longitude, zoom):
        reach = max(self._city.view) * 180 / 2**zoom
        first, last = (bisect_left(self._northwards, ((latitude + way,),)) for way in (-reach, reach))
        self._city.points = sorted(
            (number, at) for at, number in self._northwards[first:last] if abs(at[1] - longitude) <= reach
        )
        return self._city.look((latitude, longitude), zoom)

    def _place(self, number, point):
        site = "chain" if number % round(1 / _CHAIN_SHARE) == 0 else f"shop{number}"
        return Place(
            f"{'In' if point in self._inside else 'Over'} {number}",
            f"p{number}",
            address=f"{number} Main St",
            phone=f"+1785{number:07}",
            website=f"https://{site}.example/",
            latitude=point[0],
            longitude=point[1],
            source=self.name,
        )

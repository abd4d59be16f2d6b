"""A map of businesses that shows only so many at a time, and an order's plan played against it with no I/O.

Its geometry is in kilometres, and shares no code with the product's.
"""

import math
import random
from collections import deque

from attrs import frozen

from nursery_tasks.orders.search.order_search import AT_ONCE
from nursery_tasks.orders.search.plan import Plan
from nursery_tasks.orders.search.steps import Page
from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Dot
from tests.fakes.provider import business

CAP = 120
BOULDER = (40.0176, -105.2797)
_KM_PER_DEGREE = 40_075 / 360


def moved(point, north_km, east_km):
    squeeze = math.cos(math.radians(point[0]))
    return point[0] + north_km / _KM_PER_DEGREE, point[1] + east_km / _KM_PER_DEGREE / squeeze


def offset_km(origin, point):
    squeeze = math.cos(math.radians(origin[0]))
    return (point[0] - origin[0]) * _KM_PER_DEGREE, (point[1] - origin[1]) * _KM_PER_DEGREE * squeeze


def clustered(count, seed=0, centre=BOULDER, half_km=6):
    """Four fifths in twelve clusters of very unequal size, the rest spread evenly over the square."""
    rng = random.Random(seed)
    clusters = [(rng.gauss(0, 0.37), rng.gauss(0, 0.37), rng.uniform(0.025, 0.17)) for _ in range(12)]
    weights = [rng.paretovariate(1.5) for _ in clusters]
    points = []
    while len(points) < count:
        ((north, east, spread),) = rng.choices(clusters, weights)
        at = (
            [rng.uniform(-1, 1) for _ in "ne"]
            if rng.random() < 0.2
            else [rng.gauss(north, spread), rng.gauss(east, spread)]
        )
        if max(map(abs, at)) < 1:
            points.append(moved(centre, at[0] * half_km, at[1] * half_km))
    return points


class City:
    """*view*: its width and height in tiles. *page*: the most that a call gives, whatever is asked for.

    *ranking*: "prominence" (a fixed order), "distance" (from the centre), "random" (anew each call),
    "listed by distance" (chosen by prominence) or "bias" (no edge: prominence fades with distance).
    *padded*: True from far away, "near" from around the view.
    """

    def __init__(
        self,
        points,
        *,
        view=(4, 4),
        cap=CAP,
        oval=False,
        page=math.inf,
        omitted=0.0,
        padded=False,
        ranking="prominence",
        seed=0,
    ):
        self._rng = random.Random(seed)
        self.points = list(enumerate(self._rng.sample(points, len(points))))
        self.view, self.cap, self.page = view, cap, page
        self._oval, self.omitted, self._padded, self._ranking = oval, omitted, padded, ranking

    def look(self, centre, zoom):
        """(number, point) of each result. Padding from far away has negative numbers."""
        half = self.view[0] / 2 * 360 / 2**zoom
        half_north = self.view[1] / 2 * 360 / 2**zoom * math.cos(math.radians(centre[0]))

        def out(entry):
            return math.hypot((entry[1][0] - centre[0]) / half_north, (entry[1][1] - centre[1]) / half)

        def km(entry):
            return math.hypot(*offset_km(centre, entry[1]))

        there = [
            (number, point)
            for number, point in self.points
            if abs(point[0] - centre[0]) <= half_north and abs(point[1] - centre[1]) <= half
        ]
        if self._oval:
            there = [entry for entry in there if out(entry) <= 1]
        if self._ranking == "distance":
            there.sort(key=km)
        elif self._ranking == "random":
            self._rng.shuffle(there)
        elif self._ranking == "listed by distance":
            there = sorted(there[: self.cap], key=km)
        elif self._ranking == "bias":
            there = sorted(self.points, key=lambda entry: out(entry) + entry[0] / len(self.points))
        shown = [entry for entry in there[: self.cap] if self._rng.random() >= self.omitted]
        if self._padded == "near":
            held = set(there)
            return shown + [entry for entry in self.points if entry not in held][: self.cap - len(shown)]
        far = self._rng.sample(range(1, 900), self.cap - len(shown)) if self._padded else []
        return shown + [(-number, moved(centre, 300, number)) for number in far]

    def answer(self, params):
        """For the fake provider."""
        found = self.look((float(params["lat"]), float(params["lng"])), int(params["zoom"]))
        return [
            business(
                f"{params['query'].split()[0]} {number}",
                "80302" if number >= 0 else "82601",
                latitude=lat,
                longitude=lng,
            )
            for number, (lat, lng) in found
        ]


@frozen
class Played:
    share: float  # of the businesses in the circle
    inside: int
    calls: int
    rounds: int  # how long it took, if every call takes 1
    plan: Plan
    pages: list

    @property
    def warned(self):
        return bool(self.plan.unsure or self.plan.crowded or self.plan.searches_left())


def plan_for(centre, radius_km, page_size=150, label="", **memory):
    return Plan(["shops"], [Area(label, None, None, *centre, radius_km)], page_size, **memory)


def play(city, centre, radius_km, *, max_calls=5000, at_once=AT_ONCE, says_last=False, **given):
    def inside(point):
        return math.hypot(*offset_km(centre, point)) <= radius_km

    plan = plan_for(centre, radius_km, **given)
    in_flight, results, found, calls, pages = deque(), {}, set(), 0, []
    now = 0
    while True:
        while len(in_flight) < at_once and calls < max_calls and (step := plan.take()):
            in_flight.append((now + 1, step))
            calls += 1
        if not in_flight:
            break
        now, step = in_flight.popleft()
        search = plan.search_for(step)
        if not search.offset:
            results[step.question] = city.look((search.latitude, search.longitude), search.zoom)
        end = search.offset + min(search.limit, city.page)
        page = results[step.question][search.offset : end]
        found |= {number for number, point in page if inside(point)}
        dots = tuple(Dot.at(str(number), *point, inside(point)) for number, point in page)
        pages.append(Page(step, dots, says_last and end >= len(results[step.question])))
        plan.record(pages[-1])
    there = sum(inside(point) for _, point in city.points)
    return Played(len(found) / there if there else 1, there, calls, now, plan, pages)

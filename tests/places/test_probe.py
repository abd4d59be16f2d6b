"""A probe measures providers of many shapes within its calls, and claims nothing that it has not seen."""

import random
from types import SimpleNamespace

import pytest

from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Behaviour
from nursery_tasks.places.sources.gate import BudgetSpent
from nursery_tasks.places.sources.probe import MAX_CALLS, Probe
from nursery_tasks.places.sources.source import Found
from tests.fakes.city import BOULDER, City, moved

_RNG = random.Random(1)
DENSE = [moved(BOULDER, _RNG.uniform(-5, 5), _RNG.uniform(-5, 5)) for _ in range(12_000)]


async def probe(city, limit, *, says_last=False, short=False, fixed=False):
    calls, lists = [], {}

    async def ask(search):
        if len(calls) == MAX_CALLS:
            raise BudgetSpent
        calls.append(search)
        centre = BOULDER if fixed else (search.latitude, search.longitude)
        listed = lists.setdefault(centre, city.look(centre, search.zoom))
        size = limit * 3 // 4 if short else min(limit, city.page)
        start = search.offset // limit * size if short else search.offset
        places = [
            SimpleNamespace(key=str(number), latitude=point[0], longitude=point[1])
            for number, point in listed[start : start + size]
        ]
        return Found(places, last=says_last and start + size >= len(listed))

    await (made := Probe(ask, Area("", "US", None, *BOULDER), limit)).run()
    return made.behaviour


@pytest.mark.parametrize("view", [(2, 2), (4, 4), (8, 4.5)])
@pytest.mark.parametrize(
    ("limit", "page", "cap", "how"),
    [
        *((20, 20, cap, {}) for cap in (60, 100, 120, 130, 200)),
        *((150, 150, cap, {}) for cap in (60, 120, 150, 400)),
        (150, 20, 120, {}),
        (150, 150, 120, {"short": True}),
        (700, 700, 300, {"says_last": True}),
    ],
)
async def test_it_finds_the_view_the_page_size_and_the_cap(view, limit, page, cap, how):
    found = await probe(City(DENSE, view=view, cap=cap, page=page), limit, **how)
    assert (found.cap, found.page_size) == (cap, page if page < limit else None)
    assert 0.85 * view[0] <= found.view_width <= view[0]
    assert 0.85 * view[1] <= found.view_height <= view[1]


@pytest.mark.parametrize(
    ("points", "how"), [([], {}), (DENSE[:500], {}), (DENSE, {"fixed": True})], ids=["none", "few", "no map"]
)
async def test_a_list_that_merely_ends_is_no_cap(points, how):
    assert await probe(City(points), 150, **how) == Behaviour()

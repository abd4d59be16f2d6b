"""What an estimate follows, and what its ranges promise."""

import random

import pytest

from nursery_tasks.orders.estimate.businesses import Count, Subject
from nursery_tasks.orders.estimate.calls import Shape
from nursery_tasks.orders.estimate.estimate import PastOrder, Range, estimate
from nursery_tasks.orders.request import Filters, Request
from nursery_tasks.orders.search.cache_preview import Held
from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import locate
from nursery_tasks.places.population import inhabitants
from tests.benchmarks.estimate import agency

NOTHING = Held()


def subject(trade, place):
    return Subject.of([trade], locate(place, "US")[:1])


def guess(
    trade="dentists", place="Tulsa", page=150, cap=120, budget=10_000, held=NOTHING, past=(), **request
):
    return estimate(Request(**request), subject(trade, place), Shape(page, cap), budget, held, past)


@pytest.mark.parametrize(
    ("less", "more"),
    [
        ({"place": "Moab"}, {}),
        ({}, {"place": "Chicago"}),
        ({"place": "60614"}, {"place": "Chicago"}),
        ({"trade": "breweries"}, {}),
        ({}, {"trade": "restaurantes"}),
        ({}, {"page": 20}),
        ({"cap": 700, "page": 700}, {}),
        ({"count": 50}, {}),
        ({"count": 100}, {"count": 100, "filters": Filters(website=False)}),
        ({"budget": 5}, {}),
        ({"held": Held(pages=10, leads=200, searches=8, searches_left=3)}, {}),
    ],
)
def test_it_follows(less, more):
    assert guess(**less).calls.likely < guess(**more).calls.likely


def test_a_past_order_counts_for_more_the_more_it_is_alike():
    def after(trade, place):
        done = subject(trade, place)
        return guess(past=[PastOrder(done, Count(done, 5 * done.guess, exact=True))]).leads.likely

    assert (
        guess().leads.likely
        < after("vets", "Fargo")
        < after("dentistas", "Fargo")
        < after("dentist", "Tulsa")
    )


def test_ranges_are_ordered_narrow_and_within_the_limits():
    rng = random.Random(0)
    for _ in range(150):
        budget, count = rng.choice([1, 3, 200, 10_000]), rng.choice([None, 1, 60, 5000])
        place = rng.choice(["Moab", "Tokyo", "Texas", "80302", "59001", "Nowhere at all", "NP10 8BB, UK"])
        made = guess(
            rng.choice(["bars", "xyzzy", "!"]), place, rng.choice([1, 20, 700]), budget=budget, count=count
        )
        assert 1 <= made.calls.low <= made.calls.likely <= made.calls.high <= min(4 * made.calls.low, budget)
        assert 0 <= made.leads.low <= made.leads.likely <= made.leads.high <= (count or 10**7)


def test_a_count_that_the_cache_meets_needs_no_call():
    assert guess(count=50, held=Held(3, 200, 2, 9)).calls == Range(0, 0, 0)


@pytest.mark.parametrize(
    ("area", "least", "most"),
    [
        (locate("Boulder, CO", "US")[0], 90_000, 160_000),
        (locate("New York", "US")[0], 7_000_000, 16_000_000),
        (locate("80302", "US")[0], 15_000, 45_000),
        (Area("", None, None, 40.0176, -105.2797, 1), 3000, 20_000),
        (Area("", None, None, 0, -30, 5), 1, 500),
    ],
)
def test_inhabitants(area, least, most):
    assert least <= inhabitants(area) <= most


def test_the_range_holds_the_calls_that_the_plan_makes():
    """The shares are invented. This fails when the plan changes so that its figures must be fitted again."""
    shares = {"dentist": 0.012, "florist": 0.003, "plumber": 0.006, "cafe": 0.012, "kayak hire": 0.001}
    runs = [run for seed in range(12) for run in agency(shares, 0.06, seed, 2)]
    assert sum(made.calls.low <= calls <= made.calls.high for _, made, calls, _ in runs) >= 0.75 * len(runs)

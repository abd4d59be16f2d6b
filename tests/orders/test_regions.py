"""Regions are searched whole, and nothing comes from over the border."""

import random

import pytest
from attrs import evolve

from nursery_tasks.chat.receipts import sheet, summary
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.overlap import Overlap, overlap
from nursery_tasks.orders.estimate.estimate import Budget
from nursery_tasks.orders.order import Ending, Verdict
from nursery_tasks.orders.request import Filters, Request
from nursery_tasks.orders.search.verdicts import Bounds, judge
from nursery_tasks.places.gazetteer import look_up, towns_in
from nursery_tasks.places.outline import Extent
from nursery_tasks.places.own_area import own_area
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.sources.overture.search import Overture
from tests.chat.test_conversation import talk
from tests.fakes.city import moved
from tests.fakes.harness import settings_of
from tests.fakes.orders import begin, deliver
from tests.fakes.overture import feature, import_places
from tests.fakes.state import State, StateMap

LEADS = "SELECT place->>'name' FROM leadline.order_places WHERE verdict = 'new'"


def area(typed, home="US"):
    return look_up(typed, (home,)).areas[0]


async def order(database, request, source, **given):
    search = await begin(database, request, source, **given)
    return search.order.id, await deliver(database, search)


async def test_a_state_is_found_whole_over_two_budgets_and_paid_for_once(database):
    state = State(700, seed=3)
    source, request = StateMap(state), Request(("shops",), (state.area,), include_sent=True)
    id, first = await order(database, request, source, ORDER_MAX_CALLS=15)
    assert (first.ending, first.complete, first.has_more) == (Ending.BUDGET, False, True)
    assert 0 < first.covered < 1
    said = f"Searched in full so far: about {int(100 * first.covered)}% of the area."
    assert said in summary(request, first, Texts("en"))
    assert ("Covered", said) in sheet(request, first)

    _, rest = await order(database, request, source, after=id)
    names = [name for (name,) in await database.fetch(LEADS)]
    assert (rest.complete, rest.covered) == (True, 1)
    assert len(set(names)) == len(names) == 700
    assert {name.split()[0] for name in names} == {"In"}
    assert rest.verdicts[Verdict.OUTSIDE]
    assert first.calls + rest.calls < 70

    _, again = await order(database, request, source)
    assert (again.calls, again.leads, again.complete) == (0, 700, True)


async def test_the_largest_city_comes_first(database):
    rng, state = random.Random(1), State(1)
    cities = [(town.latitude, town.longitude) for town, _ in towns_in(area("Texas"))[:8]]
    state.inside = [moved(city, rng.gauss(0, 6), rng.gauss(0, 6)) for city in cities for _ in range(400)]
    state.beyond = []
    _, receipt = await order(
        database, Request(("shops",), (area("Texas"),)), StateMap(state), ORDER_MAX_CALLS=45
    )
    found = await database.fetch("SELECT place->'latitude', place->'longitude' FROM leadline.order_places")
    assert sum(area("Houston TX").km_to(*point) < 30 for point in found) > 380
    assert 0.05 < receipt.covered < 0.7


async def test_imported_places_are_listed_across_a_state_and_missing_cities_are_named(database):
    rng = random.Random(2)
    points = [(rng.uniform(36.5, 41.5), rng.uniform(-110, -101)) for _ in range(400)]
    points = [
        (y, x) for y, x in points if min(abs(y - 37), abs(y - 41), abs(x + 109.05), abs(x + 102.05)) > 0.05
    ]
    inside = {f"D{n}" for n, (y, x) in enumerate(points) if 37 < y < 41 and -109.05 < x < -102.05}
    await import_places(database, *(feature(f"D{n}", at=at) for n, at in enumerate(points)))
    source, request = Overture(settings_of(), database), Request(("dentists",), (area("Colorado"),))
    source.page_size = 8
    _, receipt = await order(database, request, source, PLACES_SOURCE="overture")
    assert {name for (name,) in await database.fetch(LEADS)} == inside
    assert (receipt.ending, receipt.complete, receipt.lacking[0]) == (Ending.COMPLETE, False, "Denver CO")
    assert "no businesses at all in Denver CO" in summary(request, receipt, Texts("en"))


NEW, OUTSIDE, OTHER_TOWN = Verdict.NEW, Verdict.OUTSIDE, Verdict.OTHER_TOWN


@pytest.mark.parametrize(
    ("typed", "point", "address", "verdict"),
    [
        ("Texas", (31.0, -103.0), {}, NEW),  # open country
        ("Texas", (33.43, -94.05), {"city": "Texarkana, TX"}, NEW),
        ("Texas", (33.43, -94.05), {"city": "Texarkana, AR"}, OUTSIDE),
        ("Texas", (33.43, -94.035), {"city": "Texarkana", "postcode": "75501"}, NEW),
        ("Texas", (33.43, -94.05), {"city": "Texarkana", "postcode": "71854"}, OUTSIDE),
        ("Texas", (31.745, -106.48), {"city": "Ciudad Juárez", "country": "MX"}, OUTSIDE),
        ("Texas", (35.47, -97.5), {"city": "Dallas, TX"}, OUTSIDE),
        ("Texas", (None, None), {"city": "Dallas, TX"}, NEW),
        ("Texas", (None, None), {}, OUTSIDE),
        ("Florida", (24.555, -81.79), {"city": "Key West, FL"}, NEW),
        ("Boulder County", (40.07, -105.51), {"city": "Ward, CO"}, NEW),
        ("Boulder County", (40.16, -105.01), {"city": "Longmont, CO"}, OUTSIDE),  # its part in Weld County
        ("Boulder County", (39.86, -105.05), {"city": "Westminster, CO"}, OUTSIDE),
        ("Bayern", (48.393, 10.0), {"city": "Neu-Ulm", "country": "DE"}, NEW),
        ("Bayern", (48.398, 9.995), {"city": "Ulm", "country": "DE"}, OUTSIDE),
        ("Bayern", (48.398, 9.995), {"postcode": "89073"}, OUTSIDE),
        ("Bayern", (47.81, 13.01), {"city": "Salzburg"}, OUTSIDE),
        ("Upper Bavaria", (48.14, 11.58), {}, NEW),
        ("Upper Bavaria", (48.37, 10.9), {"city": "Augsburg"}, OUTSIDE),
        ("Upper Bavaria", (48.37, 10.9), {}, OUTSIDE),
        ("Portugal", (38.88, -7.16), {}, NEW),
        ("Portugal", (38.88, -6.97), {"city": "Badajoz", "country": "ES"}, OUTSIDE),
        ("Boulder CO", (40.02, -105.27), {"city": "Boulder, CO"}, NEW),
        ("Boulder CO", (40.02, -105.27), {}, NEW),
        ("Boulder CO", (40.02, -105.27), {"city": "Nowhere Gulch"}, NEW),
        ("Denver CO", (39.72, -105.07), {"city": "Lakewood, CO"}, OTHER_TOWN),
        ("Denver CO", (40.02, -105.57), {"city": "Boulder, CO"}, OUTSIDE),
        ("New York NY", (40.68, -73.96), {"city": "Brooklyn, NY"}, NEW),
        ("New York NY", (40.72, -74.05), {"city": "Jersey City, NJ"}, OTHER_TOWN),
        ("Los Angeles CA", (34.19, -118.45), {"city": "Van Nuys, CA"}, NEW),
        ("Munich, Germany", (48.14, 11.58), {"city": "München"}, NEW),
    ],
)
def test_where_a_business_belongs(typed, point, address, verdict):
    place = Place("Shop", latitude=point[0], longitude=point[1], **address)
    assert judge(place, Bounds([area(typed)]), Filters()) is verdict


def test_the_next_town_counts_when_it_is_asked_for():
    denver, place = area("Denver CO"), Place("Shop", city="Lakewood, CO", latitude=39.72, longitude=-105.07)
    for areas in (
        [evolve(denver, nearby=True)],
        [evolve(denver, radius_asked=True)],
        [evolve(denver, kind="neighbourhood")],
        [denver, area("Lakewood CO")],
    ):
        assert judge(place, Bounds(areas), Filters()) is NEW


@pytest.mark.parametrize(
    ("text", "budget", "warned"),
    [
        ("restaurants in Texas", Budget(200, 150), True),
        ("restaurants in Texas", None, False),
        ("50 restaurants in Texas", Budget(200, 150), False),
        ("dentists in Boulder County", Budget(200, 150), False),
        ("dentists in Boulder County", Budget(10, 20), True),
        ("dentists in 80301-80310", Budget(200, 150), False),
        ("dentists in 80301-80310", Budget(4, 150), True),
    ],
)
def test_a_short_budget_is_told_before_start(text, budget, warned):
    reply = talk(text, budget=budget).reply
    assert "Reply START" in reply
    assert ("one list is likely to cover" in reply) is warned


@pytest.mark.parametrize(
    ("postcodes", "places", "expected"),
    [
        ([], ["Colorado"], Overlap.WHOLE),
        ([], ["Boulder County"], Overlap.PART),
        ([], ["Texas"], Overlap.NONE),
        (["80302"], [], Overlap.PART),
        (["10001"], [], Overlap.NONE),
    ],
)
def test_an_outline_is_held_against_a_territory_by_its_shape(postcodes, places, expected):
    outline = own_area("east", [[Extent(-105.4, 39.9, -103.5, 40.2).corners]], ("US",))
    assert overlap(outline, Territory(postcodes, list(map(area, places))), "US") is expected

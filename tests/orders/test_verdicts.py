import pytest
from attrs import evolve

from nursery_tasks.orders.order import Verdict
from nursery_tasks.orders.request import Filters
from nursery_tasks.orders.search.verdicts import Bounds, judge
from nursery_tasks.places.area import Area
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import Territory

ZIP = Area("10117", "US", "10117", 40.75, -73.99, 5)
ROME = Area("Rome, Italy", "IT", None, 41.9, 12.5, 5)
HERE = Place(
    "A", address="1 Main St", postcode="10117", country="US", website="https://a.example/", rating=4.2
)


@pytest.mark.parametrize(
    ("area", "changes", "inside"),
    [
        (ZIP, {}, True),
        (ZIP, {"postcode": "10117-2062"}, True),
        (ZIP, {"postcode": "10118", "latitude": 40.75, "longitude": -73.99}, False),
        (ZIP, {"country": "DE"}, False),
        (ZIP, {"postcode": None, "latitude": 40.75, "longitude": -73.99}, False),
        (ZIP, {"postcode": None, "address": None, "latitude": 40.75, "longitude": -73.99}, True),
        (ZIP, {"postcode": None, "address": None, "latitude": 40.78, "longitude": -73.99}, False),
        (ROME, {"latitude": 41.93, "longitude": 12.5}, True),
        (ROME, {"latitude": 34.26, "longitude": -85.16, "city": "Rome, GA"}, False),
        (ROME, {"city": "Rome", "country": "IT"}, True),
        (ROME, {"city": "Rome, GA"}, False),
        (Area("Nowhere"), {}, True),
        (Area("Nowhere, France", "FR"), {}, False),
    ],
)
def test_what_is_inside_an_area(area, changes, inside):
    assert Bounds([area], None).contain(evolve(HERE, **changes)) is inside


def test_a_territory_cuts_any_area():
    assert Bounds([Area("Nowhere")], Bounds.of_territory(Territory(["10117"]), [])).contain(HERE)
    assert not Bounds([ZIP], Bounds.of_territory(Territory(["10001"]), [])).contain(HERE)


@pytest.mark.parametrize(
    ("filters", "changes", "verdict"),
    [
        (Filters(), {"closed": True}, Verdict.CLOSED),
        (Filters(website=True), {}, Verdict.NEW),
        (Filters(website=True), {"website": "https://facebook.com/a"}, Verdict.FILTERED),
        (Filters(website=False), {"website": "https://facebook.com/a"}, Verdict.NEW),
        (Filters(website=False), {}, Verdict.FILTERED),
        (Filters(min_rating=4.2), {}, Verdict.NEW),
        (Filters(min_rating=4.5), {}, Verdict.FILTERED),
        (Filters(min_reviews=1), {}, Verdict.FILTERED),
    ],
)
def test_filters(filters, changes, verdict):
    assert judge(evolve(HERE, **changes), Bounds([ZIP], None), filters) is verdict


@pytest.mark.parametrize(
    ("word", "category", "matches"),
    [
        ("bakeries", "Bakery", True),
        ("cafe", "Cafés", True),
        ("attorneys", "Tax attorney", True),
        ("fast food", "Fast food restaurant", True),
        ("food fast", "Fast food restaurant", False),
        ("bar", "Barber shop", False),
        ("spa", "Spanish restaurant", False),
        ("!", "Bar", False),
    ],
)
def test_categories_match_by_whole_words(word, category, matches):
    verdict = judge(evolve(HERE, types=(category,)), Bounds([ZIP]), Filters(categories=(word,)))
    assert verdict is (Verdict.NEW if matches else Verdict.OTHER_TRADE)

import json

import pytest
from attrs import evolve

from nursery_tasks.files.formats import Column, Format
from nursery_tasks.orders.lead_file import make_file
from nursery_tasks.orders.refusals import OrderRefused
from nursery_tasks.orders.request import Filters
from nursery_tasks.orders.search.verdicts import failed_filter
from nursery_tasks.places.chains import is_chain
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.overture.features import feature_of
from nursery_tasks.places.sources.overture.search import Overture
from tests.fakes.harness import settings_of
from tests.fakes.orders import begin, finish
from tests.fakes.overture import feature, import_places
from tests.orders.test_every_trade import request_of


@pytest.mark.parametrize(
    ("filters", "kept", "dropped"),
    [
        (Filters(phone=True), [{"phone": "555 0143"}], [{}]),
        (Filters(rating_below=4), [{"rating": 3.9}], [{"rating": 4}, {"rating": 0}, {}]),
        (Filters(reviews_below=10), [{"review_count": 9}, {}], [{"review_count": 10}, {"rating": 4.5}]),
        (Filters(unclaimed=True), [{"claimed": False}], [{"claimed": True}, {}]),
        (Filters(no_chains=True), [{}], [{"brand": "Acme"}]),
    ],
)
def test_what_each_filter_keeps(filters, kept, dropped):
    assert [one for one in kept + dropped if not failed_filter(Place("A", **one), filters)] == kept


def test_a_chain_is_known_by_its_website():
    chains = (
        "www.starbucks.com locations.acme.com/co acme.com/en/stores/boulder acme.com/store/co/1234".split()
    )
    others = "pearl.com/locations pearl.com/store/mugs pearl.com/agency/team stores.com facebook.com/stores/a"
    assert [site for site in chains + others.split() if is_chain(Place("A", website=site))] == chains


@pytest.mark.parametrize(
    "saved",
    [
        {"brand": {"names": {"primary": "Acme"}}},
        {"brand": '{"names": {"primary": "Acme"}}'},
        {"brand.names.primary": "Acme"},
    ],
)
def test_a_brand_is_read_however_a_tool_saved_it(saved):
    assert feature_of(feature("A", **saved)).brand == "Acme"


async def test_no_chains_drops_brands_and_sites_with_branches_and_still_fills_the_count(database):
    def at(name, street, site):
        return feature(name, address={"freeform": street}, websites=[site], confidence=0.99)

    await import_places(
        database,
        *(at(f"Smile {n}", f"{n} Oak St", f"https://smile.example/{n}") for n in (1, 2, 3)),
        *(at(f"Dr {n}", f"7 Elm St Suite {n}", f"https://practice.example/dr{n}") for n in (1, 2, 3)),
        *(at(f"Page {n}", f"{n} Ash St", f"https://facebook.com/page{n}") for n in (1, 2, 3)),
        *(at(f"Campus {n}", f"{n} Fir St", f"https://uni.edu/clinic{n}") for n in (1, 2, 3)),
        feature("Branded", brand={"names": {"primary": "Acme"}}),
        feature("Pearl"),
    )
    columns = Column.NAME, Column.LATITUDE, Column.COUNTRY, Column.CLAIMED
    request = evolve(request_of("10 dentists in 80302, no chains"), format=Format.JSONL, columns=columns)
    search = await begin(database, request, Overture(settings_of(), database), PLACES_SOURCE="overture")
    assert +(await finish(database, search)).verdicts == {"new": 10, "filtered": 4}
    rows = list(map(json.loads, (await make_file(database, search.order, [])).content.splitlines()))
    assert {row["name"].split()[0] for row in rows} == {"Campus", "Dr", "Page", "Pearl"}
    assert rows[-1] == {"name": "Pearl", "latitude": 40.0176, "country": "US", "claimed": None}


async def test_no_order_is_placed_with_a_filter_that_the_source_lacks(database):
    request = request_of("dentists in 80302 with few reviews")
    with pytest.raises(OrderRefused, match="no_ratings"):
        await begin(database, request, None, PLACES_SOURCE="overture")
    assert not await database.fetchval("SELECT count(*) FROM leadline.orders")

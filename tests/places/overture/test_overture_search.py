import itertools
import random

import pytest

from nursery_tasks.database.listener import Listener
from nursery_tasks.places.sources.caller import Caller
from nursery_tasks.places.sources.gate import Gate
from nursery_tasks.places.sources.gate_turns import Line
from nursery_tasks.places.sources.overture import search as overture
from nursery_tasks.places.sources.overture.search import Overture
from nursery_tasks.places.sources.registry import open_source
from nursery_tasks.places.sources.source import Search
from tests.fakes.harness import settings_of
from tests.fakes.overture import DENTIST, feature, import_places

BOULDER, FAR = (40.0176, -105.2797), (41, -100)
BAR = "food_and_drink/alcoholic_beverage_venue/bar"


@pytest.fixture
def find(database):
    source = Overture(settings_of(), database)

    async def names(*search, **more):
        return [
            place.name for place in (await source.search(Search(search[0], None, *search[1:], **more))).places
        ]

    return names


async def test_a_record_reads_like_the_providers(database):
    websites = ["", "https://facebook.com/pearl", "https://pearl.example"]
    address = {"freeform": "10001 Pearl St", "postcode": "80302 6720", "region": "US-CO"}
    given = feature(
        "Pearl", former="dentist", websites=websites, emails=["hi@pearl.example"], address=address
    )
    await import_places(database, given)
    (place,) = (await Overture(settings_of(), database).search(Search("dentists"))).places
    assert (place.place_id, place.latitude, place.longitude) == (given["id"], *BOULDER)
    assert (place.address, place.country) == ("10001 Pearl St, Boulder, CO 80302-6720", "US")
    assert (place.postcode, place.website, place.emails) == ("80302-6720", websites[2], ("hi@pearl.example",))
    assert place.types == ("Dental clinic", "Dentist")


async def test_a_postcode_gives_all_its_places_whatever_the_view(database, find):
    def at(name, postcode, point=BOULDER, country="US"):
        return feature(name, at=point, address={"postcode": postcode, "country": country})

    await import_places(
        database,
        *(at("Plain", "80302"), at("Plus four, far off", "80302-6720", FAR), at("Next door", "80304")),
        *(at("None, near", None), at("None, far", None, FAR), at("Munich", "80302", FAR, "DE")),
        *(at("E1", "e16an", FAR, "GB"), at("E10", "E10 5NP", FAR, "GB")),
        *(at("W1D", "W1D 3QF", FAR, "GB"), at("W10", "W10 5AA", FAR, "GB")),
    )
    assert set(await find("dentists in 80302", "us")) == {"Plain", "Plus four, far off"}
    assert set(await find("dentists in 80302", "us", *BOULDER, 15)) == {
        "Plain",
        "Plus four, far off",
        "None, near",
    }
    assert await find("dentists in E1, United Kingdom", "gb") == ["E1"]
    assert await find("dentists in W1, United Kingdom", "gb") == ["W1D"]


async def test_views_regions_and_villages(database, find):
    await import_places(
        database,
        feature("Boulder"),
        feature("Texan", at=(30, -97), address={"locality": "Élm Hollow", "region": "TX"}),
        feature("Fiji west", at=(-16.8, 179.99), address={"country": "FJ"}),
        feature("Fiji east", at=(-16.8, -179.99), address={"country": "FJ"}),
    )
    assert await find("dentists", "us", *BOULDER) == await find("dentists in Boulder CO") == ["Boulder"]
    assert await find("dentists in Texas", "us") == await find("dentists in elm hollow", "us") == ["Texan"]
    assert set(await find("dentists", None, -16.8, 179.98)) == {"Fiji west", "Fiji east"}
    assert len(await find("dentists", "us")) == 2


async def test_the_surest_come_first_and_far_fetched_alternates_not_at_all(database, find):
    await import_places(
        database,
        feature("Winery", "food_and_drink/alcoholic_beverage_venue/winery", alternates=["bar"], confidence=1),
        feature("Lake", "geographic_entities/water_feature/lake", alternates=["bar"]),
        feature("Likely", BAR, confidence=0.4),
        feature("Sure", f"{BAR}/pub", confidence=0.99),
        feature("Doubtful", BAR, confidence=0.1),
        feature("Closed", BAR, operating_status="permanently_closed"),
    )
    assert await find("bars") == ["Sure", "Likely", "Winery"]


async def test_a_release_from_before_the_taxonomy_is_searched_too(database, find):
    old = {"taxonomy": None, "basic_category": None}
    await import_places(
        database,
        feature("General", "dentist", **old),
        feature("Braces", "orthodontist", alternates=["dentist"], **old),
        feature("New form only", categories=None),
    )
    assert sorted(await find("dentists")) == ["Braces", "General", "New form only"]


async def test_pages_give_each_place_exactly_once(database, find, monkeypatch, logs):
    rng, dental, other = random.Random(1), ["a_dentistry", "b_dentistry", "c_dentistry"], ["x", "y"]
    paths = {name: f"{DENTIST}/{name}" for name in dental} | {name: f"{DENTIST}_not/{name}" for name in other}
    kinds = {f"Place {n}": rng.sample(list(paths), rng.randint(1, 4)) for n in range(200)}
    await import_places(database, *(feature(n, paths[k[0]], alternates=k[1:]) for n, k in kinds.items()))
    found = []
    for offset in itertools.count(0, 30):
        if not (page := await find("dentists in 80302", "us", *BOULDER, limit=30, offset=offset)):
            break
        found += page
    assert sorted(found) == sorted(name for name, its in kinds.items() if set(its) & set(dental))
    monkeypatch.setattr(overture, "MAX_RESULTS", 50)
    assert await find("dentists") == found[:50]
    assert ("cut off" in logs[-1]["event"], logs[-1]["places"]) == (True, 50)


async def test_an_empty_answer_is_explained_and_a_later_import_is_seen(database):
    source = Overture(settings_of(), database)

    async def gap(text):
        assert not (await source.search(Search(text, country="us"))).places
        found = await source.explain(Search(text, country="us"))
        return found and f"{found.kind}: {found.text}"

    assert (await gap("dentists in 80302")).startswith("area: No places have been imported")
    await import_places(
        database, feature("Pearl", former="dentist"), feature("Inn", BAR, address={"postcode": "80304"})
    )
    assert (await gap("dentists in 10001")).startswith("area: No imported place is in 10001.")
    assert (
        await gap("dentsts in 80302")
        == 'trade: No category of the imported places matches "dentsts". Try: dentist.'
    )
    assert await gap("bars in 80302") is None
    assert await gap("'; DROP TABLE x; {listings} \x00 in %s\ud800")


async def test_the_gate_neither_pauses_paces_nor_caps_it(database):
    await import_places(database, feature("Pearl"))
    await database.execute(
        "UPDATE leadline.provider SET paused_because = 'no credit', next_call_at = now() + '1h'"
    )
    settings = settings_of(PLACES_SOURCE="overture", API_CALLS_PER_DAY=1, API_CALL_DELAY=3_600_000)
    gate = Gate(open_source(settings, database), database, Listener(database), settings)
    await gate.turns.refresh()
    assert gate.turns.closed_because is None
    for _ in range(3):
        assert len((await Caller(gate).once(Search("dentists"), Line.QUERY)).places) == 1
    assert await database.fetchval("SELECT calls_that_day FROM leadline.provider") == 0


async def test_bulk_queries_are_answered_free_or_parked_with_the_cause(stage):
    elsewhere = feature("Elsewhere", address={"postcode": "80304"})
    await import_places(stage.database, feature("Pearl"), feature("No site", websites=None), elsewhere)
    await stage.add_client()
    await stage.add_queries("dentists", "unicorns")
    async with stage.tree(
        PLACES_SOURCE="overture", EXTERNAL_API_URL="", SCRAPER_API_KEY="", MAPS_PAGE_SIZE=1
    ):
        await stage.wait_completed(1)
        cause = await stage.wait_for(
            "SELECT api_status FROM client_queries WHERE leadline_due_at = 'infinity'"
        )
    assert 'matches "unicorns"' in cause
    results = await stage.database.fetch("SELECT name, zip_code FROM client_query_results")
    assert [tuple(row) for row in results] == [("Pearl", "80302")]
    assert not await stage.database.fetchval("SELECT sum(leadline_calls) FROM client_queries")

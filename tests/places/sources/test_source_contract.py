"""What every paid source must do, against its own stand-in."""

from contextlib import aclosing, asynccontextmanager
from decimal import Decimal
from urllib.parse import quote

import pytest
from attrs import evolve

from nursery_tasks.orders.order import Verdict
from nursery_tasks.orders.request import Request
from nursery_tasks.places.area import Area
from nursery_tasks.places.sources.registry import SOURCES
from nursery_tasks.places.sources.source import AccountRefused, Search, SearchFailed
from tests.fakes.city import BOULDER, City, clustered
from tests.fakes.harness import Stage, settings_of
from tests.fakes.orders import begin, deliver
from tests.fakes.provider import business, drop, html_page, status
from tests.fakes.sources import STAND_INS, cid, fake_source

SEARCH = Search("dentists", country="us", latitude=40.0176, longitude=-105.2797, zoom=14)
ELM = business("Elm Dental", street="1 Elm St", types=["Dentist", "Clinic"], phone_number="+13035550100")

every_source = pytest.mark.parametrize("name", STAND_INS)
newer_sources = pytest.mark.parametrize("name", [name for name in STAND_INS if name != "provider"])
either_way = pytest.mark.parametrize("quirks", [(), ("terse",)], ids=["usual", "terse"])


def shops(count):
    return [business(f"Shop {number}") for number in range(count)]


@asynccontextmanager
async def serving(name, records, quirks=(), **given):
    async with (
        fake_source(name, records if callable(records) else lambda _: records, quirks=quirks) as fake,
        aclosing(SOURCES[name](settings_of(**fake.settings | given), None)) as source,
    ):
        yield fake, source


async def first_page(source, search=SEARCH):
    return await source.search(evolve(search, limit=source.page_size))


def test_every_paid_source_has_a_stand_in():
    assert {name for name, kind in SOURCES.items() if kind.traits.paid} == STAND_INS.keys()


@every_source
@pytest.mark.parametrize("others", [0, 2], ids=["single", "several"])
async def test_a_business_is_the_same_from_every_source(name, others):
    async with serving(name, [ELM, *shops(others)]) as (_, source):
        found = await first_page(source)
    place = found.places[0]
    assert (len(found.places), found.unreadable) == (others + 1, 0)
    assert (place.key, place.cid, place.place_id) == (f"id:{cid(ELM)}", cid(ELM), ELM["place_id"])
    assert (place.name, place.address, place.postcode, place.country) == (
        "Elm Dental",
        "1 Elm St, Boulder, CO 80302",
        "80302",
        "US",
    )
    assert (place.types, place.website, place.source) == (("Dentist", "Clinic"), ELM["website"], name)
    assert (place.rating, place.review_count) == (4.6, ELM["review_count"])
    assert (place.latitude, place.longitude, place.closed) == (*BOULDER, False)
    assert place.city.startswith("Boulder") and place.link.startswith("https://www.google.com/maps")
    assert "".join(filter(str.isdigit, place.phone)).endswith("3035550100")
    monday = "08:00-17:00" if name == "dataforseo" else "8 AM–5 PM"
    assert place.hours == (("Monday", monday), ("Sunday", "Closed"))


@every_source
async def test_the_question_arrives_as_it_was_put(name):
    search = Search("100% C++ & cafés", latitude=0.00001, longitude=-105.123456789, zoom=15, language="es")
    async with serving(name, []) as (fake, source):
        await first_page(source, search)
    [asked] = [call.params for call in fake.calls]
    assert (asked["query"], asked["lang"], asked["zoom"]) == (search.trade, "es", "15")
    assert (float(asked["lat"]), float(asked["lng"])) == pytest.approx((0.00001, -105.123456789), abs=1e-7)


@every_source
async def test_claimed_and_closed_are_read_where_they_are_given(name):
    changes = [{}, {"is_claimed": False}, {"is_permanently_closed": True}, {"is_temporarily_closed": True}]
    async with serving(name, [shop | change for shop, change in zip(shops(4), changes, strict=True)]) as (
        _,
        source,
    ):
        places = (await first_page(source)).places
    assert [place.claimed for place in places[:2]] == (
        [True, False] if source.traits.knows_claimed else [None] * 2
    )
    assert [place.closed for place in places] == [False, False, *[name != "serper"] * 2]


@every_source
@either_way
async def test_an_empty_answer_is_no_failure(name, quirks):
    async with serving(name, [], quirks) as (_, source):
        found = await first_page(source)
    assert (found.places, found.unreadable) == ([], 0)


@every_source
async def test_a_missing_or_mistyped_field_costs_only_itself(name):
    async with serving(name, [{"name": "Bare"}, "junk", None, ELM]) as (fake, source):
        found = await first_page(source)
        bare, elm = found.places
        assert (bare.name, bare.cid, bare.address, bare.hours, found.unreadable) == (
            "Bare",
            None,
            None,
            (),
            2,
        )
        whole = getattr(fake, "record", dict)(ELM)
        fake.record = dict
        # The first provider has no second copy of the CID.
        expected = [f"id:{ELM['place_id']}" if field == "business_id" else elm.key for field in whole]
        for wrong in (None, [], {"x": [1]}, [[None]], -1.5, True):
            fake.answer = lambda _, wrong=wrong: [whole | {field: wrong} for field in whole]
            assert [place.key for place in (await first_page(source)).places] == expected


@every_source
@either_way
@pytest.mark.parametrize(("fault", "throttled"), [("no_credit", False), ("too_fast", True), ("key", False)])
async def test_trouble_with_the_account_is_told_apart(name, quirks, fault, throttled):
    key = {"SCRAPER_API_KEY": "me:another-key"} if fault == "key" else {}
    async with serving(name, [ELM], quirks, **key) as (fake, source):
        if not key:
            fake.fail(getattr(fake, fault)())
        with pytest.raises(AccountRefused) as refusal:
            await first_page(source)
    assert refusal.value.throttled is throttled


@every_source
async def test_any_other_error_fails_the_search_alone_and_never_looks_empty(name):
    async with serving(name, [ELM]) as (fake, source):
        garbled = [status(200, body) for body in ({}, [], "null", b"", {"status_code": 20000, "tasks": []})]
        for fault in (
            fake.error_in_a_200("Google failed"),
            status(500),
            html_page(),
            html_page(503),
            drop(),
            *garbled,
        ):
            fake.fail(fault)
            with pytest.raises(SearchFailed) as failure:
                await first_page(source)
            assert not isinstance(failure.value, AccountRefused)
            assert len(fake.calls) > 1 or "Google failed" in str(failure.value)


@every_source
async def test_an_echoed_key_is_neither_shown_nor_logged(name, logs):
    async with serving(name, [ELM], DEBUG="true") as (fake, source):
        password = fake.key.rpartition(":")[2]
        await first_page(source)
        header = fake.calls[0].headers.get("authorization", "Basic " + password)
        fake.fail(fake.error_in_a_200(f"No {quote(fake.key)} {password} {header}"))
        with pytest.raises(SearchFailed, match=r"No \[secret") as failure:
            await first_page(source)
    said = f"{failure.value} {logs}"
    assert "Elm Dental" in said and password not in said and header[6:] not in said


@every_source
async def test_countless_records_are_refused(name):
    async with serving(name, []) as (fake, source):
        records, params = [{}] * 5001, {"query": "x", "offset": 0}
        fake.fail(
            status(200, {"status": "ok", "data": records})
            if name == "provider"
            else fake.listing(records, params)
        )
        with pytest.raises(SearchFailed, match="more than 5,000 records"):
            await first_page(source)


@every_source
@either_way
async def test_a_bulk_query_gets_every_page_with_or_without_a_position(name, quirks, database, tmp_path):
    async with fake_source(
        name, lambda params: [business(f"{params['query']} {n}") for n in range(45)], quirks=quirks
    ) as fake:
        stage = Stage(database, tmp_path, fake)
        await stage.add_client()
        _, unplaced = await stage.add_queries("dentists", "vets in 80302")
        await database.execute(
            "UPDATE client_queries SET latitude = NULL, longitude = NULL WHERE id = $1", unplaced
        )
        async with stage.tree(**fake.settings):
            await stage.wait_completed(2)
    calls = {"provider": 1, "dataforseo": 1, "serper": 4, "serpapi": 3}[name]
    rows = await database.fetch("SELECT leadline_kept, leadline_calls FROM client_queries")
    assert [tuple(row) for row in rows] == [(45, calls)] * 2 and len(fake.calls) == 2 * calls
    stored = (
        "SELECT leadline_source, leadline_cid, zip_code FROM client_query_results WHERE name = 'dentists 7'"
    )
    assert tuple((await database.fetch(stored))[0]) == (name, cid(business("dentists 7")), "80302")


@every_source
async def test_an_order_covers_the_same_map(name, database):
    city = City(clustered(200, half_km=1))
    async with serving(name, city.answer) as (fake, source):
        request = Request(("shops",), (Area("Boulder", "US", None, *BOULDER, 2),))
        receipt = await deliver(database, await begin(database, request, source, **fake.settings))
    assert receipt.verdicts[Verdict.NEW] >= 198
    assert receipt.calls == len(fake.calls)


async def test_what_one_source_delivered_no_other_delivers_again(database):
    request, new = Request(("dentists",), (Area("80302", "US", "80302", *BOULDER, 2),)), []
    for number, name in enumerate(STAND_INS, 1):
        # Nothing but the CID links them: no website, and a place id from one source only.
        records = [
            shop | {"website": None} | ({"place_id": None} if number > 1 else {}) for shop in shops(number)
        ]
        async with serving(name, records) as (fake, source):
            receipt = await deliver(database, await begin(database, request, source, **fake.settings))
        new.append((receipt.verdicts[Verdict.NEW], receipt.verdicts[Verdict.SENT_BEFORE]))
    assert new == [(1, 0), (1, 1), (1, 2), (1, 3)]


@newer_sources
async def test_the_check_shows_the_balance_and_spends_nothing(name):
    async with fake_source(name, lambda _: [ELM]) as fake:

        async def check(spend=False, **given):
            return await SOURCES[name].check(settings_of(**fake.settings | given), None, spend_a_call=spend)

        for url in (fake.url, fake.wire.url):
            finding = await check(EXTERNAL_API_URL=url)
            assert finding.status == "ok" and "1,234" in finding.detail
        assert {call.path for call in fake.calls} == {fake.account_path}
        assert "found businesses" in (await check(spend=True, EXTERNAL_API_URL=fake.wire.url)).detail
        finding = await check(SCRAPER_API_KEY="me:another-key")
        assert finding.status == "fail" and "SCRAPER_API_KEY" in finding.fix
        fake.balance = 0
        finding = await check(spend=True)
        assert finding.status == "fail" and "credit" in finding.fix
        assert [call.path for call in fake.calls].count(fake.path) == 1


async def test_dataforseo_reports_the_cost_of_answers_and_of_billed_failures():
    async with serving("dataforseo", shops(250)) as (fake, source):
        found = await first_page(source)
        assert (len(found.places), found.cost, found.last) == (250, Decimal("0.006"), True)
        assert fake.requests[0][0]["search_places"] is False
        fake.fail(fake.error_in_a_200("Internal SE Server Error."))
        with pytest.raises(SearchFailed) as failure:
            await first_page(source)
        assert failure.value.cost == Decimal("0.002")


async def test_serper_finds_the_view_for_a_later_page_after_a_restart():
    async with serving("serper", shops(25)) as (_, source):
        found = await source.search(Search("dentists in Boulder", limit=20, offset=20))
    assert [place.name for place in found.places] == [f"Shop {number}" for number in range(20, 25)]


async def test_serpapi_sends_no_start_of_zero_and_stops_where_rows_would_stray():
    async with serving("serpapi", shops(200)) as (fake, source):
        last = [(await source.search(evolve(SEARCH, limit=20, offset=at))).last for at in (0, 80, 100)]
    assert last == [False, False, True] and "start" not in fake.requests[0]


async def test_serpapi_tells_closed_for_good_from_closed_for_the_night_in_every_language():
    gone = [
        "Cerrado permanentemente",
        "Définitivement fermé",
        "Fechado temporariamente",
        "مغلق نهائيًا",
        "مغلق مؤقتًا",
    ]
    trading = [
        "Closed ⋅ Opens 8 AM",
        "Cerrado ⋅ Abre a las 9",
        "Fermé ⋅ Ouvre à 09:00",
        "مغلق ⋅ يفتح عند 9 ص",
    ]
    async with serving("serpapi", [business(state, state=state) for state in gone + trading]) as (_, source):
        assert [place.name for place in (await first_page(source)).places if place.closed] == gone

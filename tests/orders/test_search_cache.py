"""Orders share what they have paid for."""

import pytest
import trio
from attrs import evolve

from nursery_tasks.chat.parsing.intent import Draft, read, revise
from nursery_tasks.chat.parsing.vocabulary import Word
from nursery_tasks.chat.receipts import sheet, summary
from nursery_tasks.chat.texts import Texts
from nursery_tasks.database.pruning import prune
from nursery_tasks.ledger import forgetting
from nursery_tasks.orders.order import Ending
from nursery_tasks.orders.request import Filters, Request
from nursery_tasks.orders.search.cache_preview import held_in_cache
from nursery_tasks.places.area import Area
from nursery_tasks.places.sources.listing import Listing, place_of
from nursery_tasks.places.sources.source import Found, SearchFailed, Source, Traits
from nursery_tasks.runtime.payloads import structure
from tests.fakes.city import BOULDER, City, clustered
from tests.fakes.harness import settings_of
from tests.fakes.orders import begin, deliver, finish
from tests.fakes.provider import business

TOWN = Request(("dentists",), (Area("Boulder, CO", "US", None, *BOULDER, 9),), include_sent=True)


class Map(Source):
    name, traits, page_size = "provider", Traits(""), 150

    def __init__(self, count=30):
        self.city, self.calls, self.answers = City(clustered(count)), 0, lambda search: True

    async def search(self, search):
        self.calls += 1
        await trio.lowlevel.checkpoint()
        seen = (
            self.city.look((search.latitude, search.longitude), search.zoom) if self.answers(search) else []
        )
        records = [
            business(f"Clinic {n}", website=f"https://clinic{n}.example", latitude=at[0], longitude=at[1])
            for n, at in seen[search.offset : search.offset + search.limit]
        ]
        return Found([place_of(structure(record, Listing), self.name, "US") for record in records])


async def order(database, source, request=TOWN, **given):
    return await deliver(database, await begin(database, request, source, **given))


async def age(database, days):
    ago = f"interval '{days} days'"
    await database.execute(f"UPDATE leadline.cached_pages SET asked_at = asked_at - {ago}")
    await database.execute(
        f"UPDATE leadline.cached_searches SET began_at = began_at - {ago}, expires_at = expires_at - {ago}"
    )


async def test_a_covered_town_is_paid_for_once(database):
    source = Map(300)
    assert (await held_in_cache(database, TOWN, None, settings_of())).searches_left
    first = await order(database, source)
    held = await held_in_cache(database, TOWN, None, settings_of())
    assert (held.pages, held.leads, held.searches_left) == (first.calls, first.leads, 0)
    await database.execute(
        "UPDATE leadline.provider SET paused_because = 'no credit', next_call_at = now() + interval '1 hour'"
    )
    respelt = evolve(TOWN, trades=(" DENTISTS",), areas=(evolve(TOWN.areas[0], label="boulder  co"),))
    search = await begin(database, respelt, source, API_CALLS_PER_DAY=1)
    await search._gate.turns.refresh()
    second = await finish(database, search)
    assert (second.ending, second.leads, second.reused) == (Ending.COMPLETE, first.leads, first.calls)
    assert source.calls == first.calls > 4 and first.leads >= 297


async def test_answers_are_stored_before_they_are_judged(database):
    source = Map()
    assert not (await order(database, source, evolve(TOWN, filters=Filters(website=False)))).leads
    few = await begin(database, evolve(TOWN, count=5), source)
    receipts = [await deliver(database, few), await order(database, source, after=few.order.id)]
    assert [(receipt.leads, receipt.calls) for receipt in receipts] == [(5, 0), (25, 0)]


async def test_only_what_is_left_is_paid_for(database):
    source = Map(300)
    assert (await order(database, source, ORDER_MAX_CALLS=3)).ending is Ending.BUDGET
    second, third = await order(database, source), await order(database, source)
    assert (second.reused, second.ending, third.calls) == (3, Ending.COMPLETE, 0)
    assert third.leads == second.leads >= 297


async def test_orders_at_once_pay_once(database):
    source, receipts = Map(150), []
    request = evolve(TOWN, trades=("dentists", "vets"))

    async def run(search):
        receipts.append(await finish(database, search))

    async with trio.open_nursery() as nursery:
        for search in [await begin(database, request, source) for _ in range(3)]:
            nursery.start_soon(run, search)
    assert sorted(bool(receipt.calls) for receipt in receipts) == [False, False, True]
    assert {(receipt.ending, receipt.leads) for receipt in receipts} == {(Ending.COMPLETE, 150)}


async def test_an_order_takes_over_from_one_that_died(database):
    source = Map()
    dying = await begin(database, TOWN, source)
    with trio.CancelScope() as process:
        source.answers = lambda search: (search.offset and process.cancel()) or True
        await dying.run()
    await database.execute("UPDATE leadline.cached_searches SET held_until = now()")
    receipt = await order(database, source)
    assert (receipt.ending, receipt.leads, receipt.reused) == (Ending.COMPLETE, 30, 1)


@pytest.mark.parametrize(
    "given",
    [{"SEARCH_CACHE_DAYS": 0}, {"SEARCH_CACHE_DAYS": 1}, {"EXTERNAL_API_URL": "http://127.0.0.1:9/other"}],
)
async def test_what_is_not_shared(database, given):
    first = await order(database, Map())
    await age(database, 2)
    await database.execute("DELETE FROM leadline.source_behaviour; DELETE FROM leadline.trade_density")
    second = await order(database, Map(), **given)
    assert (second.calls, second.reused) == (first.calls, 0)


async def test_the_age_is_shown_and_fresh_renews_it(database):
    await order(database, Map())
    await age(database, 3)
    old = await order(database, Map(40))
    assert old.leads == 30 and "The data is 3 days old. Reply FRESH" in summary(TOWN, old, Texts("en"))
    assert dict(sheet(TOWN, old))["Data age"] == "The data is 3 days old."
    fresh = await order(database, Map(40), evolve(TOWN, fresh=True))
    assert (fresh.leads, fresh.reused) == (40, 0) and "old" not in summary(TOWN, fresh, Texts("en"))
    later = await order(database, Map(50))
    assert (later.leads, later.calls) == (40, 0) and later.data_age < 3600


async def test_more_does_not_mix_its_pages_with_a_later_search(database):
    source = Map(300)
    began = await begin(database, TOWN, source, ORDER_MAX_CALLS=1)
    first = await deliver(database, began)
    await age(database, 8)
    whole = await finish(database, await begin(database, TOWN, source))
    await database.execute("DELETE FROM leadline.orders WHERE id > $1", began.order.id)
    rest = await order(database, source, after=began.order.id)
    assert (rest.ending, rest.reused) == (Ending.COMPLETE, 0) and first.leads + rest.leads >= 297
    assert (await order(database, source)).reused == whole.calls


def refuse(search):
    raise SearchFailed("down")


@pytest.mark.parametrize("answers", [refuse, lambda search: False], ids=["failing", "silent"])
async def test_a_bad_spell_is_not_kept(database, answers):
    source = Map()
    source.answers = answers
    assert not (await order(database, source)).leads
    await database.execute("UPDATE leadline.provider SET paused_because = NULL, next_call_at = now()")
    assert (await order(database, Map())).leads == 30


async def test_empty_answers_are_dropped_when_the_provider_proves_silent(database):
    source = Map()
    source.answers = lambda search: not search.offset
    await order(database, source)
    search = await begin(database, evolve(TOWN, trades=("vets",)), source)
    await search._gate._note_silence()
    assert not await database.fetchval("SELECT count(*) FROM leadline.cached_pages")


@pytest.mark.parametrize("before", [True, False])
async def test_a_forgotten_business_leaves_the_answers_as_full_as_they_were(database, before):
    source, sites = Map(150), ["clinic7.example", "clinic8.example"]
    if not before:
        await order(database, source)
    for site in sites:
        erasure = await forgetting.forget(database, site)
        assert bool(erasure.removed["cached_answers"]) != before
    if before:
        await order(database, source)
    stored = await database.fetchval("SELECT string_agg(places::text, '') FROM leadline.cached_pages")
    assert "clinic9.example" in stored and "clinic7." not in stored and 'Clinic 7"' not in stored
    second = await order(database, source)
    assert (second.ending, second.calls, second.verdicts.total()) == (Ending.COMPLETE, 0, 148)
    (paid,), (replayed,) = await database.fetch(
        "SELECT array_agg(dots ORDER BY number) FROM leadline.order_pages GROUP BY order_id"
    )
    assert paid == replayed
    await forgetting.lift(database, sites[0])
    assert (await order(database, source)).leads == 149


async def test_the_cache_is_pruned_by_age_and_by_size(database):
    for trade, days in (("a", 8), ("b", 0), ("c", 0)):
        await order(database, Map(), evolve(TOWN, trades=(trade,)))
        await age(database, days)
    kept = "SELECT array_agg(DISTINCT step->'question'->>'trade') FROM leadline.cached_pages"
    await prune(database)
    assert await database.fetchval(kept) == ["b", "c"]
    await database.execute("UPDATE leadline.cached_searches SET bytes = 200e6")
    await prune(database)
    assert await database.fetchval(kept) == ["c"]


def said(text, last=None):
    return revise(Draft(), text, last=last, homes=("US",)).request


@pytest.mark.parametrize(
    "wish",
    [
        *("fresh", "FRESH", "refresh", "with fresh data", "no cache", "actualizado", "DATOS NUEVOS"),
        *("REFRESCAR", "RENOVAR", "dados novos", "atualizados", "ACTUALISER", "بيانات جديدة"),
        *(Texts(language)("fresh") for language in ("en", "es", "pt", "fr", "ar")),
    ],
)
def test_a_word_in_chat_asks_for_fresh_data(wish):
    plain = said("gyms in austin")
    fresh = evolve(plain, fresh=True)
    assert said(f"gyms in austin {wish}") == said(f"{wish}, gyms in austin") == fresh
    assert read(wish, homes=("US",)).word is Word.ORDER
    assert said(wish, last=plain) == evolve(fresh, include_sent=True)
    assert not said("same for dallas", last=fresh).fresh


@pytest.mark.parametrize("text", ["fresh fish shops in austin", "grocers in austin except Amazon Fresh"])
def test_fresh_in_a_trade_or_a_name_costs_nothing(text):
    assert not said(text).fresh and "fresh" in Texts("en").request(said(text)).lower()

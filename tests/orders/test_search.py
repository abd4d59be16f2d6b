"""How an order ends, and what MORE goes on with."""

from types import SimpleNamespace

import pytest
import trio
from attrs import evolve

from daemon.cli.order_run import _report
from nursery_tasks.chat.notifiers import SilentNotifier, notifiers
from nursery_tasks.chat.receipts import sheet, summary
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients import accounts
from nursery_tasks.clients.territory_areas import areas_of
from nursery_tasks.database.listener import Listener
from nursery_tasks.orders.lifecycle import ANY_RUNNER, mark_delivered, place_order
from nursery_tasks.orders.order import CHAT, Ending, Origin, Verdict
from nursery_tasks.orders.queue import OrderQueue
from nursery_tasks.orders.refusals import OrderRefused
from nursery_tasks.orders.request import Filters, Request
from nursery_tasks.orders.search.plan import Plan
from nursery_tasks.orders.search.steps import Page
from nursery_tasks.orders.status import read_order
from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Disc, Dot
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.sources import remembered
from nursery_tasks.places.sources.listing import Listing, place_of
from nursery_tasks.places.sources.overture.search import Overture
from nursery_tasks.places.sources.source import Found, SearchFailed, Source, Traits
from nursery_tasks.runtime.payloads import structure
from tests.fakes.city import BOULDER, City, clustered
from tests.fakes.harness import settings_of
from tests.fakes.orders import begin, deliver, finish
from tests.fakes.overture import feature, import_places
from tests.fakes.provider import business

DENTISTS = Request(("dentists",), (Area("80302", "US", "80302"),))


class Listings(Source):
    """Four businesses of each trade."""

    name, traits, page_size = "listings", Traits(""), 20

    def __init__(self):
        self.asked, self.failing = [], set()

    async def search(self, search):
        if search.trade in self.failing:
            raise SearchFailed("down")
        self.asked.append((search.trade, search.offset))
        records = [business(f"{search.trade} {number}") for number in range(4)][search.offset :]
        return Found([place_of(structure(record, Listing), self.name, "US") for record in records])


async def test_a_stop_keeps_every_page_that_had_arrived(database, monkeypatch):
    source, request, call = Listings(), evolve(DENTISTS, trades=("a", "b", "c")), Listings.search

    async def stop_at_the_third(self, question):
        found = await call(self, question)
        if len(self.asked) == 3:
            search.stop()
        return found

    monkeypatch.setattr(Listings, "search", stop_at_the_third)
    search = await begin(database, request, source)
    receipt = await deliver(database, search)
    assert (receipt.ending, receipt.leads) == (Ending.STOPPED, 12)
    receipt = await deliver(database, await begin(database, request, source, search.order.id))
    assert (receipt.ending, receipt.leads) == (Ending.COMPLETE, 0)
    assert len(source.asked) == len(set(source.asked))


@pytest.mark.parametrize(("emails", "ending"), [(False, Ending.COMPLETE), (True, Ending.DEADLINE)])
async def test_slow_sites_make_a_list_partial_only_if_it_needs_their_emails(database, emails, ending):
    async def read(_website, **_budget):
        search._searching.deadline = trio.current_time()
        await trio.sleep_forever()

    request = evolve(DENTISTS, filters=Filters(emails=emails))
    search = await begin(database, request, Listings(), reader=SimpleNamespace(read=read), FIND_EMAILS=True)
    receipt = await finish(database, search)
    assert (receipt.ending, receipt.has_more) == (ending, emails)


async def test_a_budget_spent_on_failures_blames_the_provider(database):
    source = Listings()
    source.failing = {"dentists"}
    search = await begin(database, DENTISTS, source, ORDER_MAX_CALLS=2)
    assert (await finish(database, search)).ending is Ending.PROVIDER


@pytest.mark.parametrize("include_sent", [False, True])
async def test_more_repeats_only_the_search_that_failed(database, include_sent):
    source, request = Listings(), evolve(DENTISTS, trades=("a", "b"), count=5, include_sent=include_sent)
    source.failing, after, results = {"b"}, None, []
    for _ in range(3):
        search = await begin(database, request, source, after)
        receipt = await deliver(database, search)
        results.append((receipt.ending, receipt.leads))
        source.failing, after = set(), search.order.id
    assert results == [(Ending.PROVIDER, 4), (Ending.COMPLETE, 4), (Ending.COMPLETE, 0)]
    source.asked.remove(("a", 0))  # Asked again as the canary, which shows that "b" is to blame.
    assert len(source.asked) == len(set(source.asked))


async def test_more_fills_its_count_when_a_kept_lead_can_no_longer_be_sent(database):
    source, request = Listings(), evolve(DENTISTS, count=1)
    await deliver(database, first := await begin(database, request, source))
    barred = f"id:{business('dentists 1')['place_id']}"
    await database.execute("INSERT INTO leadline.forgotten (key, site) VALUES ($1, 'x.example')", barred)
    receipt = await deliver(database, await begin(database, request, source, first.order.id))
    assert (receipt.ending, receipt.leads, receipt.verdicts[Verdict.SPARE]) == (Ending.ENOUGH, 1, 1)


async def test_the_hint_to_carry_on_names_the_client(database):
    receipt = await finish(database, await begin(database, evolve(DENTISTS, count=1), Listings()))
    assert _report(receipt, "Acme Ltd", "a.csv")[-1].endswith("--more --client 'Acme Ltd'")


async def test_an_order_is_continued_only_once(database):
    first = await begin(database, DENTISTS, Listings())
    await begin(database, DENTISTS, Listings(), first.order.id)
    with pytest.raises(OrderRefused):
        await begin(database, DENTISTS, Listings(), first.order.id)


async def test_more_is_offered_for_leads_that_never_reached_a_file(database):
    search = await begin(database, DENTISTS, Listings())
    receipt = await finish(database, search)

    async def has_more():
        return (await read_order(database, search.order.id)).has_more

    await database.execute("UPDATE leadline.orders SET watched_until = now()")  # Its command has gone.
    assert receipt.ending is Ending.COMPLETE and await has_more()
    await mark_delivered(database, [search.order.id])
    assert not await has_more()


@pytest.mark.parametrize("filters", [Filters(min_rating=4), Filters(min_reviews=1)])
async def test_a_filter_on_ratings_that_the_source_lacks_is_explained(database, filters):
    await import_places(database, feature("Pearl"))
    search = await begin(database, evolve(DENTISTS, filters=filters), Overture(settings_of(), database))
    assert "no ratings or reviews" in SilentNotifier().summary(search.order, await finish(database, search))


def test_neighbours_fill_the_answer_for_a_postcode_whose_position_is_unknown():
    dots = [Dot.at(str(n), 51.51 + n % 11 / 1000, -0.06 + n % 13 / 1000, n % 2 == 0) for n in range(120)]
    plan = Plan(["cafes"], [Area("E1, United Kingdom", "GB", "E1")], 150)
    while (step := plan.take()) and not step.question.view:
        plan.record(Page(step, tuple(dots[step.offset :])))
    assert step, "a full answer was taken to be the whole postcode"


def test_a_prefix_is_searched_by_its_zips():
    codes = [area.postcode for area in areas_of(Territory(["803xx", "80302", "10001"]), "US")]
    assert {"80301", "80302", "80305"} < set(codes) and len(codes) == len(set(codes))
    assert [code for code in codes if not code.startswith("803")] == ["10001"]
    assert {area.country for area in areas_of(Territory(["803*"]), "DE")} == {"DE"}


def test_a_large_territory_is_searched_whole():
    assert len(areas_of(Territory(map(str, range(10_000, 12_100))), "US")) == 2100


async def test_merged_accounts_run_one_order_at_a_time(database):
    controls = SimpleNamespace(current=SimpleNamespace(paused=True))
    settings, origin = settings_of(), Origin(CHAT, "default", "1@c.us")
    queue = OrderQueue(
        database, Listener(database), controls, None, None, settings, notifiers(), [ANY_RUNNER]
    )
    older, newer = [await database.transaction(accounts.identify, [alias]) for alias in ("1@c.us", "2@lid")]
    await database.transaction(place_order, newer, DENTISTS, origin, settings)
    await queue._match_the_record()
    await database.transaction(place_order, older, DENTISTS, origin, settings)
    await database.transaction(accounts.identify, ["1@c.us", "2@lid"])
    await queue._match_the_record()
    assert queue.admission.statistics().waiting == 1


class Mapped(Source):
    name, traits, page_size = "mapped", Traits(""), 150

    def __init__(self, city):
        self.city = city

    async def search(self, search):
        at = {"query": search.trade, "lat": search.latitude, "lng": search.longitude, "zoom": search.zoom}
        records = self.city.answer(at)
        return Found([place_of(structure(one, Listing), self.name, "US") for one in records], last=True)


SHOPS = Request(("shops",), (Area("", None, None, *BOULDER, 9),))


async def test_what_an_order_learns_of_its_source_is_remembered(database):
    source = Mapped(City(clustered(200), view=(6, 3), cap=60))
    receipt = await finish(database, await begin(database, SHOPS, source))
    assert (receipt.leads, receipt.complete) == (200, True)
    known = await remembered.read_behaviour(database, "mapped")
    assert (round(known.view_width), round(known.view_height), known.cap) == (6, 3, 60)
    squares = await remembered.read_density(database, "mapped", "Shops", Disc.around(*BOULDER, 9).box)
    assert sum(count for _, _, count in squares) == 200


async def test_a_source_that_leaves_businesses_out_gets_a_warning_on_the_receipt(database):
    source = Mapped(City(clustered(200), omitted=0.2))
    receipt = await finish(database, await begin(database, SHOPS, source))
    assert (receipt.ending, receipt.unsure, receipt.complete) == (Ending.COMPLETE, True, False)
    assert "may be incomplete" in " ".join(_report(receipt, None, "a.csv"))
    assert "may be incomplete" in summary(SHOPS, receipt, Texts("en"))
    assert ("List", "Finished, but may be incomplete") in sheet(SHOPS, receipt)

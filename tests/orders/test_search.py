"""How an order ends, and what MORE goes on with."""

from types import SimpleNamespace

import pytest
import trio
from attrs import evolve

from daemon.cli.order_run import _report
from nursery_tasks.chat import ordering
from nursery_tasks.chat.notices import OrderNotices
from nursery_tasks.clients import accounts
from nursery_tasks.database.listener import Listener
from nursery_tasks.orders import records, shell
from nursery_tasks.orders.order import Ending, Progress, Verdict
from nursery_tasks.orders.queue import OrderQueue
from nursery_tasks.orders.request import Filters, Request
from nursery_tasks.orders.search.order_search import OrderSearch
from nursery_tasks.orders.search.plan import Page, Plan, areas_of
from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Dot
from nursery_tasks.places.sources.gate import Gate
from nursery_tasks.places.sources.overture.search import Overture
from nursery_tasks.places.sources.provider import SearchFailed
from tests.fakes.harness import settings_of
from tests.fakes.overture import feature, import_places
from tests.fakes.provider import business

DENTISTS = Request(("dentists",), (Area("80302", "US", "80302"),))


class Listings:
    """A source with four businesses of each trade."""

    page_size, local, credit = 20, False, ""

    def __init__(self):
        self.asked, self.failing = [], set()

    async def call(self, search):
        trade = search.text.split()[0]
        if trade in self.failing:
            raise SearchFailed("down")
        self.asked.append((trade, search.offset))
        return [business(f"{trade} {number}") for number in range(4)][search.offset :]

    async def explain(self, search):
        return None


async def begin(database, request, source, after=None, reader=None, **given):
    settings = settings_of(RETRY_DELAY_MS=1, **given)
    order = await database.transaction(shell.begin, request, None, after)
    gate = Gate(source, database, Listener(database), settings)
    return OrderSearch(order, Progress(), database, gate, reader, settings)


async def deliver(database, search):
    receipt = await search.run()
    await database.transaction(shell.finish, search.order, receipt, "")
    return receipt


async def test_a_stop_keeps_every_page_that_had_arrived(database, monkeypatch):
    source, request, call = Listings(), evolve(DENTISTS, trades=("a", "b", "c")), Listings.call

    async def stop_at_the_third(self, question):
        found = await call(self, question)
        if len(self.asked) == 3:
            search.stop()
        return found

    monkeypatch.setattr(Listings, "call", stop_at_the_third)
    search = await begin(database, request, source)
    receipt = await deliver(database, search)
    assert (receipt.ending, receipt.leads) == (Ending.STOPPED, 12)
    receipt = await deliver(database, await begin(database, request, source, search.order.id))
    assert (receipt.ending, receipt.leads) == (Ending.COMPLETE, 0)
    assert len(source.asked) == len(set(source.asked))


@pytest.mark.parametrize(("emails", "ending"), [(False, Ending.COMPLETE), (True, Ending.DEADLINE)])
async def test_slow_sites_make_a_list_partial_only_if_it_needs_their_emails(database, emails, ending):
    async def read(_website):
        search._searching.deadline = trio.current_time()
        await trio.sleep_forever()

    request = evolve(DENTISTS, filters=Filters(emails=emails))
    search = await begin(database, request, Listings(), reader=SimpleNamespace(read=read), FIND_EMAILS=True)
    receipt = await search.run()
    assert (receipt.ending, receipt.has_more) == (ending, emails)


async def test_a_budget_spent_on_failures_blames_the_provider(database):
    source = Listings()
    source.failing = {"dentists"}
    search = await begin(database, DENTISTS, source, ORDER_MAX_CALLS=2)
    assert (await search.run()).ending is Ending.PROVIDER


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
    assert len(source.asked) == len(set(source.asked))


async def test_more_fills_its_count_when_a_kept_lead_can_no_longer_be_sent(database):
    source, request = Listings(), evolve(DENTISTS, count=1)
    await deliver(database, first := await begin(database, request, source))
    barred = f"id:{business('dentists 1')['place_id']}"
    await database.execute("INSERT INTO leadline.forgotten (key, site) VALUES ($1, 'x.example')", barred)
    receipt = await deliver(database, await begin(database, request, source, first.order.id))
    assert (receipt.ending, receipt.leads, receipt.verdicts[Verdict.SPARE]) == (Ending.ENOUGH, 1, 1)


async def test_the_hint_to_carry_on_names_the_client(database):
    receipt = await (await begin(database, evolve(DENTISTS, count=1), Listings())).run()
    assert _report(receipt, "Acme Ltd", "a.csv", None)[-1].endswith("--more --client 'Acme Ltd'")


async def test_an_order_is_continued_only_once(database):
    first = await begin(database, DENTISTS, Listings())
    await begin(database, DENTISTS, Listings(), first.order.id)
    with pytest.raises(records.Superseded):
        await begin(database, DENTISTS, Listings(), first.order.id)


async def test_more_is_offered_for_leads_that_never_reached_a_file(database):
    search = await begin(database, DENTISTS, Listings())
    receipt = await search.run()

    async def has_more():
        return (await database.fetchrow(ordering.SQL["last_order"], search.order.account_id))["has_more"]

    assert receipt.ending is Ending.COMPLETE and await has_more()
    await database.transaction(shell.finish, search.order, receipt, "")
    assert not await has_more()


@pytest.mark.parametrize("filters", [Filters(min_rating=4), Filters(min_reviews=1)])
async def test_a_filter_on_ratings_that_the_source_lacks_is_explained(database, filters):
    await import_places(database, feature("Pearl"))
    search = await begin(database, evolve(DENTISTS, filters=filters), Overture(database))
    assert "no ratings or reviews" in OrderNotices().summary(search.order, await search.run())


def test_neighbours_fill_the_answer_for_a_postcode_whose_position_is_unknown():
    dots = [Dot.at(str(n), 51.51 + n % 11 / 1000, -0.06 + n % 13 / 1000, n % 2 == 0) for n in range(120)]
    plan = Plan(["cafes"], [Area("E1, United Kingdom", "GB", "E1")], 150)
    while (step := plan.take()) and not step.question.view:
        plan.record(Page(step, tuple(dots[step.offset :])))
    assert step, "a full answer was taken to be the whole postcode"


def test_a_large_territory_is_searched_whole():
    assert len(areas_of([str(code) for code in range(10_000, 12_100)], "US")) == 2100


async def test_merged_accounts_run_one_order_at_a_time(database):
    controls = SimpleNamespace(current=SimpleNamespace(paused=True))
    desk = OrderQueue(database, Listener(database), None, None, controls, OrderNotices(), None, settings_of())
    older, newer = [await database.transaction(accounts.identify, [alias]) for alias in ("1@c.us", "2@lid")]
    await database.execute(ordering.SQL["place"], newer.id, None, "default", "2@lid", "en", {})
    await desk._match_the_record()
    await database.execute(ordering.SQL["place"], older.id, None, "default", "1@c.us", "en", {})
    await database.transaction(accounts.identify, ["1@c.us", "2@lid"])
    await desk._match_the_record()
    assert desk.admission.statistics().waiting == 1

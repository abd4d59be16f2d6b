"""Listings that share a phone and a building are one lead, however they arrive."""

from collections import Counter
from itertools import permutations

import pytest
from attrs import evolve

from daemon.cli.explanation import explain
from nursery_tasks.ledger.forgetting import forget
from nursery_tasks.orders.order import Verdict
from nursery_tasks.orders.request import Filters, Request
from nursery_tasks.orders.search import pages
from nursery_tasks.orders.search.joining import Sighted, gather, lead_of
from nursery_tasks.orders.search.locating import read_answer
from nursery_tasks.orders.search.plan import Plan
from nursery_tasks.orders.search.verdicts import Bounds
from nursery_tasks.places.area import Area
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.source import Found, Source, Traits
from nursery_tasks.reports.traces import Asker, find_traces
from tests.fakes.orders import begin, deliver

DENTISTS = Request(("dentists",), (Area("80302", "US", "80302"),), include_sent=True)
NO_WEBSITE = evolve(DENTISTS, filters=Filters(website=False))


def listing(name, street="12 Pearl St", phone="+13035550120", **fields):
    where = {"postcode": "80302", "country": "US", "latitude": 40.017, "longitude": -105.285}
    address = street and f"{street}, Boulder, CO 80302"
    return Place(name, name, phone=phone, address=address, **{"types": ("Dentist",)} | where | fields)


PRACTICE = listing("Oak Family Dental", website="https://oak-dental.test/", rating=5, review_count=2)
DENTIST = listing("Dr. Robin Sample", "12 Pearl Street Suite 2", rating=4.5, review_count=80)
PINE = listing("Pine Dental", "40 Spruce St", "+13035550121")


class Pages(Source):
    name, traits, page_size = "pages", Traits(""), 20

    def __init__(self, *places):
        self.places = places

    async def search(self, search):
        return Found(list(self.places[search.offset :]))


async def saved(database, request, *answers, after=None):
    """An order that has stored each of *answers* as a page. Return its id and the names of its leads."""
    search = await begin(database, request, Pages(), after)
    await search._replay(request.areas)
    step = Plan.take(search._plan)
    for number, places in enumerate(answers):
        page = pages.JudgedPage(number, *read_answer(step, Found(places), Bounds(request.areas), request))
        count, _ = await database.transaction(pages.save, search.order, search.progress, [page], {})
    names = {place.name for place in (await pages.read_leads(database, search.order.id)).values()}
    assert count == len(names)
    return search.order.id, names


@pytest.mark.parametrize("split", [1, 3])
async def test_filters_judge_the_joined_lead_in_any_order_and_on_any_page(database, split):
    for places in permutations([PRACTICE, DENTIST, PINE]):
        answers = [list(places[start : start + split]) for start in range(0, 3, split)]
        id, names = await saved(database, DENTISTS, *answers)
        assert names == {PRACTICE.name, PINE.name}
        assert await pages.count_verdicts(database, id) == Counter({Verdict.NEW: 2, Verdict.JOINED: 1})
        assert (await saved(database, NO_WEBSITE, *answers))[1] == {PINE.name}
        both = evolve(DENTISTS, filters=Filters(website=True, min_reviews=50))
        assert (await saved(database, both, *answers))[1] == {PRACTICE.name}
        await database.execute("UPDATE leadline.orders SET state = 'done', finished_at = now()")


async def test_a_spare_moves_up_when_a_lead_turns_out_to_have_a_website(database):
    assert (await saved(database, evolve(NO_WEBSITE, count=1), [DENTIST, PINE], [PRACTICE]))[1] == {PINE.name}


async def test_more_remembers_the_website_that_the_first_part_saw(database):
    first, _ = await saved(database, NO_WEBSITE, [PRACTICE])
    assert (await saved(database, NO_WEBSITE, [DENTIST, PINE], after=first))[1] == {PINE.name}


async def test_a_lead_is_no_repeat_of_itself_when_a_listing_joins_it(database):
    twin = evolve(DENTIST, website=PRACTICE.website)
    id, names = await saved(database, DENTISTS, [PRACTICE], [twin], [listing("Dr. Lee")])
    assert names == {twin.name}
    assert await pages.count_verdicts(database, id) == Counter(new=1, repeat=1, joined=1)


async def test_branches_and_closed_listings_stay_apart(database):
    branch, closed = listing("Oak Dental East", "900 Arapahoe Ave"), evolve(PRACTICE, closed=True)
    receipt = await deliver(database, await begin(database, NO_WEBSITE, Pages(closed, DENTIST, branch)))
    assert receipt.verdicts == Counter(new=2, closed=1)


def test_the_lead_has_the_best_of_each_field_in_any_order():
    page = listing("Oak", None, website="https://www.facebook.com/oak", emails=("a@oak.test",), claimed=True)
    for places in permutations([PRACTICE, DENTIST, page]):
        (group,) = gather([], [Sighted(place, Verdict.NEW) for place in places])
        best = evolve(PRACTICE, rating=4.5, review_count=80, emails=("a@oak.test",), claimed=True)
        assert lead_of(group, Filters()) == best


def test_what_a_site_gave_is_kept_when_a_listing_joins():
    read = evolve(PRACTICE, emails=("info@oak-dental.test",), email_note="mailto")
    (group,) = gather([Sighted(PRACTICE, Verdict.NEW, read)], [Sighted(DENTIST, Verdict.NEW)])
    lead = lead_of(group, Filters())
    assert (lead.emails, lead.email_note) == (read.emails, "mailto")


def test_a_listing_without_an_address_does_not_join_two_buildings():
    for places in permutations([PRACTICE, listing("Next door", "14 Pearl St"), listing("Oak", None)]):
        assert len(gather([], [Sighted(place, Verdict.NEW) for place in places])) == 2


def test_a_lead_without_an_id_keeps_its_key():
    practice = evolve(PRACTICE, place_id=None, address=None)
    (group,) = gather([], [Sighted(place, Verdict.NEW) for place in (practice, DENTIST)])
    assert lead_of(group, Filters()).key == practice.key


@pytest.mark.parametrize("client", [None, "acme"])
async def test_whoever_has_had_the_practice_does_not_get_its_dentist_later(database, client):
    await database.execute(
        "INSERT INTO client_details (client_tag, zip_codes) VALUES ('acme', ARRAY['80302'])"
    )
    request = evolve(DENTISTS, include_sent=False, fresh=True)
    branch = listing("Oak Dental East", "900 Arapahoe Ave")
    await deliver(database, await begin(database, request, Pages(PRACTICE), client=client))
    await database.execute("DELETE FROM leadline.order_places")  # as pruning does
    receipt = await deliver(database, await begin(database, request, Pages(DENTIST, branch), client=client))
    assert receipt.verdicts == Counter(new=1, sent_before=1)


async def test_forgetting_a_site_erases_the_premises_that_outlive_its_order(database):
    await deliver(database, await begin(database, DENTISTS, Pages(PRACTICE, PINE)))
    await database.execute("DELETE FROM leadline.order_places")
    await forget(database, "oak-dental.test")
    assert await database.fetchval("SELECT array_agg(premises->>'name') FROM leadline.ledger") == [PINE.name]


async def test_why_names_the_other_listing(database):
    search = await begin(database, DENTISTS, Pages(DENTIST, PRACTICE))
    await deliver(database, search)
    asker = Asker("the shell", search.order.account_id)
    for sought, said in ("Robin", "joined to Oak Family Dental,"), ("Oak", "building: Dr. Robin Sample."):
        story = explain(asker, sought, await database.transaction(find_traces, asker, sought))[0]
        assert said in story.events[-1]

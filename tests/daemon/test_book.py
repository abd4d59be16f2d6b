"""A client gets, and is billed for, each business once."""

import json

import pytest
import trio
from attrs import evolve

from nursery_tasks.chat.deliveries import settle_deliveries
from nursery_tasks.chat.notifiers import SilentNotifier
from nursery_tasks.clients.credit import add_credit, read_balance
from nursery_tasks.clients.profiles import set_profile
from nursery_tasks.ledger.forgetting import forget
from nursery_tasks.ledger.lead import browse_book, count_book
from nursery_tasks.maps_fetch.writer import SQL as WRITER
from nursery_tasks.orders import lifecycle
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.run import run_order
from nursery_tasks.orders.search.pages import read_leads
from nursery_tasks.places.area import Area
from nursery_tasks.places.place import Place
from tests.fakes.harness import rows_of
from tests.fakes.orders import Listed, begin, finish

REQUEST = Request(("dentists",), (Area("80302", "US", "80302"),), fresh=True)
WAITS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"


def business(name, number):
    return Place(
        name, name, address=f"{number} Pearl St, Boulder, CO 80302", postcode="80302", country="US",
        phone=f"+1303555{number:04}", website=f"https://{name}.test/",
    )  # fmt: skip


ASH, BIRCH, CEDAR, DATE = map(business, ("ash", "birch", "cedar", "date"), range(110, 114))
RELISTED = {
    "id": evolve(business("other", 150), place_id=ASH.place_id),
    "website": evolve(ASH, place_id="other", phone=None, website="http://www.ash.test"),
    "phone and building": evolve(ASH, name="Dr Ash", place_id="other", website="https://other.test/"),
}


@pytest.fixture
async def database(database):
    await database.execute("INSERT INTO client_details VALUES ('acme', '{80302}'), ('rival', '{80302}')")
    return database


async def start(database, *places, person=None, client="acme", **wanted):
    search = await begin(database, evolve(REQUEST, **wanted), Listed(list(places)), client=client)
    if person:
        await database.execute(
            "WITH made AS (INSERT INTO leadline.accounts (id) OVERRIDING SYSTEM VALUE VALUES ($2)"
            " ON CONFLICT DO NOTHING) UPDATE leadline.orders SET account_id = $2 WHERE id = $1",
            search.order.id,
            100 + person,
        )
    return search


async def names_in(database, search):
    return [lead.name for lead in (await read_leads(database, search.order.id)).values()]


async def order(database, *places, **how):
    search = await start(database, *places, **how)
    await finish(database, search)
    await lifecycle.mark_delivered(database, [search.order.id])
    return await names_in(database, search)


async def bulk(connection, *places):
    """Through the bulk writer's own statement. Returns the rows that it wrote."""
    ((id, claim),) = await connection.fetch(
        "INSERT INTO client_queries (client_tag, status, region, leadline_claim)"
        " VALUES ('acme', 'auto_processing', 'us', gen_random_uuid()) RETURNING id, leadline_claim::text"
    )
    done = {
        "id": id,
        "claim": claim,
        "length": len(places),
        "calls": 1,
        "offered": len(places),
        "dropped": {},
    }
    rows = [
        {"client_query_id": id, "client_tag": "acme", "name": place.name, "website": place.website}
        | {"phone_number": place.phone, "full_address": f"{place.name}, {place.address}"}
        | {"leadline_place_id": place.place_id, "leadline_source": "provider"}
        for place in places
    ]
    return (await connection.fetchrow(WRITER["complete"], [done], rows))["kept"]


async def book_of(database, client="acme"):
    sql = "SELECT fields->>'name', route FROM leadline.book WHERE client_tag = $1"
    return sorted(map(tuple, await database.fetch(sql, client)))


async def lose_file(database, search):
    await database.execute("UPDATE leadline.orders SET watched_until = NULL WHERE id = $1", search.order.id)


@pytest.mark.parametrize("again", RELISTED.values(), ids=RELISTED)
async def test_what_an_order_gave_is_not_given_or_billed_again(database, again):
    assert await order(database, ASH, person=1) == ["ash"]
    assert await order(database, again, BIRCH, person=2) == ["birch"]
    assert await order(database, again, include_sent=True) == [again.name]
    assert await bulk(database, again, CEDAR) == 2
    assert await book_of(database) == [("ash", "order"), ("birch", "order"), ("cedar", "bulk")]
    assert await order(database, again, client="rival") == [again.name]


@pytest.mark.parametrize("again", RELISTED.values(), ids=RELISTED)
async def test_what_bulk_work_gave_is_not_given_or_billed_again(database, again):
    await bulk(database, ASH, again)
    await database.execute("DELETE FROM client_query_results")
    await bulk(database, again)
    assert await order(database, again, BIRCH) == ["birch"]
    assert await book_of(database) == [("ash", "bulk"), ("birch", "order")]


async def test_a_branch_is_billed_by_either_route(database):
    await order(database, ASH)
    await bulk(database, evolve(BIRCH, website=ASH.website), evolve(CEDAR, phone=ASH.phone))
    assert await book_of(database) == [("ash", "order"), ("birch", "bulk"), ("cedar", "bulk")]


async def test_per_person_each_gets_their_own_and_it_is_billed_once(database):
    await database.transaction(set_profile, "acme", {"book": "per-person"})
    await bulk(database, CEDAR)
    assert await order(database, ASH, person=1) == ["ash"]
    assert await order(database, ASH, BIRCH, CEDAR, person=2) == ["ash", "birch", "cedar"]
    assert await order(database, ASH, BIRCH, person=1) == ["birch"]
    assert await book_of(database) == [("ash", "order"), ("birch", "order"), ("cedar", "bulk")]


async def test_orders_that_end_at_once_share_the_leads_out(database):
    searches = [await start(database, ASH, BIRCH, CEDAR, person=person, count=2) for person in (1, 2, 3)]
    async with trio.open_nursery() as nursery:
        for search in searches:
            nursery.start_soon(finish, database, search)
    given = [name for search in searches for name in await names_in(database, search)]
    assert sorted(given) == [name for name, _ in await book_of(database)] == ["ash", "birch", "cedar"]


async def hold_bulk_open(database, places, task_status):
    """Commits only once somebody waits for the book."""
    written = trio.Event()

    async def write(connection):
        await bulk(connection, *places)
        written.set()
        while not await connection.fetchval(WAITS):
            await connection.execute("SELECT pg_stat_clear_snapshot(), pg_sleep(0.01)")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(database.transaction, write)
        await written.wait()
        task_status.started()


async def test_an_order_waits_for_a_query_that_is_being_written(database):
    async with trio.open_nursery() as nursery:
        await nursery.start(hold_bulk_open, database, [ASH])
        assert await order(database, ASH, BIRCH) == ["birch"]
    assert await book_of(database) == [("ash", "bulk"), ("birch", "order")]


async def test_a_query_waits_for_an_order_that_is_ending(database):
    entered = trio.Event()

    class Slow(SilentNotifier):
        async def ended(self, connection, *_):
            entered.set()
            while not await connection.fetchval(WAITS):
                await connection.execute("SELECT pg_stat_clear_snapshot(), pg_sleep(0.01)")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(run_order, await start(database, ASH), database, Slow())
        await entered.wait()
        assert await bulk(database, RELISTED["website"]) == 1
    assert await book_of(database) == [("ash", "order")]


async def test_a_lost_file_leaves_the_book_and_a_late_receipt_brings_it_back(database):
    lost = await start(database, ASH, BIRCH, CEDAR, DATE, person=1)
    await finish(database, lost)
    await order(database, ASH, include_sent=True)
    await bulk(database, BIRCH)
    await lose_file(database, lost)
    assert await order(database, ASH, BIRCH, CEDAR, person=2) == ["cedar"]
    assert await book_of(database) == [("ash", "order"), ("birch", "bulk"), ("cedar", "order")]

    await lifecycle.mark_delivered(database, [lost.order.id])
    await database.transaction(settle_deliveries)
    assert [name for name, _ in await book_of(database)] == ["ash", "birch", "cedar", "date"]


async def test_a_lost_files_leads_pass_to_bulk_work_even_beyond_the_balance(database):
    lost = await start(database, ASH, BIRCH)
    await finish(database, lost)
    await bulk(database, ASH, BIRCH)
    await database.transaction(add_credit, "acme", 1)
    await lose_file(database, lost)
    await database.transaction(settle_deliveries)
    assert await book_of(database) == [("ash", "bulk"), ("birch", "bulk")]
    assert await read_balance(database, "acme") == -1


async def test_the_book_outlives_the_orders_and_forget_reaches_it(database, stage, leadline):
    await order(database, evolve(ASH, emails=("jo@ash.test",), rating=4.5), BIRCH)
    await bulk(database, CEDAR, DATE)
    await database.execute("DELETE FROM leadline.order_places; DELETE FROM client_query_results")
    for site in ("birch.test", "date.test"):
        assert (await forget(database, site)).removed["leads_in_books"] == 1
    assert await order(database, evolve(BIRCH, website=None)) == []

    out = stage.folder / "book.xlsx"
    said = await leadline("leads", "ACME", "--out", out, "--columns", "name,phone,email,address,rating")
    assert f"Wrote 2 leads to {out}." in said
    ash, cedar = rows_of(out.read_bytes())
    assert (ash["Name"], ash["Email"], ash["Rating"]) == ("ash", "jo@ash.test", 4.5)
    assert (cedar["Name"], cedar["Phone"], cedar["Address"]) == ("cedar", CEDAR.phone, CEDAR.address)


async def test_new_leads_are_written_once_and_none_is_missed(database, stage, leadline, monkeypatch):
    out = stage.folder / "new.jsonl"

    async def new():
        out.unlink(missing_ok=True)
        await leadline("leads", "acme", "--out", out, "--new")
        return [json.loads(line)["name"] for line in out.read_text().splitlines()] if out.exists() else None

    on_its_way = await start(database, ASH)
    await finish(database, on_its_way)
    async with trio.open_nursery() as nursery:
        await nursery.start(hold_bulk_open, database, [BIRCH])
        assert await new() == ["birch"]
    assert await new() is None

    async def shown(words=""):
        return [lead.name for lead in (await browse_book(database, "acme", words, None, 9, "US")).leads]

    assert (await shown(), await count_book(database, "acme", 9)) == (["birch"], 1)
    assert await shown("ash") == await shown(ASH.website) == []
    await lifecycle.mark_delivered(database, [on_its_way.order.id])
    assert (await shown(), await count_book(database, "acme", 9)) == (["birch", "ash"], 2)
    assert await shown("ash") == await shown(ASH.website) == ["ash"]
    await bulk(database, CEDAR)

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("daemon.cli.list_file.write_leads", full_disk)
        assert "No space left" in await leadline("leads", "acme", "--out", out, "--new", code=65)
    assert await new() == ["ash", "cedar"]
    assert await new() is None
    assert "Wrote 3 leads" in await leadline("leads", "acme", "--out", out)
    assert "acne" in await leadline("leads", "acne", "--out", out, "--force", code=65)

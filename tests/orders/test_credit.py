"""Prepaid leads: a client never gets more than its balance covers, and pays once for what it gets."""

import pytest
import trio
from attrs import evolve

from nursery_tasks.chat.admin import admin_command
from nursery_tasks.chat.admin.command import Caller
from nursery_tasks.chat.deliveries import settle_deliveries
from nursery_tasks.chat.low_balances import warn_of_low_balances
from nursery_tasks.chat.receipts import summary
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.credit import add_credit, read_balance
from nursery_tasks.database.pool import Refused
from nursery_tasks.orders.lead_file import make_file
from nursery_tasks.orders.order import Ending
from nursery_tasks.orders.refusals import OrderRefused, Refusal
from nursery_tasks.orders.status import read_file
from tests.fakes.harness import ADMIN, eventually, rows_of, settings_of
from tests.fakes.orders import begin, deliver, finish
from tests.fakes.people import add_person
from tests.fakes.provider import business
from tests.orders.test_search import DENTISTS, Listings

ANN = "15555550101"
WARNINGS = "SELECT count(*) FROM leadline.incidents WHERE subject LIKE 'balance:%'"


@pytest.fixture
async def database(database):
    await database.execute("INSERT INTO client_details (client_tag, zip_codes) VALUES ('acme', '{80302}')")
    return database


async def credit(database, leads):
    await database.transaction(add_credit, "acme", leads)


async def entries(database):
    return [
        tuple(row) for row in await database.fetch("SELECT kind, leads FROM leadline.entries ORDER BY id")
    ]


async def start(database, *trades, source=None, after=None, **changes):
    request = evolve(DENTISTS, trades=trades, **changes)
    return await begin(database, request, source or Listings(), after, client="acme")


async def names(database, search):
    return [row["Name"] for row in rows_of((await read_file(database, search.order.id)).content)]


async def obey(database, text):
    return await database.transaction(admin_command, f"ADMIN {text}", Caller("shell:test"), settings_of())


async def test_a_client_never_given_credit_has_no_limit_and_its_first_credit_is_whole(database):
    assert (await deliver(database, await start(database, "a"))).leads == 4
    assert await read_balance(database, "acme") is None
    await credit(database, 3)
    assert await read_balance(database, "acme") == 3


async def test_an_order_stops_at_the_balance_and_more_gives_the_rest_after_a_top_up(database):
    await credit(database, 3)
    source = Listings()
    first = await start(database, "a", "b", "c", source=source)
    receipt = await deliver(database, first)
    assert (receipt.ending, receipt.leads, len(source.asked)) == (Ending.CREDIT, 3, 1)
    said = summary(first.order.request, receipt, Texts("en"))
    assert "3 new + 1 beyond your balance" in said and "After a top-up, reply MORE" in said

    with pytest.raises(OrderRefused) as refused:
        await start(database, "a", "b", "c", source=source, after=first.order.id)
    assert refused.value.code is Refusal.NO_CREDIT

    await credit(database, 20)
    rest = await start(database, "a", "b", "c", source=source, after=first.order.id)
    assert (await deliver(database, rest)).ending is Ending.COMPLETE
    assert len({*await names(database, first), *await names(database, rest)}) == 12
    assert len(source.asked) == len(set(source.asked))
    assert await entries(database) == [("credit", 3), ("charge", -3), ("credit", 20), ("charge", -9)]


@pytest.mark.parametrize(
    ("balance", "count", "ending", "leads"),
    [
        (4, None, Ending.CREDIT, 4),
        (2, 2, Ending.ENOUGH, 2),
        (2, 3, Ending.CREDIT, 2),
        (9, None, "complete", 8),
    ],
)
async def test_an_order_ends_for_the_first_limit_that_it_meets(database, balance, count, ending, leads):
    await credit(database, balance)
    receipt = await deliver(database, await start(database, "a", "b", count=count))
    assert (receipt.ending, receipt.leads) == (ending, leads)


async def test_orders_at_once_share_one_balance(database):
    await credit(database, 6)
    searches = [await start(database, trade) for trade in "abcd"]
    receipts = []

    async def run(search):
        receipts.append(await deliver(database, search))

    async with trio.open_nursery() as nursery:
        for search in searches:
            nursery.start_soon(run, search)
    assert sorted(receipt.leads for receipt in receipts) == [0, 0, 2, 4]
    assert await read_balance(database, "acme") == 0


async def test_a_file_is_made_again_if_the_balance_falls_while_it_is_written(database, monkeypatch):
    await credit(database, 4)
    corrections = [-1]

    async def make_and_spend(*args):
        document = await make_file(*args)
        if corrections:
            await credit(database, corrections.pop())
        return document

    monkeypatch.setattr("nursery_tasks.orders.run.make_file", make_and_spend)
    await deliver(database, search := await start(database, "a"))
    assert len(await names(database, search)) == 3
    assert await entries(database) == [("credit", 4), ("credit", -1), ("charge", -3)]


async def test_leads_already_in_the_book_are_free_and_take_no_room(database):
    await credit(database, 6)
    await deliver(database, await start(database, "a"))
    receipt = await deliver(database, await start(database, "a", "b", include_sent=True))
    assert (receipt.ending, receipt.leads) == (Ending.CREDIT, 6)
    assert await entries(database) == [("credit", 6), ("charge", -4), ("charge", -2)]


async def test_a_file_that_its_command_never_wrote_is_refunded_once(database):
    await credit(database, 4)
    await finish(database, await start(database, "a"))
    assert await read_balance(database, "acme") == 0
    await database.execute("UPDATE leadline.orders SET watched_until = now()")
    await deliver(database, await start(database, "b", count=1))
    for _ in range(2):
        await database.transaction(settle_deliveries)
    assert await entries(database) == [("credit", 4), ("charge", -4), ("refund", 4), ("charge", -1)]


@pytest.mark.parametrize(
    "change",
    ["UPDATE leadline.entries SET leads = 9", "DELETE FROM leadline.entries", "TRUNCATE leadline.entries"],
)
async def test_entries_can_only_be_appended(database, change):
    await credit(database, 5)
    with pytest.raises(Refused, match="only ever appended"):
        await database.execute(change)


async def test_the_admins_hear_once_of_each_fall(database):
    await credit(database, 20)
    warnings = []
    for change in (-17, -1, -1, -1, 10, -10):
        await credit(database, change)
        warnings.append(await database.fetchval(WARNINGS))
    assert warnings == [0, 1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("words", "reply"),
    [
        *((f"acme {bad}", "not a number of leads") for bad in ("0", "1.5", "1,500", "5e2", "9" * 20, "lots")),
        ("acme -1", "is 0, so 1 cannot be taken off"),
        ("acne 5", "Did you mean 'acme'"),
        ("acne", "Did you mean 'acme'"),
        ("", "Usage: ADMIN CREDIT"),
    ],
)
async def test_a_wrong_credit_changes_nothing(database, words, reply):
    answer = await obey(database, f"CREDIT {words}")
    assert reply in answer.text and not answer.obeyed
    assert await read_balance(database, "acme") is None


async def test_a_tag_may_end_in_a_number(database):
    await database.execute("INSERT INTO client_details (client_tag, zip_codes) VALUES ('studio 54', '{}')")
    assert "never given credit" in (await obey(database, "CREDIT studio 54")).text
    assert (await obey(database, "CREDIT Studio 54 7")).text == "studio 54: 7 added. Prepaid leads left: 7."


async def test_bulk_work_takes_what_is_covered_and_waits_while_others_go_on(stage):
    database = stage.database
    stage.provider.answer = lambda asked: [business(f"{asked['query']} {number}") for number in range(5)]
    await stage.add_client("other")
    await credit(database, 7)
    await stage.add_queries("a", "b", "c", tag="acme")
    stored = "SELECT count(*) FROM client_query_results WHERE client_tag = 'acme'"
    async with stage.tree():
        await stage.wait_for("SELECT count(*) = 2 FROM client_queries WHERE api_status LIKE 'Waits%'")
        calls = len(stage.provider.calls)
        await stage.add_queries("d", tag="other")
        await stage.wait_completed(2)
        assert {call.params["query"] for call in stage.provider.calls[calls:]} == {"d"}
        assert (await database.fetchval(stored), await read_balance(database, "acme")) == (7, 0)
        await credit(database, 10)
        await stage.wait_completed(4)
    assert (await database.fetchval(stored), await read_balance(database, "acme")) == (15, 2)
    assert await database.fetchval("SELECT array_agg(DISTINCT leadline_kept) FROM client_queries") == [5]
    used = "SELECT sum(queries), sum(leads) FROM leadline.bulk_usage WHERE client_tag = 'acme'"
    assert tuple(await database.fetchrow(used)) == (3, 15)


async def test_a_chat_from_an_empty_balance_to_the_rest_of_its_list(chat):
    database = chat.database
    await add_person(database, f"{ANN}@c.us", "acme")
    async with chat.tree():
        assert "no prepaid balance" in await chat.ask(ANN, "balance")
        assert "left: 2." in await chat.ask(ADMIN, "admin credit acme 2")
        assert await chat.ask(ANN, "BALANCE") == "Prepaid leads left: 2."
        await chat.order(ANN)
        assert len(rows_of((await chat.hear(ANN)).file_bytes)) == 2
        for _ in range(2):
            await database.transaction(warn_of_low_balances)
        assert "used up" in (await chat.hear(ANN)).text
        assert "acme has fallen to 0" in (await chat.hear(ADMIN)).text
        assert await chat.ask(ANN, "BALANCE") == "Prepaid leads left: 0."
        assert "used up" in await chat.ask(ANN, "MORE")
        await chat.ask(ADMIN, "admin credit acme 50")
        await chat.tell(ANN, "MORE")
        assert len(rows_of((await chat.hear(ANN)).file_bytes)) == 1
        assert await chat.ask(ANN, "BALANCE") == "Prepaid leads left: 49."


async def test_a_failed_delivery_is_refunded_once_and_sent_again_only_if_it_is_covered(chat):
    database = chat.database
    await add_person(database, f"{ANN}@c.us", "acme")
    await credit(database, 30)
    async with chat.tree() as tree:
        hold = chat.provider.hold()
        await chat.order(ANN)
        await chat.waha.set_status("STARTING")
        await eventually(lambda: not tree.pumps["default"].link.working)
        hold.release()
        await chat.wait_for("UPDATE leadline.outbox SET state = 'failed' WHERE file_id > 0 RETURNING true")
        for _ in range(2):
            await database.transaction(settle_deliveries)
        assert await entries(database) == [("credit", 30), ("charge", -3), ("refund", 3)]
        await chat.waha.set_status("WORKING")
        assert "could not send" in (await chat.hear(ANN)).text

        await credit(database, -28)
        await database.execute("UPDATE leadline.balances SET client_to_warn = false")
        assert "than your balance covers" in await chat.ask(ANN, "RESEND")
        assert "than your balance covers" in await chat.ask(ANN, "cant open it")
        await credit(database, 10)
        for _ in range(2):
            await chat.tell(ANN, "RESEND")
            assert len(rows_of((await chat.hear(ANN)).file_bytes)) == 3
            await database.transaction(settle_deliveries)
            assert await read_balance(database, "acme") == 9

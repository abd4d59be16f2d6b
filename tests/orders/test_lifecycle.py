"""Every origin's orders take one way, and a bad row costs only itself."""

import json
from itertools import pairwise

import pytest

from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients import accounts
from nursery_tasks.orders import queue
from nursery_tasks.runtime.backoff import Backoff
from tests.fakes.harness import ADMIN, eventually, rows_of
from tests.fakes.overture import feature, import_places
from tests.fakes.provider import business

ANA, BEN = "15555550101", "15555550102"
ORDER = ("order", "dentists in 80302", "--yes", "--json")
STATE = "SELECT state = $2 FROM leadline.orders WHERE id = $1"
say = Texts("en")


async def in_background(nursery, stage, *words, **given):
    """Start a command. Awaiting what this returns gives its result."""
    results = []

    async def run():
        results.append(await stage.command(*words, **given))

    nursery.start_soon(run)
    return lambda: eventually(lambda: results and results[0], seconds=60)


async def join(chat, person, tag):
    invitation = await chat.ask(ADMIN, f"ADMIN INVITE {tag}")
    assert await chat.ask(person, invitation.split("\n\n")[0]) == say("code_accepted")


@pytest.mark.parametrize("request_", [{"format": "pdf"}, {"trades": 7}, [], {}])
async def test_an_order_that_cannot_be_read_fails_alone(chat, request_):
    account = await chat.database.transaction(accounts.identify, [f"{BEN}@c.us"])
    await chat.database.execute(
        "INSERT INTO leadline.orders (account_id, instance, chat, language, request) "
        "VALUES ($1, 'default', $2, 'en', $3)",
        *(account.id, f"{BEN}@c.us", request_),
    )
    async with chat.tree():
        await chat.order(ANA)
        assert (await chat.hear(ANA)).file_bytes
        assert say("refunded") in (await chat.hear(BEN)).text
    assert await chat.database.fetchval(STATE, 1, "failed")


@pytest.mark.parametrize("message", [{}, [], {"id": "x", "chat": "y", "aliases": [], "sent_at": 0}])
async def test_a_stored_message_that_cannot_be_read_holds_up_no_other(chat, message):
    await chat.database.execute(
        "INSERT INTO leadline.inbox (instance, message_id, message) VALUES ('default', 'bad', $1)", message
    )
    async with chat.tree():
        assert await chat.ask(ANA, "hi") == say("welcome")


async def test_an_account_with_no_alias_does_not_break_the_sessions_file(chat):
    await chat.database.execute("INSERT INTO leadline.accounts DEFAULT VALUES")
    async with chat.tree():
        await chat.ask(ANA, "dentists in 80302")
    assert ANA in (chat.folder / "state/sessions.json").read_text()


async def test_an_order_that_keeps_crashing_is_failed_and_refunded(chat, monkeypatch, logs):
    monkeypatch.setattr(queue, "_AFTER_A_CRASH", Backoff(0.01, 0.01))
    hold = chat.provider.hold()
    async with chat.tree():
        await chat.order(ANA)
        await chat.provider.wait_calls(1)
        await chat.database.execute(
            "INSERT INTO leadline.order_places (order_id, place_key, verdict, place) "
            "VALUES (1, 'x', 'new', '{}')"
        )
        hold.release()
        assert say("refunded") in (await chat.hear(ANA)).text
    assert sum(entry["event"] == "An order crashed." for entry in logs) == queue.MAX_CRASHES
    assert await chat.database.fetchval("SELECT state = 'failed' AND NOT charged FROM leadline.orders")


async def test_a_client_gets_no_lead_twice_from_bulk_or_by_another_person(chat):
    shops = [business(f"Shop {number}") for number in range(6)] + [business("No site", website=None)]
    await chat.add_client("acme")
    chat.provider.answer = lambda params: shops[:2]
    async with chat.tree(SEARCH_CACHE_DAYS=0):
        await chat.add_queries("dentists", tag="acme")
        await chat.wait_completed(1)
        chat.provider.answer = lambda params: shops
        for person in (ANA, BEN):
            await join(chat, person, "acme")
        hold = chat.provider.hold()
        for person in (ANA, BEN):
            await chat.order(person)
        await chat.provider.wait_until(lambda: chat.provider.in_flight == 2)
        hold.release()
        files = [(await chat.hear(person)).file_bytes for person in (ANA, BEN)]
    names = [row["Name"] for file in files if file for row in rows_of(file)]
    assert sorted(names) == sorted(shop["name"] for shop in shops[2:])


async def test_every_stored_lead_has_its_source_its_id_and_its_position(stage):
    shop = business("Pearl")
    stage.provider.answer = lambda params: [shop]
    await stage.add_client()
    await stage.add_queries("dentists")
    async with stage.tree():
        await stage.wait_completed(1)
    await stage.command(*ORDER)
    rows = await stage.database.fetch(
        "SELECT leadline_source, leadline_place_id, leadline_latitude, leadline_longitude "
        "FROM client_query_results "
        "UNION ALL SELECT source, place_id, latitude, longitude FROM leadline.ledger"
    )
    assert [tuple(row) for row in rows] == [("provider", shop["place_id"], 40.0176, -105.2797)] * 3


async def test_an_export_credits_the_source_that_found_its_leads(stage):
    await import_places(stage.database, feature("Pearl", websites=["https://pearl.example"]))
    await stage.add_client()
    await stage.add_queries("dentists")
    async with stage.tree(PLACES_SOURCE="overture"):
        await stage.wait_completed(1)
    await stage.command("export", "--client", "client_a", "--out", "all.xlsx")
    about = str(rows_of((stage.folder / "all.xlsx").read_bytes(), sheet=1))
    assert "Overture" in about and "Google" not in about


async def test_a_daemon_with_no_gateway_runs_a_commands_order(stage, logs):
    async with stage.tree():
        await stage.wait_for("SELECT true FROM leadline.leases WHERE name = 'orders'")
        done = await stage.command(*ORDER)
    assert json.loads(done.stdout)["leads"] == 3
    assert [entry["leads"] for entry in logs if entry["event"] == "An order ended."] == [3]


async def test_a_command_with_another_source_runs_its_own_order_beside_the_daemon(stage):
    await import_places(stage.database, feature("Pearl"))
    async with stage.tree():
        done = await stage.command(*ORDER, PLACES_SOURCE="overture")
    assert (json.loads(done.stdout)["leads"], stage.provider.calls) == (1, [])


async def test_a_pause_holds_a_commands_order_and_admins_see_it(stage, nursery):
    await stage.command("admin", "pause")
    result = await in_background(nursery, stage, *ORDER)
    await stage.wait_for(STATE, 1, "waiting", seconds=60)
    assert "Order 1, waiting: dentists" in (await stage.command("admin", "queue")).stdout
    assert not stage.provider.calls
    await stage.command("admin", "resume")
    done = await result()
    assert json.loads(done.stdout)["leads"] == 3 and "leadline admin resume" in done.stderr


async def test_an_admin_cancels_a_commands_order(stage, nursery):
    stage.provider.hold()
    result = await in_background(nursery, stage, *ORDER)
    await stage.provider.wait_calls(1, seconds=60)
    assert "cancelled" in (await stage.command("admin", "cancel", "1")).stdout
    assert json.loads((await result()).stdout)["ending"] == "stopped"


@pytest.mark.parametrize("given", [{}, {"DATABASE_URL": ""}], ids=["its own server", "embedded"])
async def test_a_command_finishes_its_order_when_the_daemon_leaves(stage, nursery, given):
    hold = stage.provider.hold()
    async with stage.daemon(**given) as daemon:
        result = await in_background(nursery, stage, *ORDER, **given)
        await stage.provider.wait_calls(1, seconds=60)
        await daemon.stop()
    hold.release()
    assert json.loads((await result()).stdout)["leads"] == 3


async def test_a_clients_tag_may_be_typed_in_any_case(stage):
    await stage.add_client("acme")
    assert json.loads((await stage.command(*ORDER, "--client", "ACME")).stdout)["leads"] == 3
    assert await stage.database.fetchval("SELECT client_tag FROM leadline.orders") == "acme"


async def test_an_order_goes_ahead_of_the_later_pages_of_bulk_work(chat):
    def twenty_pages(params):
        return [business(f"{params['query']} {number}") for number in range(20)]

    def own():
        return [place for place, call in enumerate(chat.provider.calls) if "dentists" in call.params["query"]]

    chat.provider.answer = twenty_pages
    await chat.add_client()
    await chat.add_queries(*(f"bulk {number}" for number in range(8)))
    async with chat.tree(MAPS_PAGE_SIZE=1, API_CALL_DELAY=100):
        await chat.ask(ANA, "dentists in 80302")
        await chat.provider.wait_calls(9)  # Now only later pages wait.
        await chat.tell(ANA, "START")
        await chat.provider.wait_until(lambda: len(own()) >= 4)
    # In one line with the eight queries, eight of their pages would come between any two of the order's.
    assert min(later - earlier for earlier, later in pairwise(own())) <= 4


async def test_orders_move_to_the_daemon_that_holds_the_chats(chat):
    holders = "SELECT count(*) = 2 AND count(DISTINCT holder) = 1 FROM leadline.leases"
    async with chat.tree(WHATSAPP_GATEWAY="none") as worker:
        await eventually(lambda: worker.order_lease.held)
        async with chat.tree() as bot:
            await chat.wait_for(holders)
            await eventually(lambda: bot.order_lease.held and not worker.order_lease.held)
        await eventually(lambda: worker.order_lease.held)

"""A client's settings at work, renaming and archiving it, and forgetting one of its people."""

import io
import re

import cattrs
import openpyxl
import pytest

from nursery_tasks.chat.parsing.draft import Draft, with_pin
from nursery_tasks.clients.accounts import shell_account
from nursery_tasks.clients.people import mention_of
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority
from tests.fakes.harness import eventually
from tests.fakes.provider import business

A, B = "5511987654321", "15555550102"
IDLE = "SELECT NOT EXISTS (SELECT FROM leadline.outbox WHERE state IN ('waiting', 'sending', 'unsure'))"


async def tables_with(database, text):
    tables = await database.fetch(
        "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' "
        "AND relnamespace IN ('public'::regnamespace, 'leadline'::regnamespace)"
    )
    sql = "SELECT true FROM {} AS whole WHERE whole::text ~ $1 LIMIT 1"
    return {table for (table,) in tables if await database.fetchval(sql.format(table), text)}


async def admit(chat, leadline, person):
    invitation = await leadline("admin", "invite", "acme")
    return await chat.ask(person, re.search(r"\w{4}-\w{4}-\w{4}", invitation)[0])


async def test_settings_take_effect_in_chat_until_the_client_is_archived(chat, leadline):
    await chat.add_client("acme")
    own = "--language", "de", "--time-zone", "Asia/Tokyo", "--columns", "phone,name"
    await leadline("clients", "set", "acme", *own)
    async with chat.tree(ACCESS="code", DAILY_LIMIT=1):
        assert "Sie" in await admit(chat, leadline, B)
        await chat.order(B)
        book = openpyxl.load_workbook(io.BytesIO((await chat.hear(B)).file_bytes))
        assert next(book.worksheets[0].values) == ("Phone", "Name")
        assert dict(book.worksheets[1].values)["Made"].endswith(" JST")
        await leadline("clients", "set", "acme", "--columns", "", "--layout", "hubspot")
        assert "HubSpot" in await chat.ask(B, "plumbers in 80302")
        await leadline("clients", "archive", "acme")
        assert "geschlossen" in await chat.ask(B, "START")
        await leadline("clients", "archive", "acme", "--undo")
        assert "Asia/Tokyo" in await chat.ask(B, "START")


async def test_an_archived_clients_queries_wait(stage, leadline):
    await stage.add_client("acme")
    await stage.add_client("other")
    await leadline("clients", "archive", "acme")
    assert "--undo" in await leadline("queries", "add", "vets", "--client", "acme", code=65)
    await stage.add_queries("vets", tag="acme")
    await stage.add_queries("dentists", tag="other")
    done = "SELECT status = 'auto_completed' FROM client_queries WHERE client_tag = $1"
    async with stage.tree():
        await stage.wait_for(done, "other")
        assert not await stage.database.fetchval("SELECT leadline_attempts FROM client_queries WHERE id = 1")
        await leadline("clients", "archive", "acme", "--undo")
        await stage.wait_for(done, "acme")
    await leadline("clients", "set", "other", "--columns", "city,name")
    await leadline("export", "--client", "other", "--out", out := stage.folder / "out.csv")
    assert out.read_text("utf-8-sig").startswith("City,Name\n")


async def test_a_rename_with_work_in_flight_leaves_nothing_behind(chat, leadline):
    await chat.add_client("acme")
    await chat.add_client("other")
    await chat.database.execute(
        "ALTER TABLE client_queries ADD FOREIGN KEY (client_tag) REFERENCES client_details"
    )
    await leadline("clients", "set", "acme", "--name", "Dental")
    await leadline("clients", "credit", "acme", "100")
    unwanted, wanted = business("Unwanted", website="https://unwanted.test"), business("Wanted")
    (listed := chat.folder / "crm.csv").write_text("website\nunwanted.test\n")
    await leadline("suppress", "import", listed, "--client", "acme")
    chat.provider.answer = lambda asked: [unwanted, business("Vet") if "vets" in str(asked) else wanted]
    hold = chat.provider.hold()
    async with chat.tree(ACCESS="code"):
        await admit(chat, leadline, B)
        await chat.order(B)
        await chat.add_queries("vets", tag="acme")
        await chat.provider.wait_calls(2)
        assert "already" in await leadline("clients", "rename", "acme", "OTHER", code=65)
        assert await leadline("clients", "rename", "ACME", "zeta", "--json") == {
            "client": "zeta",
            "was": "acme",
        }
        hold.release()
        await chat.hear(B)
        await chat.wait_for("SELECT status = 'auto_completed' FROM client_queries")
    assert await chat.database.fetchval("SELECT leads FROM leadline.orders") == 1
    results = await chat.database.fetch("SELECT client_tag, name FROM client_query_results")
    assert list(map(tuple, results)) == [("zeta", "Vet")]
    assert await chat.database.fetchval("SELECT leads FROM leadline.balances WHERE client_tag = 'zeta'") == 98
    assert await tables_with(chat.database, "acme") <= {"leadline.admin_commands"}


async def test_a_forgotten_person_leaves_only_nameless_orders(chat, leadline):
    await chat.add_client("acme")
    await leadline("clients", "set", "acme", "--country", "US")
    await leadline("clients", "credit", "acme", "100")
    book = "SELECT (SELECT count(*) FROM leadline.book), leads FROM leadline.balances"
    async with chat.tree(ACCESS="code"):
        await admit(chat, leadline, A)
        await admit(chat, leadline, B)
        await leadline("admin", "quota", "+55 11 98765-4321", "9")
        await chat.order(A)
        assert (await chat.hear(A)).file_name
        await chat.wait_for(IDLE)
        chat.provider.hold()
        await chat.order(A, "plumbers in 80302")
        await chat.tell(A, "STATUS", name="Zebedee")
        assert re.search(rf"acme +#1 +\+{A} +invited +2 orders .* Zebedee", await leadline("people"))
        await leadline("forget", "--person", A, typed="n\n", code=1)
        erased = await leadline("forget", "--person", "+55 (11) 8765-4321", "--yes", "--json")
        assert (erased["accounts"], erased["orders_kept"]) == (1, 2)
        assert await tables_with(chat.database, "8765.?4321|Zebedee") == set()
        assert [one["phone"] for one in await leadline("people", "--client", "acme", "--json")] == [f"+{B}"]
        orders = await chat.database.fetch(
            "SELECT charged, delivered_at IS NOT NULL FROM leadline.orders ORDER BY id"
        )
        assert list(map(tuple, orders)) == [(True, True), (False, False)]
        assert tuple(await chat.database.fetchrow(book)) == (3, 97)
        name = await chat.database.fetchval("SELECT min(fields->>'name') FROM leadline.book")
        assert "from a forgotten person" in await leadline("why", "acme", name)
        await chat.order(B)
    # Nothing has written them back from the daemon's memory.
    assert await tables_with(chat.database, "8765.?4321|Zebedee") == set()
    assert "Nobody" in await leadline("forget", "--person", A, "--yes", code=65)
    assert "country code" in await leadline("forget", "--person", "(555) 555-0102", "--yes", code=65)


@pytest.mark.parametrize(
    ("text", "names_them"),
    [
        ("BLOCK +44 (0)20 7946-0001", True),
        ("BLOCK 00442079460001", True),
        ("USERS #7", True),
        ("USERS #71", False),
        ("BLOCK +4420794600012", False),
    ],
)
def test_mentions(text, names_them):
    assert bool(re.search(mention_of([7], ["442079460001@c.us"]), text)) == names_them


async def test_forgetting_takes_a_pin_and_an_unsent_file_out_but_not_other_peoples_lines(chat, leadline):
    admin = "15555550199"
    with (chat.folder / "settings.env").open("a") as file:
        file.write(f"ADMINS={admin}\n")
    await chat.add_client("acme")
    await leadline("clients", "credit", "acme", "100")
    hold = chat.provider.hold()
    async with chat.tree(ACCESS="code") as tree:
        await admit(chat, leadline, B)
        await chat.order(B)
        await chat.wait_for(IDLE)
        await chat.waha.set_status("STARTING")
        await eventually(lambda: not tree.pumps["default"].link.working)
        hold.release()
        await chat.wait_for("SELECT count(*) FROM leadline.book")
    pin = cattrs.unstructure(with_pin(Draft(), 40.01234, -105.27).request.areas)
    await chat.database.execute(
        "UPDATE leadline.orders SET request = jsonb_set(request, '{areas}', request->'areas' || $1::jsonb)",
        pin,
    )
    digest = f"#1 Ana, +{B}: help\n#12 Bo: hello"
    await chat.database.transaction(enqueue, "default", f"{admin}@c.us", digest, Priority.OUTGOING)
    await leadline("forget", "--person", B, "--yes")
    assert await tables_with(chat.database, rf"{B}|40\.01234") == set()
    assert await chat.database.fetchval("SELECT count(*) FROM leadline.book") == 0
    assert await chat.database.fetchval("SELECT leads FROM leadline.balances") == 100
    charged, request = await chat.database.fetchrow("SELECT charged, request FROM leadline.orders")
    assert (charged, [area["postcode"] for area in request["areas"]]) == (False, ["80302"])
    left = await chat.database.fetchval("SELECT text FROM leadline.outbox")
    assert left == "(about a forgotten person)\n#12 Bo: hello"


async def test_the_operators_own_orders_follow_a_rename(stage, leadline):
    await stage.add_client("acme")
    before = await stage.database.transaction(shell_account, "acme")
    await leadline("clients", "rename", "acme", "Acme")
    assert (await stage.database.transaction(shell_account, "Acme")).id == before.id
    await stage.add_queries("vets", tag="gone")
    assert "earlier client" in await leadline("clients", "rename", "Acme", "gone", code=65)

"""``leadline orders``, and ORDERS in a chat."""

from nursery_tasks.chat.deliveries import settle_deliveries
from nursery_tasks.chat.texts import Texts
from tests.fakes.harness import ADMIN, rows_of
from tests.fakes.provider import business

ANA, BEN, EVE = "15555550101", "15555550102", "15555550103"
say = Texts("en")


async def admit(chat, person, client):
    await chat.ask(person, await chat.ask(ADMIN, f"ADMIN INVITE {client}"))


async def test_a_client_sees_its_own_orders_and_no_others(chat):
    for tag in ("acme", "rival"):
        await chat.add_client(tag)
    async with chat.tree(ACCESS="code"):
        for person, client in ((ANA, "acme"), (BEN, "acme"), (EVE, "rival")):
            await admit(chat, person, client)
        await chat.order(ANA)
        first = await chat.hear(ANA)
        await chat.wait_for("SELECT sent FROM leadline.deliveries")
        listed = await chat.ask(BEN, "ORDERS")
        assert "dentists in 80302" in listed and "(3 leads)" in listed and listed.endswith("ORDERS 1")
        await chat.tell(BEN, "orders 1")
        assert (await chat.hear(BEN)).file_bytes == first.file_bytes

        await admit(chat, ANA, "rival")  # who has changed employers
        for person in (EVE, ANA):
            assert await chat.ask(person, "ORDERS") == say("orders_none")
            assert await chat.ask(person, "ORDERS 1") == say("order_unknown", number=1)
        for words in ("RESEND", "cant open it", "MORE"):
            assert await chat.ask(ANA, words) == await chat.ask(EVE, words)
        assert await chat.ask(ADMIN, "ORDERS 0") == say("order_unknown", number=0)

        await chat.order(BEN, "vets in 80302")
        await chat.hear(BEN)
        await chat.wait_for("SELECT bool_and(sent) FROM leadline.deliveries")
        await chat.database.transaction(settle_deliveries)
        await chat.database.execute("DELETE FROM leadline.outbox")
        await chat.database.execute(
            "UPDATE leadline.orders SET delivered_at = NULL, charged = false WHERE id = 2"
        )
        assert "(3 leads, not delivered)" in await chat.ask(BEN, "ORDERS")
        assert await chat.ask(BEN, "ORDERS 2") == say("order_no_file", number=2)

        await chat.database.execute("UPDATE leadline.files SET created_at = 'epoch'")
        assert await chat.ask(BEN, "RESEND 1") == say("order_no_file", number=1)


async def test_the_operator_lists_shows_copies_and_cancels(chat, leadline, tmp_path):
    await chat.add_client("acme")
    async with chat.tree():
        await admit(chat, ANA, "acme")
        await chat.order(ANA)
        sent = await chat.hear(ANA)
        await chat.wait_for("SELECT sent FROM leadline.deliveries")
        await chat.ask(ADMIN, "ADMIN PAUSE")
        await chat.order(BEN, "vets in 80302")

    for words, expected in {
        (): [2, 1],
        ("--client", "ACME"): [1],
        ("--person", f"+{BEN}", "--state", "open", "--origin", "chat"): [2],
        ("--to", "2020-01-01"): [],
        ("--limit", 1): [2],
    }.items():
        found = await leadline("orders", "list", *words, "--json")
        assert [order["order_id"] for order in found["orders"]] == expected
        assert found["more"] == ("--limit" in words)
    table, facts = await leadline("orders", "list"), await leadline("orders", "show", 1)
    assert "vets in 80302" in table.splitlines()[1] and "Client: acme\n" in facts
    shown = await leadline("orders", "show", 1, "--json")
    assert (shown["leads"], shown["delivery"], shown["person"]["phone"]) == (3, "delivered", f"+{ANA}")

    await leadline("orders", "file", 1, "--out", tmp_path / "copy.xlsx")
    assert (tmp_path / "copy.xlsx").read_bytes() == sent.file_bytes
    assert "is cancelled" in await leadline("orders", "cancel", 2)
    assert await chat.database.fetch("SELECT FROM leadline.outbox WHERE text = $1", say("cancelled"))
    for words, cause in {
        ("file", 1, "--out", tmp_path / "copy.csv"): "is a .xlsx",
        ("file", 2): "no leads",
        ("cancel", 2): "ended already",
        ("cancel", 9): "no order 9",
        ("list", "--client", "acne"): "Did you mean 'acme'",
        ("list", "--person", "ana"): "phone number",
    }.items():
        assert cause in await leadline("orders", *words, code=65)


async def test_a_file_that_held_a_forgotten_business_is_made_again_without_it(chat, leadline, tmp_path):
    chat.provider.answer = lambda params: [
        business("Gone", website="https://gone.example/"),
        business("Kept"),
    ]
    async with chat.tree():
        await chat.order(ANA)
        await chat.hear(ANA)
        await chat.wait_for("SELECT sent FROM leadline.deliveries")
    await chat.database.transaction(settle_deliveries)
    await leadline("forget", "gone.example", "--yes")

    said = await leadline("orders", "file", 1, "--out", tmp_path / "copy.xlsx")
    assert "Wrote 1 lead to" in said and "leaves out 1 forgotten business." in said
    (row,) = rows_of((tmp_path / "copy.xlsx").read_bytes())
    assert "Kept" in str(row)
    receipt = dict(map(dict.values, rows_of((tmp_path / "copy.xlsx").read_bytes(), sheet=1)))
    assert [receipt[part] for part in ("Businesses seen", "  new", "  forgotten since, and left out")] == [
        2,
        1,
        1,
    ]
    await chat.database.execute("UPDATE leadline.orders SET finished_at = now() - interval '31 days'")
    assert "over 30 days ago" in await leadline("orders", "file", 1, code=65)

"""suppress, forget and why, against the real tree."""

from functools import partial
from pathlib import Path

import pytest

from tests.fakes.harness import rows_of
from tests.fakes.provider import business

ANN, BOB = "15555550101", "15555550102"
ACME = business("Acme Dental", website="http://www.Acme.test/?utm_source=gmb", phone_number="+13035550150")
BOLT = business("Bolt's Café", website="https://bolt.test/", phone_number="+13035550151")


@pytest.fixture
def suppress(stage, leadline):
    async def run(text, *words, code=0):
        (file := stage.folder / "crm.csv").write_text(text)
        return await leadline("suppress", "import", file, *words, code=code)

    return run


def answer_with(stage, *records):
    stage.provider.answer = lambda params: [] if int(params.get("offset", 0)) else list(records)


async def column(stage, sql):
    return [row[0] for row in await stage.database.fetch(sql)]


async def delivered(chat, person, text="dentists in 80302"):
    """The names in the file of one whole order."""
    before = await chat.database.fetchval("SELECT count(*) FROM leadline.orders")
    await chat.tell(person, text)
    await chat.tell(person, "START")
    await chat.wait_for(
        "SELECT true FROM leadline.orders JOIN leadline.outbox USING (file_id) "
        "WHERE orders.id > $1 AND outbox.state = 'sent'",
        before,
    )
    content = await chat.database.fetchval("SELECT content FROM leadline.files ORDER BY id DESC LIMIT 1")
    return sorted(row["Name"] for row in rows_of(content))


async def test_a_client_does_not_get_what_is_on_its_list_and_another_does(stage, leadline, suppress):
    await stage.add_client("a")
    await stage.add_client("b")
    await suppress("Website,Phone\nacme.test,\n,(303) 555-0152\n,303 555 0153", "--client", "a")
    by_phone = business("P", phone_number="+1 303-555-0152"), business("Q", phone_number="3035550153")
    answer_with(stage, ACME, BOLT, *by_phone)
    async with stage.tree():
        await stage.add_queries("dentists", tag="a")
        await stage.wait_completed(1)
        await stage.add_queries("dentists", tag="b")
        await stage.wait_completed(2)
    results = await column(stage, "SELECT client_tag || ' ' || name FROM client_query_results ORDER BY 1")
    assert results == ["a Bolt's Café", "b Acme Dental", "b P", "b Q"]
    dropped = await column(stage, "SELECT leadline_dropped FROM client_queries ORDER BY id")
    assert dropped == [{"suppressed": 3}, {"duplicate": 1}]
    assert "On suppression list 1 of client a" in await leadline("why", "a", "acme.test")
    assert "stored as a result" in await leadline("why", "A", "bolts", "cafe")
    assert "stored for client a" in await leadline("why", "b", "bolt.test")


async def test_a_person_s_list_holds_for_their_orders_alone(chat, leadline, suppress):
    await suppress("Email\njo@acme.test\n", "--account", f"+{ANN}")
    answer_with(chat, ACME, BOLT)
    async with chat.tree():
        assert await delivered(chat, ANN) == ["Bolt's Café"]
        assert await delivered(chat, BOB) == ["Acme Dental", "Bolt's Café"]
    told = await leadline("why", ANN, "Acme Dental")
    assert "because it was on a suppression list" in told
    assert "crm.csv, Row 2" in told


async def test_an_import_reports_its_matches_and_can_be_undone(stage, leadline, suppress):
    await stage.add_client("a")
    sample = (Path(__file__).parents[1] / "ledger/crm/hubspot.csv").read_text()
    assert "nothing was saved" in await suppress(sample, "--client", "a", "--dry-run")
    assert await leadline("suppress", "list", "--json") == []
    report = await suppress(sample, "--client", "a")
    assert "Phone    'Phone Number': 2 read" in report
    assert "3 rows = 2 with a key + 1 with none." in report
    assert "share the host: 'gmail.com' (Row 4), 'https://facebook.com/' (Row 4)" in report
    assert "already list 1" in await suppress(sample, "--client", "a")
    shown = await leadline("suppress", "show", 1, "--json")
    assert [entry["key"].partition(":")[2] for entry in shown["keys"]] == (
        "+13035550101 +49305550102 acme.test facebook.com/acmedental "
        "m%c3%bcller.test xn--mller-kva.test".split()
    )
    assert "Give" in await suppress("Website\nfacebook.com\n", "--account", "555", code=65)
    assert "No row names" in await suppress("Website\nfacebook.com\n", "--client", "a", "--replace", code=65)
    assert "--country" in await suppress("Phone\n020 7946 0958\n", "--client", "a", code=65)
    assert "no client 'b'" in await suppress(sample, "--client", "b", code=65)
    assert "whose list" in await suppress(sample, code=65)
    assert "removed: 1." in await suppress("jo@gmail.com\n", "--client", "a", "--replace")
    assert await column(stage, "SELECT key FROM leadline.suppressed") == ["email:jo@gmail.com"]
    await leadline("suppress", "remove", 2)
    assert await column(stage, "SELECT key FROM leadline.suppressed") == []
    assert "no list 2" in await leadline("suppress", "remove", 2, code=65)


async def test_a_forgotten_business_leaves_every_store_and_stays_out(chat, leadline):
    await chat.add_client()
    branch = business("Acme North", website="https://north.acme.test/team")
    namesake = business("Namesake", website="https://notacme.test/")
    answer_with(chat, ACME, BOLT, branch, namesake)
    await chat.database.execute(
        """INSERT INTO "google map scraped data v1" (website) VALUES ('acme.test/old')"""
    )
    async with chat.tree():
        await chat.add_queries("dentists")
        await chat.wait_completed(1)
        await delivered(chat, ANN)

        asked = await leadline("forget", "acme.test", typed="n\n", code=1)
        assert "bulk results: 2" in asked
        assert "--yes" in await leadline("forget", "acme.test", code=1)
        assert await leadline("forget", "--list", "--json") == []
        assert len(await column(chat, "SELECT 1 FROM client_query_results")) == 4

        erasure = await leadline("forget", "https://www.Acme.test/", "--yes", "--json")
        assert {store: count for store, count in erasure["removed"].items() if count} == {
            "stored_files": 1,
            "bulk_results": 2,
            "email_scraper_rows": 2,
            "places_seen_by_orders": 2,
            "cached_answers": 1,
            "ledger_entries": 4,
            "leads_in_books": 2,
        }
        assert (erasure["files_sent"], erasure["legacy_rows"]) == (1, 1)
        assert await column(chat, "SELECT charged AND delivered_at IS NOT NULL FROM leadline.orders") == [
            True
        ]

        answer_with(chat, ACME | {"website": None}, BOLT, branch, namesake)
        assert await delivered(chat, BOB) == ["Bolt's Café", "Namesake"]
        await chat.add_queries("dentists again")
        await chat.wait_completed(2)
    dropped = await column(chat, "SELECT leadline_dropped FROM client_queries ORDER BY id")
    assert dropped[1] == {"forgotten": 1, "no_website": 1, "duplicate": 2}
    assert await column(chat, "SELECT 1 FROM leadline.order_places WHERE place->>'name' ~ 'Acme'") == []
    assert "Forgotten on" in await leadline("why", BOB, "Acme")
    await leadline("forget", "acme.test", "--undo")
    assert await column(chat, "SELECT key FROM leadline.forgotten") == []


async def test_a_file_on_its_way_is_not_taken_from_its_message(chat, leadline):
    answer_with(chat, ACME, BOLT)
    async with chat.tree():
        await delivered(chat, ANN)
    await chat.database.execute("UPDATE leadline.outbox SET state = 'waiting' WHERE file_id IS NOT NULL")
    assert "then deleted: 1" in await leadline("forget", "acme.test", typed="y\n")
    assert await column(chat, "SELECT created_at < now() - interval '30 days' FROM leadline.files") == [True]


@pytest.mark.parametrize("typed", ["facebook.com", "https://m.facebook.com/pages/", "co.uk", "gmail.com"])
async def test_a_shared_host_cannot_be_forgotten(leadline, typed):
    assert "Many businesses share" in await leadline("forget", typed, "--yes", code=65)


async def test_one_page_of_a_shared_host_can_be_forgotten(stage, leadline):
    await stage.database.execute(
        "INSERT INTO client_query_results (website) VALUES ('http://fb.com/Acme'), ('facebook.com/acme2')"
    )
    await stage.database.execute(
        "INSERT INTO leadline.places (id, name, latitude, longitude, confidence, website, emails, types, "
        "categories) VALUES ('x1', 'Acme', 0, 0, 1, 'https://m.facebook.com/acme', '{}', '{}', '{}')"
    )
    assert "imported places: 1" in await leadline("forget", "facebook.com/acme", "--yes")
    assert "id:x1" in await column(stage, "SELECT key FROM leadline.forgotten")
    assert await column(stage, "SELECT website FROM client_query_results") == ["facebook.com/acme2"]
    assert "not a website" in await leadline("forget", "Acme Dental", "--yes", code=65)


async def test_why_tells_each_fate(chat, leadline):
    far, shut = business("Кафе Даль", "80301"), business("Shut", is_permanently_closed=True)
    answer_with(chat, ACME, far, shut, business("Poor", rating=2.0))
    async with chat.tree():
        await delivered(chat, ANN, "dentists in 80302 rated 4+")
        await chat.wait_for("SELECT delivered_at FROM leadline.orders")
        answer_with(chat, ACME, BOLT)
        await delivered(chat, ANN)
    why = partial(leadline, "why", f"+{ANN}")
    acme = await why("www.acme.test")
    assert "a lead, in the file sent on" in acme
    assert "it was sent before, in order 1" in acme
    assert "outside the area or the client's territory, in 80301" in await why("кафе")
    assert "listed as closed" in await why("shut")
    assert "because it is not rated 4 or more" in await why("poor")
    await chat.database.execute("UPDATE leadline.orders SET ending = 'budget' WHERE id = 2")
    unseen = await why("Nobody")
    assert "No search for an order of the last 30 days returned 'Nobody'" in unseen
    assert "partial, because its call budget ran out" in unseen
    await chat.database.execute("DELETE FROM leadline.order_places")
    assert "a lead, in the file sent on" in await why("acme")
    assert "Give part" in await why("%", code=65)
    assert "no account for" in await leadline("why", BOB, "acme", code=65)
    assert "no client 'nobody'" in await leadline("why", "nobody", "acme", code=65)

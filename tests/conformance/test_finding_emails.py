"""FIND_EMAILS through the real tree: the queue, the cache, and orders."""

import json

import pytest
import trio

from tests.conformance.test_user_reports import ANA, BO, result
from tests.fakes.harness import rows_of
from tests.fakes.provider import business
from tests.fakes.sites import drip, fake_sites, hang, held, status

ON = {"FIND_EMAILS": "true", "EMAILS_ALLOW_HOSTS": "*.example"}
ROW = (
    "SELECT status, leadline_email, leadline_reason, leadline_attempts FROM email_scraper_node WHERE url = $1"
)


def site(host):
    return {"/": '<a href="/contact">Contact</a>', "/contact": f'<a href="mailto:info@{host}">Write</a>'}


@pytest.fixture
async def sites():
    async with fake_sites() as sites:
        yield sites


async def queue(stage, *urls):
    await stage.database.execute("INSERT INTO email_scraper_node (url) SELECT unnest($1::text[])", urls)


async def settled(stage, url):
    await stage.wait_for(
        "SELECT status = 'auto_completed' OR leadline_due_at = 'infinity' "
        "FROM email_scraper_node WHERE url = $1",
        url,
    )
    return tuple(await stage.database.fetchrow(ROW, url))


async def test_switched_off_it_leaves_the_table_as_it_is(stage):
    await stage.add_client()
    await stage.add_queries("dentists")
    async with stage.tree():
        await stage.wait_completed(1)
    rows = await stage.database.fetch("SELECT * FROM email_scraper_node")
    assert {row["status"] for row in rows} == {"auto_queued"}
    assert not [name for name in dict(rows[0]) if name.startswith("leadline")]


async def test_a_bulk_result_gets_its_address_with_the_evidence_and_the_export_shows_it(stage, sites):
    url = sites.add("acme.example", site("acme.example"))
    stage.provider.answer = lambda params: [business("Acme", website=url)]
    await stage.add_client()
    async with stage.tree(**ON):
        await stage.add_queries("dentists")
        assert await settled(stage, url) == ("auto_completed", "info@acme.example", None, 1)
    (found,) = await stage.database.fetchval("SELECT leadline_findings->'addresses' FROM email_scraper_node")
    assert (found["page"], found["method"]) == (f"{url}contact", "mailto")
    await stage.command("export", "--client", "client_a", "--out", "out.jsonl", **ON)
    lead = json.loads((stage.folder / "out.jsonl").read_text())
    assert (lead["email"], lead["email_page"]) == ("info@acme.example", f"{url}contact")


async def test_blanks_have_reasons_and_only_passing_failures_are_tried_again(stage, sites):
    bare = sites.add("bare.example", "<p>Welcome to our shop.</p>")
    flaky = sites.add("flaky.example", {"/": [status(503), "<p>Mail: hi@flaky.example</p>"]})
    await queue(stage, bare, flaky, "http://gone.example/", "n/a")
    async with stage.tree(MAX_ATTEMPTS=2, **ON):
        outcomes = [await settled(stage, url) for url in (bare, flaky, "http://gone.example/", "n/a")]
    assert [
        (state, email, (reason or "").partition(":")[0], tries) for state, email, reason, tries in outcomes
    ] == [
        ("auto_completed", None, "none_published", 1),
        ("auto_completed", "hi@flaky.example", "", 2),
        ("auto_error", None, "unreachable", 2),
        ("auto_completed", None, "no_website", 1),
    ]


async def test_the_drain_hands_a_site_back_and_a_dead_workers_is_rescued(stage, sites):
    release = trio.Event()
    url = sites.add("slow.example", {"/": held(release, "<p>Mail: hi@slow.example</p>")})
    await queue(stage, url)
    async with stage.tree(**ON):
        await sites.wait_requested("slow.example", "/")
    assert tuple(await stage.database.fetchrow(ROW, url)) == ("auto_queued", None, None, 0)
    release.set()
    await stage.database.execute(
        "UPDATE email_scraper_node SET status = 'auto_processing', leadline_claim = gen_random_uuid(), "
        "leadline_due_at = now(), leadline_attempts = 1"
    )
    async with stage.tree(**ON):
        assert await settled(stage, url) == ("auto_completed", "hi@slow.example", None, 2)


@pytest.mark.parametrize("refused", ["auto_processing", "auto_completed"])
async def test_a_site_that_cannot_be_written_costs_only_itself(stage, sites, refused):
    bad, good = (sites.add(host, site(host)) for host in ("bad.example", "good.example"))
    await queue(stage, bad, good)
    await stage.database.execute(
        f"ALTER TABLE email_scraper_node ADD CHECK (url <> '{bad}' OR status <> '{refused}')"
    )
    async with stage.tree(MAX_ATTEMPTS=1, LEASE_SECONDS=1, **ON):
        assert (await settled(stage, good))[:2] == ("auto_completed", "info@good.example")
        await stage.wait_for("SELECT true FROM leadline.incidents WHERE subject = 'leadline.sites:1'")
        if refused == "auto_completed":
            assert (await settled(stage, bad))[0] == "auto_error"


async def test_an_agencys_own_shape_of_the_table_is_adopted(stage, sites):
    await stage.database.execute(
        "DROP TABLE email_scraper_node; "
        "CREATE TABLE email_scraper_node (id uuid DEFAULT gen_random_uuid(), website varchar(200), "
        "status text); "
        "INSERT INTO email_scraper_node (website, status) VALUES ('http://other.example/', 'theirs')"
    )
    url = sites.add("acme.example", site("acme.example"))
    async with stage.tree(**ON):
        await stage.database.execute(
            "INSERT INTO email_scraper_node VALUES (DEFAULT, $1, 'auto_queued')", url
        )
        assert (
            await stage.wait_for("SELECT max(leadline_email) FROM email_scraper_node") == "info@acme.example"
        )
    assert "other.example" not in sites.look_ups


async def test_a_slow_site_does_not_hold_back_the_file_and_every_blank_has_a_reason(chat, sites, monkeypatch):
    monkeypatch.setattr("nursery_tasks.orders.search.lead_emails.SITE_SECONDS", 3)
    websites = {
        "Quick": sites.add("quick.example", site("quick.example")),
        "Slow": sites.add("slow.example", {"/": drip()}),
        "Page": "https://facebook.com/page",
        "None": None,
    }
    chat.provider.answer = lambda params: [business(name, website=url) for name, url in websites.items()]
    async with chat.tree(**ON):
        await result(chat, "dentists in 80302")
    rows = rows_of(chat.waha.sent[-1].file_bytes)
    assert [(row["Email"], row["Email note"].partition(",")[0]) for row in rows] == [
        ("info@quick.example", "mailto"),
        (None, "site not read in time"),
        (None, "social page only"),
        (None, "no website"),
    ]


async def test_an_address_outlives_a_later_page_that_hangs_and_the_site_is_read_again(
    chat, sites, monkeypatch
):
    monkeypatch.setattr("nursery_tasks.orders.search.lead_emails.SITE_SECONDS", 2)
    home = '<p>Mail: ann@acme.example</p><a href="/impressum">Impressum</a>'
    url = sites.add("acme.example", {"/": home, "/impressum": [hang, "<p>Mail: info@acme.example</p>"]})
    chat.provider.answer = lambda params: [business("Acme", website=url)]
    async with chat.tree(**ON):
        for person, address in (ANA, "ann@acme.example"), (BO, "info@acme.example"):
            await result(chat, "dentists in 80302 with emails", person)
            assert [row["Email"] for row in rows_of(chat.waha.sent[-1].file_bytes)] == [address]


async def test_with_emails_searches_on_until_the_count_is_reached_and_sites_are_cached_for_a_month(
    chat, sites
):
    hosts = [f"shop{number}.example" for number in range(12)]
    urls = [
        sites.add(host, site(host) if n % 3 == 0 else "<p>Hello there.</p>") for n, host in enumerate(hosts)
    ]
    chat.provider.answer = lambda params: [business(f"{n}", website=url) for n, url in enumerate(urls)]
    async with chat.tree(MAPS_PAGE_SIZE=4, **ON):
        text, names = await result(chat, "3 dentists in 80302 with emails")
        assert (names, "8 seen = 3 new + 5 without an e-mail" in text) == (["0", "3", "6"], True)
        assert "dentists in 80302, with an e-mail, at most 3" in text
        asked = len(sites.requests)
        assert (await result(chat, "3 dentists in 80302 with emails", BO))[1] == names
        assert len(sites.requests) == asked
        await chat.database.execute("UPDATE leadline.site_findings SET read_at = now() - interval '31 days'")
        await result(chat, "3 dentists in 80302 with emails, all again", BO)
        assert len(sites.requests) > asked
        assert (await result(chat, "MORE"))[1] == ["9"]


async def test_a_stop_during_the_reading_keeps_the_unread_for_more(chat, sites):
    url = sites.add("slow.example", {"/": [hang, "<p>Mail: hi@slow.example</p>"]})
    chat.provider.answer = lambda params: [business("Slow", website=url)]
    async with chat.tree(**ON):
        await chat.order(ANA, "dentists in 80302 with emails")
        await sites.wait_requested("slow.example", "/")
        await chat.ask(ANA, "STOP")
        assert (await result(chat, "MORE"))[1] == ["Slow"]
    assert len(chat.provider.calls) == 2


async def test_forgetting_a_business_drops_its_reading(stage, sites):
    await queue(stage, url := sites.add("acme.example", site("acme.example")))
    async with stage.tree(**ON):
        await settled(stage, url)
    assert (await stage.command("forget", "acme.example", "--yes")).returncode == 0
    assert not await stage.database.fetchval("SELECT count(*) FROM leadline.site_findings")

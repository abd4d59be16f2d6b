"""The Clients pages: every action over HTTP, and each tab's main job in a browser."""

import re

import pytest
from starlette.responses import Response

from daemon.web.console.pages import url
from nursery_tasks.clients import accounts, keys
from nursery_tasks.clients.accounts import client_account
from nursery_tasks.clients.credit import add_credit
from nursery_tasks.clients.profiles import read_profile, set_profile
from nursery_tasks.clients.quotas import set_quota
from nursery_tasks.clients.registry import territories_of
from nursery_tasks.ledger import lead
from nursery_tasks.reports.period import Period
from nursery_tasks.reports.statement import read_excerpt, read_statement
from nursery_tasks.reports.statement import rows_of as rows_of_statement
from nursery_tasks.schedules.registry import find_schedule, list_schedules
from nursery_tasks.webhooks.endpoints import find_endpoint, receiver_of
from tests.fakes import schedules
from tests.fakes.browser import expect
from tests.fakes.console import HOSTILE, Operator
from tests.fakes.harness import rows_of
from tests.fakes.people import add_person
from tests.fakes.receiver import fake_receiver

ANN = "15555550101@c.us"
ACME = "/clients/acme"
TABS = [
    "",
    *(f"/{name}" for name in "people book balance suppression schedules keys webhooks settings".split()),
]
CRM = "Company;Website;Phone\nPearl Dental;https://pearl.example/;303 555 0142\nNobody;;\n".encode("utf-16")


@pytest.fixture
async def console(stage):
    await stage.add_client("acme")
    return await Operator(stage, WEBHOOKS_ALLOW_HOSTS="127.0.0.1", PRICE_PER_CALL="0.002").sign_in()


async def fill_book(
    database, count, name="Dental Practice", tag="acme", website="https://practice-#.example/"
):
    await database.execute(
        """
        INSERT INTO leadline.book
          (client_tag, route, query_id, place_key, website_key, line_key, phone, address, fields)
        SELECT $1, 'bulk', 1, 'id:' || $2 || n, leadline.website_key(site), leadline.line_key(phone), phone,
               n || ' Pearl St, Boulder, CO 80302',
               jsonb_build_object('name', $2 || ' ' || n, 'website', site, 'source', null, 'region', 'US')
        FROM generate_series(1, $3) AS n, replace($4, '#', n::text) AS site,
             concat('+1303555', 1000 + n) AS phone
        """,
        *(tag, name, count, website),
    )


async def territory(console, tag="acme"):
    listed = (await territories_of(console.database, [tag]))[tag]
    return [area.label for area in listed.areas] + listed.postcodes


def secret_on(shown):
    return shown.texts("//*[@id='secret']")[0]


async def test_adding_clients(console):
    taken = await console.submit("/clients", "Add client", tag="ACME", territory="10001")
    assert taken.errors == ["There is already a client 'acme'."]
    bad = await console.submit("/clients", "Add client", tag="new", territory="80302\nNowhereville Xyz")
    assert "Nowhereville Xyz" in bad.errors[0]
    assert list(await territories_of(console.database)) == ["acme"]

    file = {"file": ("clients.csv", b"Client;ZIP\nacme;80303\nbeta;02134\n")}
    done = await console.submit("/clients", "Import", files=file)
    assert done.flash.startswith("New clients: 1.")
    assert (await territory(console), await territory(console, "beta")) == (["80302", "80303"], ["02134"])
    assert (await console.get("/clients", q="BET")).texts("//a[@class='name']") == ["beta"]


async def test_every_client_is_on_one_page_of_the_list(console, stage):
    tags = [f"{letter}{number:02}" for number in range(20) for letter in "cC"]
    for tag in tags:
        await stage.add_client(tag)
    first = await console.get("/clients")
    second = await console.get(first.html.xpath("//a[@rel='next']/@href")[0])
    assert sorted(tag for page in (first, second) for tag in page.texts("//a[@class='name']")) == sorted(
        ["acme", *tags]
    )


async def test_a_hostile_client_stays_text_on_every_tab(console):
    tag = f"a/b?#%20 {HOSTILE}"
    await console.submit("/clients", "Add client", tag=tag, name=HOSTILE, territory="80302")
    await fill_book(console.database, 1, HOSTILE, tag, "javascript:alert(1)")
    await add_person(console.database, ANN, tag)
    await console.database.execute("UPDATE leadline.accounts SET name = $1", HOSTILE)
    await schedules.add(console.database, HOSTILE, tag)
    for name in [*TABS, "/schedules/1", "/schedules/1/change", "/schedules/new"]:
        shown = await console.get(url("/clients", tag) + name)
        assert (shown.status, shown.texts("//h1")) == (200, [HOSTILE])
        assert not shown.html.xpath("//*[@onerror] | //a[starts-with(@href, 'javascript')]")
        assert (await console.get(f"/clients/nobody{name}")).status == 404
    assert (await console.get(f"{ACME}/schedules/1")).status == 404


async def test_changing_a_territory(console):
    await console.submit(ACME, "Save territory", territory="Austin TX\n80401-80403")
    await console.submit(ACME, "Import", files={"file": ("zips.txt", b"80303\r\n80304\r\n")})
    assert await territory(console) == ["Austin TX", "80401-80403", "80302", "80303", "80304"]
    others = await console.submit(ACME, "Import", files={"file": ("a.csv", b"client,zip\nbeta,10001\n")})
    assert "It is for 'beta'" in others.errors[0]
    for label in ("Austin TX", "80303"):
        await console.submit(ACME, "Remove", label=label)
    asked = await console.submit(ACME, "Save territory", territory="10001\n10002", replace="true")
    assert await territory(console) == ["80401-80403", "80302", "80304"]
    replaced = await console.submit(asked, "Replace territory")
    await console.submit(replaced, "Remove", label="10001")
    assert "is all of the territory" in (await console.submit(replaced, "Remove", label="10002")).errors[0]
    assert await territory(console) == ["10002"]


async def test_a_persons_way_from_invitation_to_revocation(console):
    database, page = console.database, f"{ACME}/people"

    async def ann():
        return await database.transaction(accounts.identify, [ANN], "Ann")

    invited = await console.submit(page, "Invite")
    assert await accounts.redeem(database, (await ann()).id, secret_on(invited))
    assert "+15555550101" in (shown := await console.get(page)).text
    assert "Not used yet" not in shown.text
    assert "0 of 9 orders today" in (await console.submit(page, "Set limit", orders="9")).text
    assert "0 of 4 orders today" in (await console.submit(page, "Set limit", orders="")).text
    for button, may_order in ("Block", False), ("Unblock", True), ("Revoke", False):
        await console.submit(page, button)
        assert accounts.may_order(await ann(), console.settings) is may_order

    unused = secret_on(await console.submit(page, "Invite"))
    await console.submit(page, "Withdraw")
    assert not await accounts.redeem(database, (await ann()).id, unused)


async def test_a_search_of_the_book_misses_no_lead_and_says_when_it_is_not_over(console, monkeypatch):
    monkeypatch.setattr(lead, "SEARCHED_AT_ONCE", 30)
    await fill_book(console.database, 70)

    async def found(words):
        pages = [await console.get(f"{ACME}/book", q=words)]
        while next := pages[-1].html.xpath("//a[@rel='next']/@href"):
            pages.append(await console.get(next[0]))
        return [int(name.split()[-1]) for page in pages for name in page.texts("//td/strong")], pages

    assert (await found(""))[0] == (await found("DENTAL"))[0] == list(range(70, 0, -1))
    for number in (10, 11, 40, 41):
        numbers, pages = await found(f"practice {number}")
        assert numbers == [number]
        assert ["searches older ones" in page.text for page in pages] == [True, True, False]
    for words in ("www.practice-3.example", "(303) 555-1003"):
        numbers, pages = await found(words)
        assert (numbers, len(pages)) == ([3], 1)
    assert (await found("%"))[0] == []


async def test_downloading_the_book_leaves_its_leads_new(console):
    await fill_book(console.database, 3)
    assert len(rows_of((await console.get(f"{ACME}/book", file="xlsx")).response.content)) == 3
    assert "Dental Practice 3" in (await console.get(f"{ACME}/book", file="hubspot")).response.text
    assert not await console.database.fetchval("SELECT count(*) FROM leadline.book_marks")


async def test_credit_is_added_once_and_the_statement_adds_up(console):
    page = await console.get(f"{ACME}/balance")
    assert "not a number of leads" in (await console.submit(page, "Add credit", leads="1.500")).errors[0]
    for _ in range(2):
        await console.submit(page, "Add credit", leads="500", note="Invoice 7")
    await console.database.transaction(set_profile, "acme", {"price_per_lead": "0.25"}, "EUR")
    await fill_book(console.database, 6)
    shown = await console.get(f"{ACME}/balance")
    assert {"Total 1.50 EUR", "Balance at the end 494"} <= set(shown.texts("//dl[@class='totals']/div"))
    assert "Top-up: Invoice 7" in (await console.get(shown.html.xpath("//a[.='CSV']/@href")[0])).response.text
    assert "Nothing in this month" in (await console.get(f"{ACME}/balance", month="2020-02")).text
    assert (await console.get(f"{ACME}/balance", month="2020-13")).status == 422


async def test_the_statement_on_the_page_is_the_one_in_the_file(console):
    database, period = console.database, Period(None, None, "UTC")
    for number in range(12):
        await database.transaction(set_profile, "acme", {"price_per_lead": ["", "0.25", "1"][number % 3]})
        await fill_book(database, number + 1, f"Batch {number}:")
        if number > 3:
            await database.transaction(add_credit, "acme", -3 if number % 2 else 50)
    _title, *rows = rows_of_statement(await read_statement(database, period, "acme", "USD"))
    totals, lines = await read_excerpt(database, period, "acme", "USD", 2, 5)
    assert totals == [row for row in rows if not row[0]]
    assert lines == [row for row in reversed(rows) if row[0]][2:7]


async def test_suppression_lists(console):
    page, file, count = (
        f"{ACME}/suppression",
        {"file": ("crm.csv", CRM)},
        "SELECT count(*) FROM leadline.suppressed",
    )
    assert (
        "No column holds"
        in (await console.submit(page, "Import", files={"file": ("a", b"x\ny\n")})).errors[0]
    )
    assert "(Nobody)" in (await console.submit(page, "Import", files=file, dry_run="true")).text
    assert not await console.database.fetchval(count)
    assert (await console.submit(page, "Import", files=file)).flash == "The list is saved."
    assert (
        await console.database.fetchval(f"{count} WHERE key IN ('site:pearl.example', 'phone:+13035550142')")
        == 2
    )
    await console.submit(page, "Remove")
    assert not await console.database.fetchval(count)


async def test_a_schedule_shows_its_cost_before_it_is_set_or_changed(console):
    database, new = console.database, f"{ACME}/schedules/new"
    for typed, cause in [
        ({"text": "dentists in 10001", "every": "Monday"}, "territory"),
        ({"text": "dentists", "every": "blue moon"}, "blue moon"),
        ({"text": "dentists"}, "Say when it runs"),
    ]:
        assert cause in (await console.submit(new, "Preview", **typed)).errors[0]
    preview = await console.submit(new, "Preview", text="dentists in 80302", every="Monday at 7:30")
    assert re.search(r"Cost a run [0-9. to]+ USD", preview.text)
    assert not await list_schedules(database)
    await console.submit(preview, "Set this schedule")

    preview = await console.submit(f"{ACME}/schedules/1/change", "Preview", every="Friday")
    assert (await find_schedule(database, 1)).recurrence.cron == "30 7 * * 1"
    shown = await console.submit(preview, "Save the change")
    changed = await find_schedule(database, 1)
    assert (changed.request.trades, changed.next_run_at.isoweekday()) == (("dentists",), 5)
    for button, paused in ("Pause", True), ("Resume", False):
        shown = await console.submit(shown, button)
        assert (await find_schedule(database, 1)).paused is paused
    for _ in range(2):
        await console.submit(shown, "Run now")
    assert await database.fetchval("SELECT count(*) FROM leadline.orders") == 1
    assert "1 of 4 orders today" in (await console.submit(shown, "Remove")).text
    assert not await list_schedules(database)


async def test_a_schedules_preview_goes_by_whose_it_will_be(console):
    database, new, text = console.database, f"{ACME}/schedules/new", "dentists in 80302 every Monday"
    stranger = await console.submit(new, "Preview", text=text, to="+1 303 555 0199")
    assert "has not written to the bot" in stranger.errors[0]

    account = await database.transaction(client_account, "acme")
    await set_quota(database, account.id, 5, "Asia/Tokyo")
    preview = await console.submit(new, "Preview", text=text)
    assert "(Asia/Tokyo)" in preview.text
    await console.submit(preview, "Set this schedule")
    assert (await find_schedule(database, 1)).time_zone == "Asia/Tokyo"


async def test_a_schedule_asks_which_town_is_meant(console):
    await console.submit(ACME, "Save territory", territory="Illinois; Missouri; Massachusetts")
    asked = await console.get(f"{ACME}/schedules/new", text="dentists in Springfield every Monday")
    preview = await console.get(asked.html.xpath("//li/a[contains(., 'Illinois')]/@href")[0])
    await console.submit(preview, "Set this schedule")
    assert (await find_schedule(console.database, 1)).request.areas[0].region == "Illinois"


async def test_the_shared_limit_holds_a_run_until_it_is_raised(console):
    await schedules.add(console.database)
    await console.submit(f"{ACME}/keys", "Set limit", orders="0")
    assert (await console.submit(f"{ACME}/schedules/1", "Run now")).status == 422
    await console.submit(f"{ACME}/schedules", "Set limit", orders="20")
    assert "placed order 1" in (await console.submit(f"{ACME}/schedules/1", "Run now")).flash
    assert "1 of 20 orders today" in (await console.get(f"{ACME}/keys")).text


async def test_a_key_is_shown_once_and_stored_nowhere(console):
    page = await console.get(f"{ACME}/keys")
    secret = secret_on(await console.submit(page, "Make key", name="Zapier"))
    assert (await keys.identify(console.database, secret)).client == "acme"
    assert secret not in (await console.submit(page, "Make key", name="Zapier")).response.text
    assert len(await keys.list_keys(console.database)) == 1
    for table in await console.database.fetch(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'leadline'"
    ):
        holding = f"SELECT count(*) FROM leadline.{table[0]} AS stored WHERE strpos(stored::text, $1) > 0"
        assert not await console.database.fetchval(holding, secret)
    await console.submit(f"{ACME}/keys", "Revoke")
    assert await keys.identify(console.database, secret) is None


async def test_webhooks(console):
    database, page = console.database, f"{ACME}/webhooks"

    async def refuse(_posted):
        return Response(status_code=500)

    async with fake_receiver() as receiver:
        assert "not a web address" in (await console.submit(page, "Add webhook", url="crm")).errors[0]
        added = await console.submit(page, "Add webhook", url=f"{receiver.url}/hook", header="x-key: open")
        assert "was delivered" in (await console.submit(page, "Send a test")).flash
        assert receiver.posted[0].verified(secret_on(added))

        await console.submit(page, "Save webhook", events=["leads.added"], batch="")
        changed = await find_endpoint(database, 1)
        assert (changed.events, changed.batch, changed.header) == (["leads.added"], None, "x-key")
        await console.submit(page, "Save webhook", no_header="true")
        assert (await find_endpoint(database, 1)).header is None
        assert secret_on(await console.submit(page, "New secret")) in (await receiver_of(database, 1)).secrets

        receiver.answer = refuse
        assert "500" in (await console.submit(page, "Send a test")).errors[0]
    await database.execute("UPDATE leadline.webhooks SET disabled = true")
    await console.submit(page, "Retry now")
    assert (await find_endpoint(database, 1)).state == "active"
    assert "No webhooks" in (await console.submit(page, "Remove")).text


async def test_settings(console):
    database, page = console.database, f"{ACME}/settings"
    await database.transaction(set_profile, "acme", {"price_per_lead": "0.25"}, "EUR")
    assert len((await console.submit(page, "Save settings", country="Mars", time_zone="Soon")).errors) == 2
    await console.submit(page, "Save settings", language="de", columns="phone, name")
    saved = await read_profile(database, "acme")
    assert (saved.language, saved.columns) == ("de", ("phone", "name"))
    assert await database.fetchval("SELECT currency FROM leadline.client_profiles") == "EUR"
    shown = await console.submit(page, "Rename", tag="acme/eu")
    for button, archived in ("Archive client", True), ("Bring back", False):
        shown = await console.submit(shown, button)
        assert (await read_profile(database, "acme/eu")).archived is archived


async def test_setting_up_a_client_in_a_browser(tab, console):
    database = console.database

    async def open_tab(name):
        await tab.get_by_label("About this client").get_by_role("link", name=name).click()

    await tab.visit("/clients")
    await tab.get_by_label("Tag", exact=True).fill("peak")
    await tab.get_by_label("Full name").fill("Peak Dental Supply")
    await tab.get_by_label("Territory").fill("80302\nNowhereville Xyz")
    await tab.press_button("Add client")
    await expect(tab.get_by_label("Territory")).to_be_focused()
    await tab.check_page("clients")
    await tab.get_by_label("Territory").fill("80302\n80401-80403\nLongmont CO\nGilpin County CO")
    await tab.press_button("Add client")
    await expect(tab.locator("[data-drawn]")).to_have_count(1)
    await tab.press_button("Remove 80302")
    await tab.get_by_role("dialog").get_by_role("button", name="Remove").click()
    await expect(tab.get_by_role("status")).to_contain_text("80302 is no longer")
    await expect(tab.locator("[data-drawn]")).to_have_count(1)
    await tab.check_page("client-territory")

    await add_person(database, ANN, "peak")
    await open_tab("People")
    await tab.press_button("Invite")
    await expect(tab.locator("#secret")).to_contain_text("You are invited")
    await tab.check_page("client-people")

    await open_tab("Settings")
    await tab.get_by_label("Price per lead").fill("0.25")
    await tab.press_button("Save settings")
    await expect(tab.get_by_role("status")).to_contain_text("saved")
    await tab.check_page("client-settings")

    await open_tab("Balance")
    await tab.get_by_label("Leads to add").fill("500")
    await tab.press_button("Add credit")
    await expect(tab.get_by_role("status")).to_contain_text("500 added")
    await fill_book(database, 12, tag="peak")
    await tab.reload()
    await tab.check_page("client-balance")

    await open_tab("Book")
    await tab.get_by_label("Find a lead").fill("practice 1")
    await tab.press_button("Search")
    await expect(tab.locator("tbody tr")).to_have_count(4)
    await tab.check_page("client-book")

    await open_tab("Suppression")
    await tab.get_by_label("CSV or Excel").set_input_files(
        {"name": "crm.csv", "mimeType": "text/csv", "buffer": CRM}
    )
    await tab.press_button("Import")
    await expect(tab.get_by_role("status")).to_contain_text("saved")
    await tab.check_page("client-suppression")

    await open_tab("Schedules")
    await tab.get_by_role("link", name="New schedule").click()
    await tab.get_by_label("What to find").fill("dentists in Longmont CO every Monday")
    await tab.press_button("Preview")
    await expect(tab.get_by_text("Cost a run")).to_be_visible()
    await tab.check_page("client-schedule-new")
    await tab.press_button("Set this schedule")
    await expect(tab.get_by_role("status")).to_contain_text("is set")
    await tab.check_page("client-schedule")
    await open_tab("Schedules")
    await tab.check_page("client-schedules")

    await open_tab("Keys")
    await tab.press_button("Make key")
    await tab.press_button("Copy")
    assert (
        await keys.identify(database, await tab.evaluate("() => String(getSelection()).trim()"))
    ).client == "peak"
    await tab.check_page("client-keys")

    await open_tab("Webhooks")
    async with fake_receiver() as receiver:
        await tab.get_by_label("Address").fill(f"{receiver.url}/hook")
        await tab.press_button("Add webhook")
        await tab.press_button("Send a test")
        await receiver.wait_posted(1)
        await expect(tab.get_by_role("status")).to_contain_text("delivered")
    await tab.check_page("client-webhooks")

"""The Overview."""

from datetime import UTC, date, datetime

import pytest

from nursery_tasks.clients.credit import add_credit
from nursery_tasks.clients.profiles import archive_client
from nursery_tasks.database.controls import ControlValues, read_controls
from nursery_tasks.database.incidents import raise_alert
from nursery_tasks.places.sources.cost import total
from nursery_tasks.reports.day import read_day
from nursery_tasks.reports.period import Period
from nursery_tasks.reports.usage import read_usage, total_of
from tests.fakes.api import ApiCallers
from tests.fakes.browser import expect
from tests.fakes.console import HOSTILE, Operator

WAHA = {"WHATSAPP_GATEWAY": "waha", "WHATSAPP_URL": "http://127.0.0.1:1", "WHATSAPP_API_KEY": "k"}
TITLES = "//li[contains(@class, 'trouble')]//h3"
WORK = """
WITH hours AS (SELECT $1::timestamptz + n * interval '1 hour' AS at, n FROM generate_series(0, 23) AS n),
used AS (
    INSERT INTO leadline.bulk_usage (at, calls, leads) SELECT at, n * 7 % 11 * 9, n * 5 % 13 * 20 FROM hours
)
INSERT INTO leadline.call_costs (at, currency, amount) SELECT at, 'USD', n * 7 % 11 * 0.027 FROM hours
"""
TROUBLES = """
UPDATE leadline.provider SET paused_because = 'the key has no credit',
    next_call_at = now() + interval '5 minutes';
INSERT INTO leadline.leases VALUES ('chat', 'another daemon', now() + interval '1 hour');
INSERT INTO leadline.instances (name, link) VALUES ('default', 'unpaired');
INSERT INTO leadline.handovers
SELECT min(id), 'default', 'a', 'en', now() - interval '9 minutes', now() + interval '1 hour'
FROM leadline.accounts;
UPDATE client_queries SET status = 'auto_error', leadline_due_at = 'infinity', api_status = query;
INSERT INTO leadline.webhooks (client_tag, url, secret, disabled, failing_since, error)
VALUES ('acme', 'https://crm.example/hook', 's', true, now(), 'It answered 410.');
UPDATE leadline.schedules SET paused = true;
"""


@pytest.fixture
async def console(stage):
    return await Operator(stage, **WAHA).sign_in()


async def make_trouble(stage):
    await stage.add_client("acme")
    await stage.add_client(HOSTILE)
    await stage.add_queries("HTTP 400", "HTTP 500", "Cancelled", tag="acme")
    acme = await ApiCallers(stage).caller("acme")
    for text in ("dentists in 80302", "roofers in 80302"):
        (await acme.post("/orders", json={"text": text})).raise_for_status()
    await acme.post("/schedules", json={"text": "florists in 80302", "cron": "0 8 * * 1"})
    for leads in (100, -95):
        await stage.database.transaction(add_credit, HOSTILE, leads)
    await stage.database.execute(TROUBLES)
    await stage.database.execute(
        "UPDATE leadline.orders SET state = 'running', searches = 3, planned = 8, leads_so_far = 41 "
        "WHERE id = 1"
    )
    await raise_alert(stage.database, "order:7", f"Order 7 has failed. {HOSTILE}")


async def test_watching_pausing_and_limiting_in_a_browser(tab, stage, console):
    await make_trouble(stage)
    await stage.database.execute(WORK, datetime.now(UTC).replace(hour=0))
    await tab.reload()
    await expect(tab.get_by_role("heading", name=f"{HOSTILE} has 5 leads left")).to_be_visible()
    await tab.get_by_label("Orders at once").fill("many")
    await tab.keyboard.press("Enter")
    await expect(tab.get_by_label("Orders at once")).to_have_accessible_description(
        "Enter a whole number from 1 to 100."
    )
    await expect(tab.get_by_label("Orders at once")).to_be_focused()
    await tab.check_page("overview-full")
    await tab.get_by_label("Orders at once").fill("7")
    await tab.keyboard.press("Enter")
    await expect(tab.get_by_role("status")).to_have_text("The limit is now 7.")
    await tab.press_button("Pause")
    await tab.get_by_role("dialog").get_by_role("button", name="Pause").click()
    await expect(tab.get_by_role("heading", name="Leadline is paused")).to_be_visible()
    controls = await read_controls(stage.database, console.settings)
    assert (controls.limit, controls.paused) == (7, True)


async def test_each_trouble_shows_until_it_is_mended(stage, console):
    await make_trouble(stage)
    page = await console.get("/")
    assert page.texts(TITLES) == [
        "The provider is paused: nothing is searched",
        "WhatsApp default: not paired",
        "1 chat waits for a human",
        f"{HOSTILE} has 5 leads left",
        "2 bulk queries have failed",
        "Webhook 1 of acme is switched off",
        "Schedule 1 of acme is paused",
        "Alert, just now",
    ]
    assert page.html.xpath("//*[@id='queue']//td//a/@href") == ["/console/orders/1", "/console/orders/2"]
    await console.submit(page, "Retry now")
    assert await stage.database.fetchval("SELECT NOT disabled FROM leadline.webhooks")

    await stage.database.transaction(add_credit, HOSTILE, 100)
    await stage.database.transaction(archive_client, "acme", True)
    await stage.database.execute("""
        UPDATE leadline.provider SET paused_because = NULL; UPDATE leadline.instances SET link = 'working';
        UPDATE leadline.handovers SET waiting_since = NULL; UPDATE leadline.webhooks SET failing_since = NULL;
        UPDATE client_queries SET api_status = 'Cancelled';
        DELETE FROM leadline.incidents WHERE subject = 'order:7'
    """)
    assert "Nothing needs your attention." in (await console.get("/")).text


async def test_a_long_list_of_troubles_is_folded(stage, console):
    await stage.database.execute(
        "INSERT INTO leadline.webhooks (url, secret, failing_since) "
        "SELECT n, 's', now() FROM generate_series(1, 60) AS n"
    )
    assert "47+ more with a failing webhook" in (await console.get("/")).texts("//summary")


async def test_the_controls(stage, console):
    await stage.add_client()
    await stage.add_queries("dentists")
    await console.submit("/", "Set the limit", limit="2")
    assert "Bulk work is switched off" in (await console.submit("/", "Set the workers", workers="0")).text
    await console.submit("/", "Pause")
    assert await read_controls(stage.database, console.settings) == ControlValues(2, 0, True)
    await console.submit("/", "Resume")
    assert await read_controls(stage.database, console.settings) == ControlValues(2, 0, False)


@pytest.mark.parametrize(
    ("zone", "day", "length"),
    [("Asia/Kolkata", date(2026, 3, 8), 24), ("America/Denver", date(2026, 3, 8), 23)],
)
async def test_a_day_adds_up_to_its_usage(database, zone, day, length):
    await database.execute(WORK, datetime(2026, 3, 8, 0, 15, tzinfo=UTC))
    await database.execute("""
        INSERT INTO leadline.accounts DEFAULT VALUES;
        INSERT INTO leadline.orders (account_id, instance, chat, language, request, state, calls, leads, cost,
                                     finished_at, delivered_at)
        VALUES (1, '', '', 'en', '{}', 'done', 3, 40, '{"EUR": "0.5"}',
                '2026-03-08 12:00Z', '2026-03-08 13:00Z'),
               (1, '', '', 'en', '{}', 'done', 5, 70, '{}', '2026-03-08 12:00Z', NULL)
    """)
    hours = await read_day(database, day, zone)
    usage = total_of(await read_usage(database, Period(day, day, zone), None))
    assert (len(hours), f"{hours[0].start:%H:%M}", f"{hours[-1].start:%H:%M}") == (length, "00:00", "23:00")
    assert sum(hour.calls for hour in hours) == usage.calls > 8
    assert sum(hour.leads for hour in hours) == usage.leads > 40
    assert total(*(hour.cost for hour in hours)) == usage.cost
    assert usage.cost.keys() == {"EUR", "USD"}

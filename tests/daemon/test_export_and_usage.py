import csv
import io
import json
from datetime import UTC, date, datetime

import openpyxl
import pytest

from daemon.cli.dates import read_period
from nursery_tasks.ledger.lead import read_book
from nursery_tasks.reports.period import Period
from nursery_tasks.webhooks import sender
from nursery_tasks.webhooks.endpoints import add_endpoint
from nursery_tasks.webhooks.events import Event, body_of
from nursery_tasks.webhooks.options import Options
from tests.fakes.harness import rows_of, settings_of
from tests.fakes.provider import business, status

ADD_RESULTS = """
INSERT INTO client_query_results (client_tag, name, website, created_at)
SELECT $1, $2 || n, format('https://%s%s.example', $2::text, n), $3::text::timestamptz
FROM generate_series(1, $4::int) AS n
"""
ADD_ORDER = """
INSERT INTO leadline.orders
    (account_id, client_tag, instance, chat, language, request, state, leads, calls,
     finished_at, delivered_at)
VALUES ($1, $2, 'main', 'chat', 'en', '{}', 'done', $3, $4, $5::text::timestamptz, $6::text::timestamptz)
"""


def receipt_of(path):
    about = dict(openpyxl.load_workbook(path)["Receipt"].values)
    parts = {name.strip(): count for name, count in about.items() if name.startswith(" ")}
    assert sum(parts.values()) == about["Businesses seen"]
    return about, parts


async def test_an_export_holds_one_clients_leads_and_a_receipt_that_adds_up(stage, leadline):
    await stage.add_client("acme")
    stage.provider.answer = lambda _: [
        business("=Café", phone_number="(303) 555-0143"),
        business("Two"),
        business("Far", "10001"),
        business("Offline", website=None),
    ]
    await stage.add_queries("cafes", "bars", tag="acme")
    await stage.database.execute(ADD_RESULTS, "other", "theirs", "2026-01-01", 1)
    async with stage.tree():
        await stage.wait_completed(2)
    out = stage.folder / "new" / "acme.xlsx"
    assert "8 seen = 2 in this file + " in await leadline("export", "--client", "ACME", "--out", out)
    first, second = sorted(rows_of(out.read_bytes()), key=lambda row: row["Name"])
    assert (first["Name"], first["Phone"], first["Postcode"]) == ("=Café", "+13035550143", "80302")
    assert second["Name"] == "Two" and "Two" not in second["Address"].split(", ")
    about, parts = receipt_of(out)
    assert (about["Provider calls"], about["List"]) == (2, "Finished")
    assert parts == {
        "in this file": 2,
        "outside the territory": 2,
        "without a website": 2,
        "already stored": 2,
    }

    await stage.database.execute("DELETE FROM client_query_results WHERE name = 'Two'")
    await stage.add_queries("pubs", tag="acme")
    assert "more may come" in await leadline("export", "--client", "acme", "--out", out, "--force")
    about, parts = receipt_of(out)
    assert (about["Businesses seen"], parts["removed or suppressed since"]) == (8, 1)
    assert about["List"].startswith("Partial")


async def test_an_export_reads_past_one_batch_and_keeps_to_the_days_of_the_time_zone(
    stage, leadline, monkeypatch
):
    monkeypatch.setenv("TIME_ZONE", "America/Denver")
    await stage.database.execute(ADD_RESULTS, "gone", "march", "2026-04-01 05:59+00", 2500)
    await stage.database.execute(ADD_RESULTS, "gone", "april", "2026-04-01 06:00+00", 2)
    out = stage.folder / "list.csv"
    command = "export", "--client", "gone", "--out", out, "--force", "--columns", "Name, ZIP"
    assert (await leadline(*command, "--month", "2026-03", "--json"))["leads"] == 2500
    rows = list(csv.reader(io.StringIO(out.read_text("utf-8-sig"))))
    assert rows == [["Name", "Postcode"], *([f"march{n}", ""] for n in range(1, 2501))]
    assert (await leadline(*command, "--from", "2026-04-01", "--json"))["leads"] == 2
    assert (await leadline(*command, "--to", "2026-03-30", "--json"))["leads"] == 0


async def test_what_was_forgotten_or_put_on_the_clients_list_since_is_not_exported(stage, leadline):
    await stage.database.execute(ADD_RESULTS, "acme", "shop", "2026-01-01", 3)
    await stage.database.execute(
        """INSERT INTO leadline.forgotten (key, site) VALUES ('site:shop1.example', 'shop1.example');
        INSERT INTO leadline.suppression_lists (client_tag, name, entries, digest)
        VALUES ('acme', 'crm', 1, ''), ('other', 'crm', 1, '');
        INSERT INTO leadline.suppressed (key, list_id, origin, name)
        VALUES ('site:shop2.example', 1, '', ''), ('site:shop3.example', 2, '', '')"""
    )
    await leadline("export", "--client", "acme", "--out", out := stage.folder / "list.xlsx")
    assert [row["Name"] for row in rows_of(out.read_bytes())] == ["shop3"]


async def test_an_adopted_table_without_ids_dates_or_names_is_exported(stage, leadline):
    await stage.add_client("acme")
    await stage.add_queries("cafes", tag="acme")
    await stage.database.execute(
        "ALTER TABLE client_query_results DROP id, DROP created_at;"
        "INSERT INTO client_query_results (client_query_id, website, rating) "
        "SELECT id, 'a.example', 'NaN' FROM client_queries"
    )
    out = stage.folder / "list.JSONL"
    await leadline("export", "--client", "acme", "--out", out, "--from", "2020-01-01")
    lead = json.loads(out.read_text())
    assert (lead["name"], lead["rating"]) == ("(no name)", None) and "a.example" in lead["website"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--out", "old.csv"], "Add --force"),
        (["--out", "old.csv/new.csv"], "not a folder"),
        (["--out", "new.xls"], "End its name in"),
        (["--columns", "name,fax"], "no column 'fax'"),
        (["--columns", ""], "no column"),
        (["--client", "acne"], "Did you mean 'acme'"),
        (["--month", "March"], "like 2026-01"),
        (["--to", "2026-02-30"], "like 2026-01-31"),
        (["--to", "9999-12-31"], "like 2026-01-31"),
        (["--from", "2026-02-02", "--to", "2026-02-01"], "is after"),
        (["--month", "last", "--to", "2026-02-01"], "either"),
    ],
)
async def test_a_refused_export_names_the_cause_and_leaves_nothing(
    stage, leadline, monkeypatch, words, cause
):
    await stage.add_client("acme")
    (folder := stage.folder / "lists").mkdir()
    (folder / "old.csv").write_text("precious")
    monkeypatch.chdir(folder)
    assert cause in await leadline("export", "--client", "acme", "--out", "new.csv", *words, code=65)
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"old.csv": "precious"}


async def test_a_full_disk_leaves_the_old_file_as_it_was(stage, leadline, monkeypatch):
    def fill_disk(file, *_, **__):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("daemon.cli.list_file.write_leads", fill_disk)
    await stage.add_client("acme")
    (folder := stage.folder / "lists").mkdir()
    (out := folder / "old.csv").write_text("precious")
    assert "No space" in await leadline("export", "--client", "acme", "--out", out, "--force", code=65)
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"old.csv": "precious"}


async def test_failed_attempts_are_counted_and_an_invoiced_month_never_changes(stage, leadline):
    await stage.add_client("acme")
    stage.provider.fail(status(500), when=lambda params: params["query"] == "bad")
    await stage.add_queries("good", "bad", tag="acme")
    async with stage.tree(MAX_ATTEMPTS=2, RETRY_DELAY_MS=1):
        await stage.wait_completed(1)
        await stage.wait_for("SELECT true FROM client_queries WHERE leadline_due_at = 'infinity'")
        await stage.database.execute("UPDATE leadline.bulk_usage SET at = '2020-01-15'")
        stage.provider.recover()
        await leadline("queries", "retry")
        await stage.wait_completed(2)
    calls = dict(await stage.database.fetch("SELECT query, leadline_calls FROM client_queries"))
    assert calls == {"good": 1, "bad": 3 + 1} and len(stage.provider.calls) == 5  # with a canary
    await stage.database.execute("TRUNCATE client_queries, client_details CASCADE")
    for period, expected in [(("--month", "2020-01"), (1, 3, 4)), (("--from", "2020-02-01"), (1, 3, 1))]:
        (row,) = (await leadline("usage", *period, "--client", "acme", "--json"))["usage"]
        assert (row["queries"], row["leads"], row["calls"]) == expected


async def test_the_pages_of_an_attempt_that_fails_later_are_counted(stage, leadline):
    await stage.add_client("acme")
    stage.provider.fail(status(500), when=lambda params: int(params.get("offset", 0)) > 0)
    await stage.add_queries("cafes", tag="acme")
    async with stage.tree(MAX_ATTEMPTS=1, MAPS_PAGE_SIZE=2):
        await stage.wait_for("SELECT true FROM client_queries WHERE leadline_due_at = 'infinity'")
    report = await leadline("usage", "--from", "2020-01-01", "--json")
    assert (report["total"]["calls"], len(stage.provider.calls)) == (3, 3)  # with a canary


async def test_an_orders_leads_count_once_delivered_and_by_account_without_a_client(stage, leadline):
    add = stage.database.execute
    account = await stage.database.fetchval(
        "INSERT INTO leadline.accounts (name) VALUES ('Ana') RETURNING id"
    )
    await add(ADD_ORDER, account, "acme", 10, 1, "2026-03-05", "2026-03-05")
    await add(ADD_ORDER, account, "acme", 20, 2, "2026-03-06", None)
    await add(ADD_ORDER, account, "acme", 40, 4, "2026-03-31 23:59+00", "2026-04-01 00:00+00")
    await add(ADD_ORDER, account, None, 80, 8, "2026-03-07", "2026-03-07")
    march = await leadline("usage", "--month", "2026-03", "--json")
    assert [(r["client"], r["name"], r["orders"], r["leads"], r["calls"]) for r in march["usage"]] == [
        ("acme", None, 3, 10, 7),
        (None, "Ana", 1, 80, 8),
    ]
    assert (march["from"], march["to"], march["total"]["leads"]) == ("2026-03-01", "2026-03-31", 90)
    april = (await leadline("usage", "--month", "2026-04", "--json"))["total"]
    assert (april["leads"], april["calls"]) == (40, 0)
    *_, by_account, total = (await leadline("usage", "--month", "2026-03")).splitlines()
    assert by_account.startswith(f"account #{account} Ana") and total.split()[-3:] == ["90", "15", "-"]
    assert "Nothing was used" in await leadline("usage", "--month", "2019-01")
    assert "no client 'acne'" in await leadline("usage", "--client", "acne", code=65)


def test_a_month_follows_the_clocks_of_its_zone():
    start, end = Period.month_of(date(2026, 3, 9), "America/Denver").bounds
    assert (start, end) == (datetime(2026, 3, 1, 7, tzinfo=UTC), datetime(2026, 4, 1, 6, tzinfo=UTC))
    assert read_period("2028-02", None, None, "UTC").last == date(2028, 2, 29)
    assert (
        read_period("last", None, None, "UTC").bounds[1] == read_period("this", None, None, "UTC").bounds[0]
    )


async def test_every_route_reads_a_national_phone_in_its_clients_country(stage, leadline):
    database, out, crm = stage.database, stage.folder / "list.xlsx", stage.folder / "crm.csv"
    await leadline("clients", "add", "acme", "E1", "--country", "GB")
    settings = settings_of(WEBHOOKS_ALLOW_HOSTS="127.0.0.1")
    hook = await add_endpoint(database, settings, "acme", Options("http://127.0.0.1/hook"))
    await database.execute(
        "INSERT INTO client_query_results (client_tag, name, website, phone_number) "
        "VALUES ('acme', 'Shop', 'https://shop.example', '020 7946 0143')"
    )
    event = Event(**await database.fetchrow(sender.SQL["next"], hook.endpoint.id))
    phones = {
        "API": (await read_book(database, "acme", None, 1, "US")).popitem()[1].phone,
        "webhook": json.loads(await body_of(event, database, settings))["data"]["leads"][0]["phone"],
    }
    for command in (["leads"], ["export", "--client"]):
        await leadline(*command, "acme", "--out", out, "--force")
        phones[command[0]] = rows_of(out.read_bytes())[0]["Phone"]
    assert phones == dict.fromkeys(phones, "+442079460143")

    crm.write_text("Company,Phone\nShop,020 7946 0143\n")
    await leadline("suppress", "import", crm, "--client", "acme")
    assert "+442079460143" in await leadline("suppress", "show", 1)

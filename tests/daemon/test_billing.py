"""The amount due, the margin and the statement."""

import csv
import json
from decimal import Decimal

import pytest

from nursery_tasks.places.sources.cost import cost_json
from nursery_tasks.reports.usage import Usage
from tests.daemon.test_export_and_usage import ADD_RESULTS
from tests.fakes.harness import rows_of

PAID = "INSERT INTO leadline.call_costs (client_tag, currency, amount) VALUES ('acme', $1, 0.0417)"


@pytest.mark.parametrize(
    ("due", "cost", "margin"),
    [
        ({"USD": "0.3"}, {"USD": "0.1"}, {"USD": "0.20"}),
        ({"USD": "0"}, {"USD": "0.003"}, {"USD": "-0.003"}),
        ({"EUR": "5"}, {}, {"EUR": "5.00"}),
        ({"EUR": "5"}, {"USD": "0"}, {"EUR": "5.00"}),
        ({"EUR": "5", "USD": "2"}, {"USD": "1"}, {"EUR": "5.00", "USD": "1.00"}),
        ({"EUR": "5"}, {"USD": "1"}, None),
        ({"EUR": "5"}, {"EUR": "1", "USD": "1"}, None),
        ({}, {"USD": "1"}, None),
    ],
)
def test_a_margin_never_crosses_currencies(due, cost, margin):
    cost, due = ({code: Decimal(text) for code, text in amounts.items()} for amounts in (cost, due))
    found = Usage("acme", None, None, *[0] * 9, cost, due).margin
    assert (found and cost_json(found)) == margin


async def test_each_lead_is_due_at_the_price_of_its_time(stage, leadline):
    async def give(name, leads):
        await stage.database.execute(ADD_RESULTS, "acme", name, "2026-01-01", leads)

    await stage.add_client("acme")
    await give("before any price", 1)
    await leadline("clients", "set", "acme", "--price-per-lead", "0.1", "--name", "=Acme & Co")
    await give("a", 3)
    assert "left: 500." in await leadline("clients", "credit", "ACME", "500", "--note", "No. 1;=2")
    corrected = await leadline("clients", "credit", "acme", "-50", "--json")
    assert corrected == {"client": "acme", "added": -50, "balance": 450}
    await leadline("clients", "set", "acme", "--price-per-lead", "0.125")
    await give("b", 7)
    await stage.database.execute(PAID, "USD")

    report = await leadline("usage", "--json")
    expected = {"billable_leads": 11, "prepaid_leads": 7, "unpriced_leads": 1}
    expected |= {"due": {"USD": "1.175"}, "cost": {"USD": "0.0417"}, "margin": {"USD": "1.1333"}}
    for figures in (*report["usage"], report["total"]):
        assert {key: figures[key] for key in expected} == expected

    await stage.database.execute(PAID, "EUR")
    said = await leadline("usage", "--client", "acme", "--out", out := stage.folder / "acme.csv")
    assert "no price was set for 1 lead" in said and "There is no margin" in said
    _, title, *rows = csv.reader(out.read_text("utf-8-sig").splitlines())
    assert title[1].startswith("Statement for =Acme & Co, ")
    assert [row[1:] for row in rows] == [
        ["Balance at the start", "", "", "", "", "0"],
        ["Bulk searches", "1", "", "", "", ""],
        ["Bulk searches", "3", "0.10", "0.30", "USD", ""],
        ["Top-up: No. 1;'=2", "", "", "", "", "500"],
        ["Correction", "", "", "", "", "-50"],
        ["Bulk searches", "7", "0.125", "0.875", "USD", "-7"],
        ["Billable leads", "11", "", "", "", ""],
        ["Of these, without a price", "1", "", "", "", ""],
        ["Total", "", "", "1.175", "USD", ""],
        ["Covered by prepaid leads", "", "", "0.875", "USD", ""],
        ["Left to pay", "", "", "0.30", "USD", ""],
        ["Balance at the end", "", "", "", "", "443"],
    ]

    await leadline("usage", "--client", "acme", "--out", out := stage.folder / "acme.xlsx")
    assert {row["Item"]: row["Amount"] for row in rows_of(out.read_bytes())}["Total"] == 1.175
    await leadline(
        "usage", "--client", "acme", "--from", "2099-01-01", "--out", out := stage.folder / "a.jsonl"
    )
    assert [json.loads(line)["prepaid_leads"] for line in out.read_text().splitlines()] == [
        None,
        443,
        None,
        443,
    ]


async def test_the_shell_says_where_the_balance_ended_a_list(stage, leadline):
    async def order(text):
        done = await stage.command("order", text, "--client", "acme", "--yes")
        return done.stdout + done.stderr

    await stage.add_client("acme")
    assert "never given credit" in await leadline("clients", "credit", "acme")
    assert "not a number of leads" in await leadline("clients", "credit", "acme", "1,500", code=65)
    assert "Add --client" in await leadline("usage", "--out", stage.folder / "all.csv", code=65)
    await leadline("clients", "credit", "acme", "2")
    said = await order("dentists in 80302")
    assert "Wrote 2 leads" in said and "prepaid leads are used up" in said
    calls = len(stage.provider.calls)
    assert "leadline clients credit acme" in await order("vets in 80302")
    assert len(stage.provider.calls) == calls
    await leadline("clients", "credit", "acme", "2")
    assert "Wrote 1 lead " in await order("--more")
    await leadline("clients", "rename", "acme", "apex")
    assert "left: 1." in await leadline("clients", "credit", "apex")
    [row] = (await leadline("usage", "--json"))["usage"]
    assert (row["client"], row["billable_leads"]) == ("apex", 3)


async def test_a_statement_says_what_each_order_was_for(stage, leadline):
    await leadline("clients", "add", "acme", "80301-80305", "--country", "US")
    for text in ("vets in 80301, 80302, 80303 and 80304", "gyms"):
        assert (await stage.command("order", text, "--client", "acme", "--yes")).returncode == 0
    await leadline("usage", "--client", "acme", "--out", out := stage.folder / "acme.xlsx")
    items = [row["Item"] for row in rows_of(out.read_bytes())]
    assert items[1:3] == ["Order 1: vets in 80301, 80302, 80303 and 1 more", "Order 2: gyms"]

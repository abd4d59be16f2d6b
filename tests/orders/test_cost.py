"""What calls cost: exact, each currency apart, and for the operator's eyes only."""

from decimal import Decimal

import pytest
from attrs import evolve

from config.load import SettingsError
from nursery_tasks.orders.status import read_order
from nursery_tasks.places.sources.cost import Price, amount_text, cost_json, estimated_amount
from nursery_tasks.places.sources.source import SearchFailed, Traits
from nursery_tasks.reports.period import Period
from nursery_tasks.reports.usage import read_usage
from tests.fakes.harness import rows_of, settings_of
from tests.fakes.orders import begin, finish
from tests.fakes.provider import status
from tests.orders.test_search import DENTISTS, Listings

EUROS = {"PRICE_PER_CALL": "0.1", "CURRENCY": "eur"}


class Billing(Listings):
    """Reports these costs in turn. One in a list is that of a failure."""

    traits = Traits("", price_per_call=Decimal("0.003"))

    def __init__(self, *reports):
        super().__init__()
        self.reports = iter(reports)

    async def search(self, search):
        if isinstance(report := next(self.reports, None), list):
            raise SearchFailed("down", cost=Decimal(report[0]))
        return evolve(await super().search(search), cost=report and Decimal(report))


@pytest.mark.parametrize(
    ("reports", "settings", "cost"),
    [
        ([], {}, {"USD": "0.006"}),
        ([], {"CURRENCY": "EUR"}, {"USD": "0.006"}),
        ([], {"PRICE_PER_CALL": "0"}, {"USD": "0.00"}),
        ([], EUROS, {"EUR": "0.20"}),
        (["0.1", "0.2"], EUROS, {"USD": "0.30"}),
        (["0.002"], EUROS, {"EUR": "0.10", "USD": "0.002"}),
        ([["0.002"], "0.002", "0"], {}, {"USD": "0.004"}),
    ],
)
async def test_an_order_records_the_reported_cost_or_else_the_price(database, reports, settings, cost):
    search = await begin(database, DENTISTS, Billing(*reports), **settings)
    await finish(database, search)
    assert cost_json((await read_order(database, search.order.id)).progress.cost) == cost
    [usage] = await read_usage(database, Period(None, None, "UTC"), None)
    assert cost_json(usage.cost) == cost


async def test_a_resumed_order_keeps_what_it_had_paid_at_an_older_price(database):
    search = await begin(database, DENTISTS, Billing(), **EUROS)
    paid = evolve(search.progress, calls=1, cost={"GBP": Decimal("0.5")})
    await finish(database, evolve(search, progress=paid))
    cost = (await read_order(database, search.order.id)).progress.cost
    assert cost_json(cost) == {"EUR": "0.20", "GBP": "0.50"}


async def test_each_bulk_query_has_the_cost_of_all_its_attempts(stage):
    await stage.add_client()
    stage.provider.fail(status(500), times=1, when=lambda params: params["query"] == "vets")
    ids = await stage.add_queries("dentists", "vets")
    async with stage.tree(**EUROS):
        await stage.wait_completed(2)
    rows = await stage.database.fetch(
        "SELECT query_id, sum(amount) FROM leadline.costs GROUP BY 1 ORDER BY 1"
    )
    assert list(map(tuple, rows)) == [(ids[0], Decimal("0.1")), (ids[1], Decimal("0.2"))]
    [usage] = await read_usage(stage.database, Period(None, None, "UTC"), "client_a")
    assert usage.cost == {"EUR": Decimal("0.3")}


async def test_a_client_sees_no_cost_in_the_chat_or_in_the_file(chat):
    async with chat.tree(PRICE_PER_CALL="0.7319", CURRENCY="CHF"):
        await chat.order("15555550101")
        await chat.hear("15555550101")
        await chat.ask("15555550101", "status")
    amount = await chat.database.fetchval("SELECT amount FROM leadline.costs WHERE currency = 'CHF'")
    content = await chat.database.fetchval("SELECT content FROM leadline.files")
    said = await chat.database.fetchval("SELECT string_agg(text, ' ') FROM leadline.outbox")
    seen = f"{said} {rows_of(content)} {rows_of(content, 1)}"
    assert "Businesses seen" in seen
    assert [word for word in ("CHF", "0.7319", amount_text(amount)) if word in seen] == []


@pytest.mark.parametrize(
    ("amount", "text"), [("1E-7", "0.0000001"), ("1E+3", "1000.00"), ("0.0060", "0.006"), ("1.5", "1.50")]
)
def test_amounts_are_written_in_full(amount, text):
    assert amount_text(Decimal(amount)) == text


@pytest.mark.parametrize(
    ("price", "calls", "text"),
    [
        ("0.002173", 613, "1.34"),
        ("0.002173", 61, "0.14"),
        ("0.002173", 6, "0.014"),
        ("0.002173", 1, "0.0022"),
        ("0.002173", 0, "0.00"),
        ("0.002", 5, "0.01"),
        ("0.01", 100_000, "1000.00"),
    ],
)
def test_an_estimated_amount_is_rounded_up(price, calls, text):
    assert estimated_amount(Price(Decimal(price), "USD"), calls) == text


@pytest.mark.parametrize(
    ("name", "value"),
    [*(("PRICE_PER_CALL", value) for value in ("$0.01", "0,01", "-1", "NaN", "1e3")), ("CURRENCY", "€")],
)
def test_a_price_that_could_be_misread_is_refused(name, value):
    with pytest.raises(SettingsError, match=f"{name} must be"):
        settings_of(**{name: value})

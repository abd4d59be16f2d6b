"""What the operator is told before paying, and what a probe leaves behind."""

import json
from decimal import Decimal

import pytest

from nursery_tasks.places.sources.remembered import read_behaviour
from tests.fakes.city import BOULDER, City, clustered
from tests.fakes.provider import status
from tests.places.test_probe import DENSE

PRICE = {"PRICE_PER_CALL": "0.01", "CURRENCY": "EUR"}
NEAR = ("--near", ",".join(map(str, BOULDER)), "--radius-km", 6)


@pytest.fixture
def leadline(leadline, stage, monkeypatch):
    (stage.folder / "settings.env").chmod(0o600)
    monkeypatch.chdir(stage.folder)
    for name, value in stage.environment(**PRICE).items():
        if name != "DATABASE_URL":
            monkeypatch.setenv(name, value)
    return leadline


async def test_the_estimate_follows_past_orders_the_cache_and_the_ledger(stage, leadline):
    stage.provider.answer = City(clustered(400)).answer

    async def estimate(*words):
        return (await leadline("order", *words, "--dry-run", "--json"))["estimate"]

    async def order(*words):
        done = await stage.command("order", *map(str, words), "--yes", "--json", **PRICE)
        return json.loads(done.stdout)

    first = await estimate("locksmiths", *NEAR)
    assert (Decimal(first["cost_high"]), first["currency"]) == (first["calls_high"] * Decimal("0.01"), "EUR")
    assert "Estimate: " in await leadline("order", "locksmiths", *NEAR, code=65)
    assert not stage.provider.calls

    begun = await order("locksmiths", *NEAR, "--max-calls", 4)
    rest = await estimate("--more")
    done = await order("--more")
    assert rest["calls_low"] <= done["calls"] <= rest["calls_high"]
    assert done["cost"] == {"EUR": f"{done['calls'] / 100:.2f}"}
    leads = begun["leads"] + done["leads"]
    assert leads > 5 * first["leads_high"]

    cached = await estimate("locksmiths", *NEAR, "--all")
    assert (cached["calls_high"], cached["cost_high"], cached["leads"]) == (0, "0.00", leads)
    assert (await estimate("locksmiths", *NEAR))["leads"] == 0

    again = await order("locksmiths", *NEAR, "--all", "--fresh")
    fresh = await estimate("locksmiths", *NEAR, "--all", "--fresh")
    assert fresh["calls_low"] <= again["calls"] <= fresh["calls_high"]
    assert fresh["leads_low"] <= leads <= fresh["leads_high"] < 2 * leads


async def test_a_probe_is_stored_counted_and_priced(stage, leadline):
    stage.provider.answer = City(DENSE, view=(6, 3), cap=80).answer
    probe = (await leadline("doctor", "--probe-in", "Boulder, CO", "--json"))["probe"]
    stored = await read_behaviour(stage.database, "provider")
    assert (stored.cap, stored.view_width) == (probe["cap"], probe["view_width"])
    assert (stored.cap, round(stored.view_width), round(stored.view_height)) == (80, 6, 3)
    total = (await leadline("usage", "--json"))["total"]
    assert total["calls"] == probe["calls"] == len(stage.provider.calls)
    assert total["cost"] == probe["cost"] == {"EUR": f"{probe['calls'] / 100:.2f}"}


async def test_a_probe_keeps_to_the_daily_cap_and_stops_at_a_failure(stage, leadline, monkeypatch):
    stage.provider.answer = City(DENSE).answer
    stage.provider.fail(status(500))
    assert "API Error 500" in await leadline("doctor", "--probe", code=1)
    assert len(stage.provider.calls) == 1
    monkeypatch.setenv("API_CALLS_PER_DAY", "2")
    assert "(2) are used up. Calls: 2." in await leadline("doctor", "--probe-in", "Boulder, CO", code=1)
    assert len(stage.provider.calls) == 3

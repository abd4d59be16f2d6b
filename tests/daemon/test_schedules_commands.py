"""``leadline schedules``."""

from datetime import datetime

import pytest

from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority
from tests.fakes.people import add_person

ADD = "schedules", "add", "dentists in 80302", "--client", "ACME"
ANN = "15555550101@c.us"


@pytest.fixture
async def stage(stage):
    await stage.add_client("acme")
    return stage


async def test_a_schedule_from_adding_to_removing(leadline, stage):
    await leadline("clients", "set", "acme", "--time-zone", "America/Denver")
    added = await leadline(*ADD, "--cron", "0 8 * * 1", "--json")
    runs = [datetime.fromisoformat(run) for run in added["next_runs"]]
    assert [f"{run:%a %H:%M}" for run in runs] == ["Mon 08:00"] * 3
    assert (added["client"], added["time_zone"]) == ("acme", "America/Denver")
    assert [warning[:20] for warning in added["warnings"]] == ["No daemon is running"]

    said = await leadline("schedules", "add", "dentists in 80302 every Monday", "--client", "acme")
    assert said.startswith(
        "Schedule 1 for acme: dentists in 80302 (Colorado, United States); every Monday at"
    )
    assert f"Next: Monday {runs[0]:%Y-%m-%d} 08:00, Monday" in said
    assert "Estimate:" in said

    assert "Paused." in await leadline("schedules", "pause", 1)
    order_id = (await leadline("schedules", "run", 1, "--json"))["order_id"]
    assert "has not ended" in await leadline("schedules", "run", 1, code=65)
    assert (await leadline("schedules", "resume", 1, "--json"))["next_runs"] == added["next_runs"]
    async with stage.tree():
        await stage.wait_for("SELECT delivered_at FROM leadline.orders")
    assert f"order {order_id}: 3 new leads\n" in await leadline("schedules", "list", "--client", "acme")
    assert [run["leads"] for run in (await leadline("schedules", "show", 1, "--json"))["runs"]] == [3]

    await leadline("schedules", "remove", 1)
    assert await leadline("schedules", "list", "--json") == {"schedules": []}
    assert "There is no schedule 1." in await leadline("schedules", "pause", 1, code=65)
    assert "Wrote 3 leads" in await leadline("orders", "file", order_id, "--out", stage.folder / "new.xlsx")


async def test_what_cannot_be_scheduled_is_refused_with_its_cause(leadline, stage):
    await add_person(stage.database, ANN, None)
    await enqueue(stage.database, "default", ANN, "Welcome", Priority.REPLY)
    daily = "--every", "day"
    for words, cause in [
        (ADD, "Say when it runs"),
        ((*ADD, *daily, "--cron", "0 9 * * *"), "more than one way"),
        ((*ADD, "--every", "blue moon"), 'cannot tell from "blue moon"'),
        ((*ADD, *daily, "--time-zone", "Mars"), "The time zone cannot be 'Mars'"),
        ((*ADD, *daily, "--to", "+15555550102"), "has not written to the bot"),
        ((*ADD, *daily, "--to", "+15555550101"), "orders for no client"),
        (("schedules", "add", "dentists in 10001", "--client", "acme", *daily), "outside your territory"),
        (("schedules", "add", "dentists in Springfield", *daily), "add --choice"),
        (("schedules", "add", "dentists in 80302", "--client", "acne", *daily), "Did you mean 'acme'"),
    ]:
        assert cause in (await leadline(*words, "--json", code=65))["problems"][0]
    assert "No schedules." in await leadline("schedules", "list")


async def test_a_schedule_for_a_person_and_what_would_hold_it_back(leadline, stage):
    await add_person(stage.database, ANN, "acme")
    await enqueue(stage.database, "second", ANN, "Welcome", Priority.REPLY)
    await stage.database.execute("INSERT INTO leadline.balances (client_tag, leads) VALUES ('acme', 0)")
    said = await leadline(*ADD, "--every", "hour", "--to", "+1 555 555 0101")
    assert said.startswith("Schedule 1 for acme to +15555550101: ")
    assert "prepaid leads are used up" in said
    assert "daily limit of 4" in said
    stored = await stage.database.fetchrow("SELECT origin, instance, chat FROM leadline.schedules")
    assert tuple(stored) == ("chat", "second", ANN)


async def test_changing_a_schedule(leadline):
    await leadline(*ADD, "--every", "monday")
    said = await leadline("schedules", "change", 1, "vets in 80302", "--every", "friday")
    assert "Schedule 1 for acme: vets in 80302" in said
    assert "every Friday at 08:00" in said
    assert "Each run pays for its own searches." in said


async def test_the_status_counts_the_schedules(leadline, stage):
    assert "Schedules" not in await leadline("status")
    for cron in ("17 3 2 7 *", "18 3 2 7 *", "19 3 2 7 *", "20 3 2 7 *"):
        await leadline(*ADD, "--cron", cron)
    await leadline("schedules", "pause", 1)
    await stage.database.execute("UPDATE leadline.schedules SET waiting_for = 'quota' WHERE id = 2")
    assert "Schedules: 2 active, 1 waiting, 1 paused; next run 02 Jul 03:19 UTC" in await leadline("status")

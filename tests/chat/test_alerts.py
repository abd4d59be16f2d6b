"""Alerts that any module raises, and alerts when the chat side changes hands."""

from datetime import timedelta
from types import SimpleNamespace

from nursery_tasks.chat.alerts import Alerts
from nursery_tasks.database.incidents import raise_alert, take_untold
from nursery_tasks.reports.overview import describe, read_overview
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.send_pump.failure_runs import FailureRuns
from nursery_tasks.whatsapp.gateway import Gateway
from tests.fakes.harness import ADMIN, eventually, settings_of

LATER = "UPDATE leadline.incidents SET told_at = told_at - $1::interval, raised_at = raised_at - $1"


async def test_a_daemon_that_cleared_anothers_alert_can_take_the_lease_again(database):
    link = SimpleNamespace(instance="default", state=None, working=True, down_since=None, gateway=Gateway())
    pumps = {"default": SimpleNamespace(link=link, failures=FailureRuns())}
    alerts = Alerts(database, SimpleNamespace(closed_because=None), pumps, settings_of())
    for _tenure in range(2):
        await database.execute("INSERT INTO leadline.alerts VALUES ('provider'), ('instance:default')")
        async with open_helpers() as helpers:
            helpers.start_soon(alerts.run)
            await eventually(lambda: database.fetchval("SELECT count(*) = 0 FROM leadline.alerts"))


async def test_a_flood_of_incidents_is_one_message_and_shows_in_status(chat):
    for number in range(30):
        await raise_alert(chat.database, f"order:{number}", f"Order {number} is parked.")
    async with chat.tree():
        assert (await chat.hear(f"{ADMIN}@c.us")).text.endswith("is parked.\nAnd 25 more: see the log.")
    overview = await read_overview(chat.database, settings_of())
    assert "Order 29 is parked." in "\n".join(describe(overview))
    assert "parked" not in "\n".join(describe(overview, with_reasons=False))


async def test_a_subject_is_told_hourly_and_three_messages_go_in_ten_minutes(database):
    async def told_after(*subjects):
        for subject in subjects:
            await raise_alert(database, subject, subject)
        return sorted(map(str, await take_untold(database)))

    assert [await told_after(subject) for subject in "aabcde"] == [["a"], [], ["b"], ["c"], [], []]
    await database.execute(LATER, timedelta(minutes=11))
    assert await told_after() == ["d", "e"]
    await database.execute(LATER, timedelta(minutes=50))
    assert await told_after("a") == ["a (3 times)"]

"""Alerts when the chat side changes hands."""

from types import SimpleNamespace

from nursery_tasks.chat.alerts import Alerts
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.whatsapp.gateway import Gateway
from tests.fakes.harness import eventually, settings_of


async def test_a_daemon_that_cleared_anothers_alert_can_take_the_lease_again(database):
    link = SimpleNamespace(instance="default", state=None, working=True, down_since=None, gateway=Gateway())
    pumps = {"default": SimpleNamespace(link=link, restriction=None)}
    alerts = Alerts(database, SimpleNamespace(closed_because=None), pumps, settings_of())
    for _tenure in range(2):
        await database.execute("INSERT INTO leadline.alerts VALUES ('provider'), ('instance:default')")
        async with open_helpers() as helpers:
            helpers.start_soon(alerts.run)
            await eventually(lambda: database.fetchval("SELECT count(*) = 0 FROM leadline.alerts"))

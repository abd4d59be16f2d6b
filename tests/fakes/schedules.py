"""Schedules, without the texts that ask for them."""

from nursery_tasks.clients import accounts
from nursery_tasks.orders.order import CHAT, Origin, kept_origin
from nursery_tasks.orders.request import Request
from nursery_tasks.places.area import Area
from nursery_tasks.schedules.recurrence import Recurrence
from nursery_tasks.schedules.registry import add_schedule
from tests.fakes.harness import settings_of

BOULDER = Area("80302", "US", "80302", 40.0176, -105.2797, 5)
# Yearly, so that no test meets a real due time.
YEARLY = Recurrence("17 3 2 7 *")


async def add(database, trade="dentists", client="acme", person=None, recurrence=YEARLY, **options):
    async def work(connection):
        if person:
            account, origin = await accounts.identify(connection, [person]), Origin(CHAT, "default", person)
        else:
            acting = accounts.client_account if client else accounts.shell_account
            account, origin = await acting(connection, client), kept_origin("schedule")
        request = Request((trade,), (BOULDER,))
        return await add_schedule(connection, account, request, origin, recurrence, settings_of(), **options)

    return (await database.transaction(work)).id


async def make_due(database, ago="0"):
    await database.execute(
        "UPDATE leadline.schedules SET next_run_at = now() - $1::text::interval, retry_at = NULL", ago
    )
    await database.execute("NOTIFY leadline, 'schedules'")

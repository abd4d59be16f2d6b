"""One order at a time through the lifecycle, without a queue."""

from nursery_tasks.chat.notifiers import SilentNotifier, notifiers
from nursery_tasks.clients.accounts import shell_account
from nursery_tasks.database.listener import Listener
from nursery_tasks.orders import lifecycle
from nursery_tasks.orders.order import SHELL
from nursery_tasks.orders.run import run_order
from nursery_tasks.orders.search.order_search import OrderSearch
from nursery_tasks.places.sources.gate import Gate
from nursery_tasks.places.sources.source import Found, Source, Traits
from tests.fakes.harness import settings_of


class Listed(Source):
    name, traits, page_size = "listed", Traits(""), 20

    def __init__(self, places):
        self.places = places

    async def search(self, search):
        return Found(self.places[search.offset :])


async def begin(database, request, source, after=None, reader=None, client=None, **given):
    settings = settings_of(**{"RETRY_DELAY_MS": 1} | given)

    async def place(connection):
        account = await shell_account(connection, client)
        id = await lifecycle.place_order(connection, account, request, SHELL, settings, after)
        return await lifecycle.begin_order(connection, id, [lifecycle.runner_for(settings)], notifiers())

    begun = await database.transaction(place)
    gate = Gate(source, database, Listener(database), settings)
    return OrderSearch(begun.order, begun.progress, database, gate, reader, settings)


async def finish(database, search):
    return await run_order(search, database, SilentNotifier())


async def deliver(database, search):
    receipt = await finish(database, search)
    await lifecycle.mark_delivered(database, [search.order.id])
    return receipt

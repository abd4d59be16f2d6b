"""How much of a request the search cache already holds. It writes nothing and makes no call."""

import trio
from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.pool import Database
from nursery_tasks.orders.order import SHELL, Verdict
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.search.cache import SearchCache
from nursery_tasks.orders.search.locating import locate_order, read_answer
from nursery_tasks.orders.search.memory import informed_plan
from nursery_tasks.places.sources.registry import open_source


@frozen
class Held:
    pages: int = 0  # calls that need not be made
    leads: int = 0  # businesses in them that pass the area and the filters, whoever has had them
    searches: int = 0  # that they finish
    searches_left: int = 1  # a guess, but 0 only when the order would make no call


async def held_in_cache(
    database: Database, request: Request, client_tag: str | None, settings: Settings
) -> Held:
    areas, bounds = await locate_order(database, request, client_tag, settings.country)
    source = open_source(settings, database)
    try:
        plan = await informed_plan(database, source, request.trades, areas, client_tag)
    finally:
        await source.aclose()
    cache = await trio.to_thread.run_sync(
        lambda: SearchCache(database, settings, request, areas, SHELL.language, paid=source.traits.paid)
    )
    pages, leads = 0, set[str]()
    async for cached in cache.unread():
        page, judged = await trio.to_thread.run_sync(read_answer, cached.step, cached.found, bounds, request)
        await trio.to_thread.run_sync(plan.record, page)
        leads.update(place.key for place, verdict in judged if verdict is Verdict.NEW)
        pages += 1
    return Held(pages, len(leads), plan.searches, await trio.to_thread.run_sync(plan.searches_left))

"""What an order would do, before anything is spent."""

from attrs import frozen

from config.settings import Settings
from nursery_tasks.clients.territories import read_territory
from nursery_tasks.database.pool import Database
from nursery_tasks.orders.refusals import OrderRefused, Refusal, territory_refusal, trade_refusal
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.search.order_search import locate_order
from nursery_tasks.places.sources.registry import source_traits


@frozen
class Preview:
    first_searches: int
    max_calls: int  # 0: the source is free


async def preview_order(
    database: Database, request: Request, client_tag: str | None, settings: Settings, max_calls: int | None
) -> Preview:
    """Raises ``OrderRefused``."""
    if refusal := trade_refusal(request, source_traits(settings).lists_every_trade):
        raise refusal
    if refusal := territory_refusal(request, await read_territory(database, client_tag)):
        raise refusal
    areas, _ = await locate_order(database, request, client_tag, settings.country)
    if not areas:
        raise OrderRefused(Refusal.NO_TERRITORY)
    paid = source_traits(settings).paid
    return Preview(len(request.trades) * len(areas), (max_calls or settings.order_max_calls) if paid else 0)

"""What an order would do, before anything is spent."""

import math
from decimal import Decimal

import trio
from attrs import frozen

from config.settings import Settings
from nursery_tasks.clients.credit import is_used_up
from nursery_tasks.clients.territories import read_territory
from nursery_tasks.database.pool import Database
from nursery_tasks.orders.estimate.businesses import Subject
from nursery_tasks.orders.estimate.calls import Shape
from nursery_tasks.orders.estimate.estimate import Range, estimate
from nursery_tasks.orders.estimate.history import read_carried_over, read_past
from nursery_tasks.orders.lifecycle import check_request
from nursery_tasks.orders.refusals import (
    OrderRefused,
    Refusal,
    clipped_places,
)
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.search.cache_preview import held_in_cache
from nursery_tasks.orders.search.covering import settled_balance
from nursery_tasks.orders.search.locating import locate_order
from nursery_tasks.places.cover.behaviour import USUAL_CAP
from nursery_tasks.places.sources.cost import Price, estimated_amount, price_of
from nursery_tasks.places.sources.registry import page_size, source_traits
from nursery_tasks.places.sources.remembered import read_behaviour


@frozen
class Preview:
    first_searches: int
    max_calls: int  # 0: the source is free
    calls: Range
    leads: Range
    price: Price | None  # of a call
    share: float = 1  # of the searching still to do, that the budget is likely to pay for
    clipped: tuple[str, ...] = ()  # the places that lie partly outside the territory


@frozen
class Figures:
    """The likely calls, cost and leads, each with its range."""

    calls_low: int
    calls: int
    calls_high: int
    cost_low: str | None
    cost: str | None
    cost_high: str | None
    currency: str | None
    leads_low: int
    leads: int
    leads_high: int
    share_within_budget: float


def figures_of(preview: Preview, currency: str | None) -> Figures:
    """*currency* is that of a free source's cost. None leaves out every cost."""
    price = None if currency is None else preview.price if preview.max_calls else Price(Decimal(0), currency)
    calls, leads = ((span.low, span.likely, span.high) for span in (preview.calls, preview.leads))
    low, likely, high = (estimated_amount(price, count) if price else None for count in calls)
    return Figures(
        *calls, low, likely, high, price.currency if price else None, *leads, round(preview.share, 3)
    )


async def preview_order(
    database: Database,
    request: Request,
    client_tag: str | None,
    settings: Settings,
    max_calls: int | None,
    after: int | None = None,
) -> Preview:
    """With *after*, of going on from that order. Raises ``OrderRefused``."""
    await check_request(database, client_tag, request, settings)
    if is_used_up(await database.transaction(settled_balance, client_tag)):
        raise OrderRefused(Refusal.NO_CREDIT)
    areas, _ = await locate_order(database, request, client_tag, settings.country)
    if not areas:
        raise OrderRefused(Refusal.NO_TERRITORY)
    traits, asked = source_traits(settings), page_size(settings)
    known = await read_behaviour(database, settings.places_source)
    shape = Shape(min(asked, known.page_size or asked), known.cap or USUAL_CAP, traits.names_last_page)
    held = await held_in_cache(database, request, client_tag, settings)
    if after is not None and (carried := await read_carried_over(database, after)).pages >= held.pages:
        held = carried
    past, usual_price = await read_past(database, request, areas, client_tag, traits.credit)
    budget = (max_calls or settings.order_max_calls) if traits.paid else 0
    likely = await trio.to_thread.run_sync(
        lambda: estimate(request, Subject.of(request.trades, areas), shape, budget or math.inf, held, past)
    )
    calls = likely.calls if traits.paid else Range(0, 0, 0)
    # What a provider reports may grow with the length of its answers.
    price = (settings.price_per_call is None and usual_price) or price_of(traits, settings)
    clipped = clipped_places(request, await read_territory(database, client_tag), settings.country)
    return Preview(
        len(request.trades) * len(areas), budget, calls, likely.leads, price, likely.share, clipped
    )

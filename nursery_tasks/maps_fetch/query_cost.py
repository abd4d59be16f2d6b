"""How many calls a bulk query takes, and what they cost."""

import math

from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.pool import Database
from nursery_tasks.places.cover.behaviour import USUAL_CAP, Behaviour
from nursery_tasks.places.sources.cost import Price, price_of
from nursery_tasks.places.sources.registry import open_source
from nursery_tasks.places.sources.remembered import read_behaviour
from nursery_tasks.places.sources.source import Source


@frozen
class QueryCost:
    """Of one query whose answer nobody knows yet. A free source takes no calls."""

    fewest_calls: int
    most_calls: int
    price: Price | None  # of a call


async def read_query_cost(database: Database, settings: Settings) -> QueryCost:
    source = open_source(settings, database)
    await source.aclose()
    cap = cap_of(source, await read_behaviour(database, source.name))
    return QueryCost(int(source.traits.paid), calls_for(source, cap), price_of(source.traits, settings))


def cap_of(source: Source, known: Behaviour) -> float:
    """The most that one bulk query brings."""
    if source.traits.exhaustive:
        return math.inf
    cap = known.cap or USUAL_CAP
    return cap if source.bulk_page_size else min(cap, known.page_size or cap, source.page_size)


def calls_for(source: Source, businesses: float) -> int:
    if not source.traits.paid:
        return 0
    if not source.bulk_page_size:
        return 1
    # Unless the provider names its last page, an empty one shows the end.
    return max(math.ceil(businesses / source.bulk_page_size), 1) + (not source.traits.names_last_page)

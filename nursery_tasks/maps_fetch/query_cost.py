"""How many calls a bulk query takes, and what they cost."""

import math

from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.pool import Database
from nursery_tasks.places.cover.behaviour import USUAL_CAP, Behaviour
from nursery_tasks.places.sources.cost import Price, price_of
from nursery_tasks.places.sources.registry import open_source
from nursery_tasks.places.sources.remembered import read_behaviour
from nursery_tasks.places.sources.source import Source, Traits


@frozen
class QueryCost:
    """Of one query whose answer nobody knows yet. A free source takes no calls."""

    traits: Traits
    page_size: int  # 0: a query is one call
    cap: float  # the most businesses that it brings
    price: Price | None  # of a call

    @property
    def fewest_calls(self) -> int:
        return int(self.traits.paid)

    @property
    def most_calls(self) -> int:
        return self.calls_for(self.cap)

    def calls_for(self, businesses: float) -> int:
        if not (self.traits.paid and self.page_size):
            return self.fewest_calls
        # Unless the provider names its last page, an empty one shows the end.
        return max(math.ceil(businesses / self.page_size), 1) + (not self.traits.names_last_page)


async def read_query_cost(database: Database, settings: Settings) -> QueryCost:
    source = open_source(settings, database)
    await source.aclose()
    cap = _cap(source, await read_behaviour(database, source.name))
    return QueryCost(source.traits, source.bulk_page_size, cap, price_of(source.traits, settings))


def _cap(source: Source, known: Behaviour) -> float:
    if source.traits.exhaustive:
        return math.inf
    cap = known.cap or USUAL_CAP
    return cap if source.bulk_page_size else min(cap, known.page_size or cap, source.page_size)

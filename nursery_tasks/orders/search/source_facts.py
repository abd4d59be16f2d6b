"""What a receipt says of the source: whose data it is, how old, and what it had nothing for."""

import trio
from attrs import evolve

from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.order import Order, Receipt, Verdict
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.search.cache import read_age
from nursery_tasks.places.outline import Extent
from nursery_tasks.places.region import region_of
from nursery_tasks.places.sources.registry import credit_of
from nursery_tasks.places.sources.source import Gap, Search, Source

SQL = load_statements(__file__)

_TOWNS_CHECKED = 40
_TOWNS_NAMED = 3
_SURE_TO_HAVE_SOME = 2000  # inhabitants
_AROUND_THE_CENTRE_KM = 3
_NO_RATINGS = Gap("ratings", "This source has no ratings or reviews. Leave out that filter.")


async def with_source_facts(
    receipt: Receipt, database: Database, source: Source, order: Order, first_search: Search | None
) -> Receipt:
    if not receipt.leads:
        receipt = evolve(receipt, gap=await _gap(receipt, source, order.request, first_search))
        if any(area.postcode for area in order.request.areas):
            nearby = await patiently(database.fetchval, SQL["nearby_postcode"], order.id)
            receipt = evolve(receipt, nearby_postcode=nearby)
    if source.traits.paid:
        age, reused = await patiently(read_age, database, order.id)
        receipt = evolve(receipt, data_age=age, reused=reused)
    credit = credit_of(row[0] for row in await patiently(database.fetch, SQL["sources"], order.id))
    lacking = () if receipt.gap else await _towns_lacking(source, order.request)
    return evolve(receipt, source=credit, lacking=lacking)


async def _gap(receipt: Receipt, source: Source, request: Request, first_search: Search | None) -> Gap | None:
    verdicts = receipt.verdicts
    if not source.traits.has_ratings and verdicts[Verdict.FILTERED] and request.filters.need_ratings:
        return _NO_RATINGS
    if verdicts[Verdict.SENT_BEFORE] or not first_search:
        return None
    gap = await patiently(source.explain, first_search)
    # The first search of a region is for one part of it.
    return None if gap and gap.kind == "area" and first_search.extent and verdicts.total() else gap


async def _towns_lacking(source: Source, request: Request) -> tuple[str, ...]:
    """The largest towns in which *source* has no business of any trade.

    Imported places may cover only a part of a region, and its list would still look whole.
    """
    lacking: list[str] = []
    for area in request.areas if source.traits.exhaustive else ():
        region = await trio.to_thread.run_sync(region_of, area)
        for town, people in region.towns[:_TOWNS_CHECKED] if region else ():
            assert region
            assert town.latitude is not None
            assert town.longitude is not None
            if people < _SURE_TO_HAVE_SOME or not region.ground.contains(town.latitude, town.longitude):
                continue
            centre = Extent.around([(town.longitude, town.latitude)]).widened(_AROUND_THE_CENTRE_KM)
            gap = await patiently(source.explain, Search(request.trades[0], extent=centre))
            if gap and gap.kind == "area":
                lacking.append(town.label)
            if len(lacking) == _TOWNS_NAMED:
                return tuple(lacking)
    return tuple(lacking)

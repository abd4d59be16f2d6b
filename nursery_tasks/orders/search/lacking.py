"""Imported places may cover only a part of a region, and its list would still look whole."""

import trio

from nursery_tasks.database.pool import patiently
from nursery_tasks.orders.request import Request
from nursery_tasks.places.outline import Extent
from nursery_tasks.places.region import region_of
from nursery_tasks.places.sources.source import Search, Source

_TOWNS_CHECKED = 40
_TOWNS_NAMED = 3
_SURE_TO_HAVE_SOME = 2000  # inhabitants
_AROUND_THE_CENTRE_KM = 3


async def towns_lacking(source: Source, request: Request) -> tuple[str, ...]:
    """The largest towns in which *source* has no business of any trade."""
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

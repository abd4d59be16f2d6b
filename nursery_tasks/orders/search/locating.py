"""A request's ground, given the territory of its client, and the judging of an answer against it."""

import trio

from nursery_tasks.clients.overlap import areas_to_search
from nursery_tasks.clients.territories import read_territory
from nursery_tasks.clients.territory_areas import areas_of
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.orders.order import Verdict
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.search import pages
from nursery_tasks.orders.search.cache import FORGOTTEN
from nursery_tasks.orders.search.steps import Page, Step
from nursery_tasks.orders.search.verdicts import Bounds, judge
from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Dot
from nursery_tasks.places.sources.source import Found


async def locate_order(
    database: Database, request: Request, client_tag: str | None, country: str
) -> tuple[tuple[Area, ...], Bounds]:
    """The areas to search, and what counts as inside them."""
    if client_tag is None or (territory := await patiently(read_territory, database, client_tag)) is None:
        return request.areas, Bounds(request.areas)

    def locate() -> tuple[tuple[Area, ...], Bounds]:
        own = areas_of(territory, country)
        if request.whole_territory:
            return own, Bounds(own, Bounds.of_territory(territory, own))
        areas = areas_to_search(request.areas, territory, country)
        return areas, Bounds(request.areas, Bounds.of_territory(territory, own))

    return await trio.to_thread.run_sync(locate)


def read_answer(step: Step, found: Found, bounds: Bounds, request: Request) -> tuple[Page, pages.Judged]:
    judged = [(place, judge(place, bounds, request.filters)) for place in found.places if place.name]
    dots = tuple(
        Dot.at(place.key, place.latitude, place.longitude, verdict is not Verdict.OUTSIDE)
        for place, verdict in judged
    )
    return Page(step, dots, found.last), [
        (place, verdict) for place, verdict in judged if place.source != FORGOTTEN
    ]

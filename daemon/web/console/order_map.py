"""An order's map: what was asked for, what was searched in full, and each business by its verdict."""

from typing import cast

from attrs import evolve, frozen
from starlette.responses import Response

from daemon.web.console.maps import Dot, Drawing, Layer, as_json, draw_areas, draw_territory
from daemon.web.console.orders import VERDICTS, OrderPath, find
from daemon.web.console.pages import NotFound, Page, View, Visit, url
from nursery_tasks.clients.territories import read_territory
from nursery_tasks.orders.order import Ending, Verdict
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.status import series_of
from nursery_tasks.reports.findings import list_seen, read_ground, read_points, verdicts_of
from nursery_tasks.reports.orders import ListedOrder

MOST_DOTS = 50_000  # of leads, and as many of the others


@frozen
class SeenPath:
    id: int
    position: int


async def draw_request(visit: Visit, request: Request, client: str | None) -> Drawing:
    territory, country = await read_territory(visit.database, client), visit.settings.country
    if territory and request.whole_territory:
        return await draw_territory(territory, country)
    areas = await draw_areas(request.areas, "Area ordered")
    return await draw_territory(territory, country, "territory") + areas if territory else areas


async def show_map(visit: Visit, path: OrderPath) -> Response:
    order, series = await find(visit, path.id), await series_of(visit.database, path.id)
    asked = await draw_request(visit, order.request, order.client)
    if order.expired:
        return as_json(asked)
    if series[-1] == order.id:
        ground = await _draw_ground(visit, order)
    else:
        ground = Drawing([], [f"The searches are on the map of order {series[-1]}, which went on from here."])
    dots = await _draw_dots(visit, order, series[: series.index(order.id)])
    # A postcode's circle is a guess, and its leads show better where it lies.
    is_guessed = order.request.areas and all(area.postcode for area in order.request.areas)
    if is_guessed and order.ending == Ending.COMPLETE and order.leads:
        asked = evolve(asked, layers=[evolve(layer, framed=False) for layer in asked.layers])
    return as_json(ground + asked + dots)


async def _draw_ground(visit: Visit, order: ListedOrder) -> Drawing:
    layers, trades = [], await read_ground(visit.database, order, visit.settings)
    for searched in trades:
        of_trade = f": {searched.trade}" if len(trades) > 1 else ""
        (whole,) = (await draw_areas(searched.whole, f"Searched{of_trade}", "searched")).layers
        layers.append(done := evolve(whole, polygons=[[view.extent.corners] for view in searched.views]))
        # A finished search has left out only ground where nothing more was to be had.
        if order.searches < order.planned:
            (left,) = (await draw_areas(searched.others, "Not searched in full", "unsearched")).layers
            layers.insert(0, evolve(left, without=evolve(done, circles=())))  # Postcodes' circles overlap.
    doubted = order.receipt and (order.receipt.unsure or order.receipt.crowded)
    return Drawing(
        layers, ["Businesses may be missing on searched ground too: see the receipt."] * bool(doubted)
    )


async def _draw_dots(visit: Visit, order: ListedOrder, earlier: list[int]) -> Drawing:
    database, counts = visit.database, await verdicts_of(visit.database, order)
    points = await read_points(database, [order.id], [Verdict.NEW], MOST_DOTS)
    points |= await read_points(database, [order.id], set(Verdict) - {Verdict.NEW}, MOST_DOTS)
    layers = [
        Layer(name, look, dots=dots, count=max(counts[verdict], len(dots)), framed=look == "lead")
        for verdict, (name, look) in reversed(VERDICTS.items())
        if (dots := cast(list[Dot], points.get(verdict)))
    ]
    if dots := cast(
        list[Dot], (await read_points(database, earlier, [Verdict.NEW], MOST_DOTS)).get(Verdict.NEW)
    ):
        layers.insert(-1, Layer("Leads of earlier parts", "had", dots=dots, count=len(dots)))
    undrawn = counts.total() - sum(map(len, points.values()))
    notes = [f"Only in the table, for want of a position or of room: {undrawn:,}."] * (undrawn > 0)
    return Drawing(layers, notes, url("/businesses"))


async def show_business(visit: Visit, path: SeenPath) -> View:
    found = await list_seen(visit.database, await find(visit, path.id), path.position - 1, 1, None, "")
    if not found or found[0].position != path.position:
        raise NotFound("such business")
    return View("order_business.html", one=found[0], names=VERDICTS)


ROUTES = [Page("/orders/{id}/map", show_map), Page("/businesses/{id}/{position}", show_business)]

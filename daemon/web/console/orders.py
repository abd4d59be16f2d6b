"""The history of orders, and one order: its progress, its receipt, its businesses and its file."""

import re
from collections import Counter
from datetime import date
from typing import Annotated

from attrs import evolve, frozen
from msgspec import Meta

from daemon.web.console.file_shapes import read_shape
from daemon.web.console.forms import BadFields
from daemon.web.console.maps import Look
from daemon.web.console.pages import ROWS, Action, Done, NotFound, Page, View, Visit, paged, url
from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.chat.order_lists import document_of
from nursery_tasks.chat.ordering_by_text import warnings_of
from nursery_tasks.chat.receipts import remarks
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.registry import read_tags
from nursery_tasks.database.controls import read_controls
from nursery_tasks.files.document import Document
from nursery_tasks.files.formats import Format, Layout
from nursery_tasks.files.layouts import IMPORTERS
from nursery_tasks.orders.kept import why_no_more
from nursery_tasks.orders.lifecycle import stop_order
from nursery_tasks.orders.order import Verdict
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.status import read_order, series_of
from nursery_tasks.places.sources.cost import cost_text
from nursery_tasks.places.sources.gate_turns import read_gate
from nursery_tasks.reports.findings import list_seen, verdicts_of
from nursery_tasks.reports.orders import ListedOrder, OriginKind, Selection, State, list_orders, search_orders
from nursery_tasks.reports.period import Period

SAY = Texts("en")
_SHAPES = [("", "As it was ordered"), *((format, format.upper()) for format in Format)]
_SHAPES += [(layout, f"CSV for {importer.title}") for layout, importer in IMPORTERS.items()]

# The words and the dot for each.
VERDICTS: dict[Verdict, tuple[str, Look]] = {
    Verdict.NEW: ("Leads", "lead"),
    Verdict.SPARE: ("Kept for more", "spare"),
    Verdict.UNREAD: ("Site not read yet", "spare"),
    Verdict.SENT_BEFORE: ("Sent before", "had"),
    Verdict.SUPPRESSED: ("On a suppression list", "had"),
    Verdict.REPEAT: ("Same website", "had"),
    Verdict.JOINED: ("Listed twice", "had"),
    Verdict.FILTERED: ("Filtered out", "filtered"),
    Verdict.OTHER_TRADE: ("Other trade", "filtered"),
    Verdict.NO_EMAIL: ("No e-mail", "filtered"),
    Verdict.CLOSED: ("Closed", "unusable"),
    Verdict.OTHER_TOWN: ("In another town", "outside"),
    Verdict.OUTSIDE: ("Outside the area", "outside"),
}

Words = Annotated[str, Meta(max_length=100)]


@frozen
class OrderPath:
    id: int


@frozen
class History:
    q: Words = ""
    client: str | None = None
    state: State | None = None
    origin: OriginKind | None = None
    first: date | None = None
    last: date | None = None
    after: int | None = None


@frozen
class Businesses:
    q: Words = ""
    verdict: Verdict | None = None
    after: int = 0


@frozen
class Shape:
    shape: str | None = None


def wanted(request: Request, full: bool = False) -> str:
    """In a chat's words, but the territory is not the reader's own."""
    words = SAY.request(request, full=full).replace(SAY("in_territory"), "in the whole territory")
    return words[:1].upper() + words[1:]


async def find(visit: Visit, order_id: int) -> ListedOrder:
    if not (found := await list_orders(visit.database, Selection(id=order_id), 1)):
        raise NotFound(f"order {order_id}")
    return found[0]


async def client_options(visit: Visit, chosen: str | None) -> list[tuple[str, str]]:
    tags = {*await read_tags(visit.database), *filter(None, [chosen])}
    return [(tag, tag) for tag in sorted(tags, key=str.casefold)]


async def show_history(visit: Visit, query: History) -> View:
    for name, day in (("first", query.first), ("last", query.last)):
        if day and not 2000 <= day.year <= 2999:
            raise BadFields(**{name: "Enter a date with a year of four digits."})
    if query.first and query.last and query.last < query.first:
        raise BadFields(last="This is before the first day.")
    since, before = Period(query.first, query.last, visit.settings.time_zone).bounds
    number = re.fullmatch(r"# ?([0-9]{1,18})", query.q)
    selection = Selection(
        id=int(number[1]) if number else None,
        words=None if number else query.q or None,
        client=query.client,
        states=query.state.stored if query.state else None,
        origin=query.origin,
        since=since,
        before=before,
        below_id=query.after,
    )
    found = await visit.database.transaction(search_orders, selection, ROWS + 1)
    orders, next = paged({order.id: order for order in found})
    return View(
        "orders.html",
        orders=orders,
        next=next,
        query=query,
        filtered=query != History(),
        clients=await client_options(visit, query.client),
        wanted=wanted,
        cost_text=cost_text,
    )


async def _progress(visit: Visit, order: ListedOrder) -> dict[str, object]:
    database, settings, is_open = visit.database, visit.settings, order.finished_at is None
    return {
        "order": order,
        "verdicts": await verdicts_of(database, order),
        "cost": cost_text(order.cost),
        "place_in_line": is_open and (await read_order(database, order.id)).place_in_line,
        "paused": is_open and (await read_controls(database, settings)).paused,
        "provider": is_open and (await read_gate(database, settings)).closed_because,
    }


async def show_progress(visit: Visit, path: OrderPath) -> View:
    return View("order_progress.html", **await _progress(visit, await find(visit, path.id)))


async def show_order(visit: Visit, path: OrderPath, query: Businesses) -> View:
    database, order = visit.database, await find(visit, path.id)
    found = await list_seen(database, order, query.after, ROWS + 1, query.verdict, query.q)
    seen, next = paged({one.position: one for one in found})
    request, receipt = order.request, order.receipt
    return View(
        "order.html",
        **await _progress(visit, order),
        query=query,
        seen=seen,
        next=next,
        series=await series_of(database, order.id),
        no_more=await why_no_more(database, order.id),
        warnings=warnings_of(request),
        # The page has the verdicts as a table.
        remarks=receipt and remarks(evolve(receipt, verdicts=Counter()), SAY, None),
        shapes=_SHAPES,
        names=VERDICTS,
        say=SAY,
        wanted=wanted,
        title=wanted(Request(request.trades, request.areas, whole_territory=request.whole_territory)),
    )


async def download(visit: Visit, path: OrderPath, query: Shape) -> Document:
    order, shape = await find(visit, path.id), read_shape("shape", query.shape) if query.shape else None
    format, layout = (shape, Layout.PLAIN) if isinstance(shape, Format) else (None, shape)
    return await document_of(visit.database, order, format, layout, for_operator=True)


async def stop(visit: Visit, path: OrderPath) -> Done:
    await find(visit, path.id)
    if not await visit.database.transaction(stop_order, path.id, notifiers()):
        return Done(f"Order {path.id} had ended already.", url("/orders", path.id))
    ended = (await find(visit, path.id)).finished_at
    outcome = "is cancelled" if ended else "is stopping, and keeps the leads that it has found"
    return Done(f"Order {path.id} {outcome}.", url("/orders", path.id))


ROUTES = [
    Page("/orders", show_history),
    Page("/orders/{id}", show_order),
    Page("/orders/{id}/progress", show_progress),
    Page("/orders/{id}/file", download, seconds=120),
    Action("/orders/{id}/stop", stop),
]

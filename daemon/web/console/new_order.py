"""Reading an order, showing its area and its cost, and only then placing it. Also going on from one."""

import hashlib
from typing import Annotated

from attrs import asdict, field, frozen
from msgspec import Meta

from daemon.web.console.forms import BadFields, about
from daemon.web.console.maps import Dot, Drawing, Layer
from daemon.web.console.order_map import draw_request
from daemon.web.console.orders import OrderPath, client_options, find, wanted
from daemon.web.console.pages import Action, Done, Page, View, Visit, url
from nursery_tasks.chat.ordering_by_text import FIELDS, Asked, Unclear, read_request, warnings_of
from nursery_tasks.chat.parsing.wording import MAX_TEXT
from nursery_tasks.chat.texts import in_full
from nursery_tasks.clients.credit import read_balance
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.orders.kept import place_kept_order, place_more, why_no_more
from nursery_tasks.orders.lifecycle import MAX_CALLS
from nursery_tasks.orders.order import Origin, kept_origin
from nursery_tasks.orders.preview import figures_of, preview_order
from nursery_tasks.orders.refusals import OrderRefused, refusal_sentence, refusals_in_words
from nursery_tasks.orders.request import Request
from nursery_tasks.runtime.bad_input import BadInput

_NAMES = FIELDS | {
    "point": "a Maps link",
    "client": "pick a client",
    "choice": "Choice",
    "layout": "The client's layout",
    "schedule": "a schedule on the client's page",
}


@frozen
class Budget:
    max_calls: Annotated[int, Meta(ge=1, le=MAX_CALLS)] | None = None


@frozen
class Typed(Budget):
    text: Annotated[str, Meta(max_length=MAX_TEXT)] = ""
    client: str | None = None
    include_sent: bool = False
    fresh: bool = False
    choice: list[int] = field(factory=list)
    check: bool = False  # The form was sent, though perhaps empty.
    shown: str = ""  # the digest of the reading that was confirmed


async def show_new_order(visit: Visit, query: Typed) -> View:
    typed = {name: value for name, value in asdict(query).items() if value and name not in ("check", "shown")}
    clients = await client_options(visit, query.client)
    page = View("order_new.html", query=query, typed=typed, clients=clients, request=None, choices=[])
    if not query.text:
        if query.check:
            raise BadFields(text="Name a trade and a place, as in: dentists in 80302")
        return page
    try:
        request, client = await _read(visit, query)
    except Unclear as unclear:
        if not unclear.choices or unclear.draft.notes:
            raise BadFields(text=str(unclear)) from None
        choices, placed = (
            list(map(in_full, unclear.choices)),
            (one for one in unclear.choices if one.latitude),
        )
        dots = [Dot(one.latitude or 0, one.longitude or 0, one.label) for one in placed]
        page.values |= {"choices": choices, "drawing": Drawing([Layer("Choices", "lead", dots=dots)])}
    else:
        page.values |= await _estimate(visit, request, client, query.max_calls)
        page.values |= {"drawing": await draw_request(visit, request, client), "shown": _digest(request)}
    return page


async def place_order(visit: Visit, form: Typed) -> Done:
    request, client = await _read(visit, form)
    if _digest(request) != form.shown:
        raise BadInput("The order now reads differently, so it was not placed. Check it again.")
    with refusals_in_words(client, visit.settings):
        order_id = await visit.once(
            int,
            lambda connection: place_kept_order(
                connection,
                client,
                request,
                _origin(visit),
                visit.settings,
                by_operator=True,
                max_calls=form.max_calls,
            ),
        )
    return Done(f"Order {order_id} is placed.", url("/orders", order_id))


async def show_more(visit: Visit, path: OrderPath, query: Budget) -> View:
    order = await find(visit, path.id)
    if problem := await why_no_more(visit.database, order.id):
        return View("order_more.html", order=order, problem=problem)
    estimate = await _estimate(visit, order.request, order.client, query.max_calls, order.id)
    return View("order_more.html", order=order, problem=None, query=query, **estimate)


async def order_more(visit: Visit, path: OrderPath, form: Budget) -> Done:
    order = await find(visit, path.id)
    with refusals_in_words(order.client, visit.settings):
        order_id = await visit.once(
            int,
            lambda connection: place_more(
                connection, order.id, _origin(visit), visit.settings, form.max_calls
            ),
        )
    return Done(f"Order {order_id} goes on from order {order.id}.", url("/orders", order_id))


async def _read(visit: Visit, typed: Typed) -> tuple[Request, str | None]:
    with about("client"):
        client = typed.client and await known_tag(visit.database, typed.client)
    asked = Asked(
        typed.text,
        choices=tuple(typed.choice),
        include_sent=typed.include_sent,
        fresh=typed.fresh,
        confirmed=True,
    )
    return await read_request(visit.database, asked, client, visit.settings, _NAMES), client


async def _estimate(
    visit: Visit, request: Request, client: str | None, max_calls: int | None, after: int | None = None
) -> dict[str, object]:
    """For ``order_estimate.html``."""
    values: dict[str, object] = {"request": request, "client": client, "wanted": wanted, "refused": None}
    try:
        preview = await preview_order(visit.database, request, client, visit.settings, max_calls, after)
    except OrderRefused as refusal:
        return values | {"refused": refusal_sentence(refusal, client, visit.settings)}
    return values | {
        "figures": figures_of(preview, visit.settings.currency),
        "budget": preview.max_calls,
        "warnings": warnings_of(request, preview.clipped),
        "balance": await read_balance(visit.database, client),
    }


def _digest(request: Request) -> str:
    return hashlib.sha256(repr(request).encode()).hexdigest()[:16]


def _origin(visit: Visit) -> Origin:
    return kept_origin("console", f"session {visit.session_id}")


ROUTES = [
    Page("/orders/new", show_new_order),
    Action("/orders", place_order),
    Page("/orders/{id}/more", show_more),
    Action("/orders/{id}/continue", order_more),
]

"""Why an order may not be placed. A chat has its own words for the codes."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from config.settings import Settings
from nursery_tasks.clients.overlap import Overlap, overlap
from nursery_tasks.clients.profiles import archived_text
from nursery_tasks.files.formats import Layout
from nursery_tasks.orders.request import Request
from nursery_tasks.places.every_trade import means_every_trade
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.sources.source import Traits
from nursery_tasks.runtime.bad_input import BadInput


class Refusal(StrEnum):
    ARCHIVED = "archived"
    NO_TERRITORY = "no_territory"
    OUTSIDE_TERRITORY = "outside_territory"
    EVERY_TRADE = "every_trade"
    NO_RATINGS = "no_ratings"
    NO_CLAIMS = "no_claims"
    FILTERS_CLASH = "filters_clash"
    LAYOUT_NEEDS_EMAILS = "layout_needs_emails"
    QUOTA_USED = "quota_used"
    NO_CREDIT = "no_credit"
    QUEUE_FULL = "queue_full"
    NOT_THE_LAST = "not_the_last"  # another order has gone on from the same one


class OrderRefused(Exception):
    def __init__(
        self, code: Refusal, *, places: tuple[str, ...] = (), limit: int = 0, zone: str = ""
    ) -> None:
        super().__init__(code)
        self.code = code
        self.places = places
        self.limit = limit
        self.zone = zone


_TO_A_CLIENT = {
    Refusal.ARCHIVED: "This account is closed for new orders. Please ask your agency to open it again.",
    Refusal.NO_TERRITORY: "This account has no postcodes yet. Please ask your agency to add them.",
    Refusal.OUTSIDE_TERRITORY: "{places} {are} outside your territory. Please choose a place inside it.",
    Refusal.EVERY_TRADE: "I cannot list every business in an area: my directory searches by trade. "
    "Name one or more, such as dentists or restaurants.",
    Refusal.NO_RATINGS: "The directory has no ratings or reviews. Leave out that filter.",
    Refusal.NO_CLAIMS: "The directory does not mark unclaimed listings. Leave out that filter.",
    Refusal.FILTERS_CLASH: "No business can meet both bounds on its rating or its reviews. Change one.",
    Refusal.LAYOUT_NEEDS_EMAILS: "Instantly needs e-mails, which are not looked up. Use the plain layout.",
    Refusal.QUOTA_USED: "The daily limit of orders, {limit}, is used up until midnight ({zone}).",
    Refusal.NO_CREDIT: "The prepaid leads are used up. Please ask your agency for a top-up.",
    Refusal.QUEUE_FULL: "The queue of orders is full. Try again in a few minutes.",
    Refusal.NOT_THE_LAST: "Another order has gone on from the same one.",
}
_TO_THE_OPERATOR = _TO_A_CLIENT | {
    Refusal.ARCHIVED: "{archived}",
    Refusal.NO_TERRITORY: "The client {client!r} has no postcodes that can be searched for.",
    Refusal.EVERY_TRADE: _TO_A_CLIENT[Refusal.EVERY_TRADE] + " PLACES_SOURCE=overture can list them all.",
    Refusal.NO_RATINGS: "PLACES_SOURCE={source} has no ratings or reviews. Leave out that filter.",
    Refusal.NO_CLAIMS: "PLACES_SOURCE={source} does not mark unclaimed listings. Leave out that filter.",
    Refusal.LAYOUT_NEEDS_EMAILS: "Instantly needs e-mails. Set FIND_EMAILS=true, or use the plain layout.",
    Refusal.NO_CREDIT: "The client's prepaid leads are used up. Add more, as in: {top_up}",
}


def refusal_sentence(
    refusal: OrderRefused, client_tag: str | None, settings: Settings, *, to_operator: bool = True
) -> str:
    """In English, outside a chat. Only the operator is told of settings and commands."""
    return (_TO_THE_OPERATOR if to_operator else _TO_A_CLIENT)[refusal.code].format(
        places=" and ".join(filter(None, [", ".join(refusal.places[:-1]), *refusal.places[-1:]])),
        are="are" if len(refusal.places) > 1 else "is",
        limit=refusal.limit,
        zone=refusal.zone,
        client=client_tag,
        source=settings.places_source,
        archived=archived_text(client_tag or ""),
        top_up=shlex.join(["leadline", "clients", "credit", client_tag or "", "500"]),
    )


@contextmanager
def refusals_in_words(client_tag: str | None, settings: Settings) -> Iterator[None]:
    """Turns an ``OrderRefused`` from the block into a ``BadInput`` for the operator."""
    try:
        yield
    except OrderRefused as refusal:
        raise BadInput(refusal_sentence(refusal, client_tag, settings)) from None


def source_refusal(request: Request, traits: Traits, has_emails: bool) -> OrderRefused | None:
    """What no search of this source can answer."""
    filters = request.filters
    refused = {
        Refusal.NO_RATINGS: filters.need_ratings and not traits.has_ratings,
        Refusal.NO_CLAIMS: filters.unclaimed and not traits.knows_claimed,
        Refusal.FILTERS_CLASH: filters.clashes,
        Refusal.LAYOUT_NEEDS_EMAILS: request.layout is Layout.INSTANTLY and not has_emails,
    }
    first = next((OrderRefused(code) for code, applies in refused.items() if applies), None)
    return trade_refusal(request, traits.lists_every_trade) or first


def trade_refusal(request: Request, lists_every_trade: bool) -> OrderRefused | None:
    """A search engine answers "businesses" with a few of its own choice, which would pass for all of them."""
    if not lists_every_trade and any(map(means_every_trade, request.trades)):
        return OrderRefused(Refusal.EVERY_TRADE)
    return None


def territory_refusal(request: Request, territory: Territory | None, country: str) -> OrderRefused | None:
    """*country* is the default one."""
    if territory is None:
        return None
    if not territory:
        return OrderRefused(Refusal.NO_TERRITORY)
    outside = _labels(request, territory, country, Overlap.NONE)
    return OrderRefused(Refusal.OUTSIDE_TERRITORY, places=outside) if outside else None


def clipped_places(request: Request, territory: Territory | None, country: str) -> tuple[str, ...]:
    """Those that may lie partly outside the territory."""
    return _labels(request, territory, country, Overlap.PART) if territory else ()


def _labels(request: Request, territory: Territory, country: str, share: Overlap) -> tuple[str, ...]:
    return tuple(
        area.label or f"{area.latitude:.4f},{area.longitude:.4f}"
        for area in request.areas
        if overlap(area, territory, country) is share
    )

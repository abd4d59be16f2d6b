"""Why an order may not be placed. Each origin has its own words for the codes."""

from enum import StrEnum

from nursery_tasks.clients.overlap import Overlap, overlap
from nursery_tasks.files.formats import Layout
from nursery_tasks.orders.request import Request
from nursery_tasks.places.every_trade import means_every_trade
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.sources.source import Traits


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

"""Gathers the listings of each business, and makes one lead of them. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

from attrs import evolve, frozen

from nursery_tasks.ledger.premises import known_apart, line_key, same_business
from nursery_tasks.orders.order import Verdict
from nursery_tasks.orders.request import Filters
from nursery_tasks.orders.search.verdicts import wrong_trade
from nursery_tasks.places.domains import is_own_website
from nursery_tasks.places.place import Place

# Fields that are true only together come from one listing: the best that has the first of them.
_TOGETHER = (
    ("address", "listed_address", "city", "postcode"),
    ("latitude", "longitude"),
    ("country",),
    ("time_zone",),
    ("hours",),
    ("brand",),
)


@frozen
class Sighted:
    """A listing that an order has seen."""

    listing: Place
    verdict: Verdict
    stored: Place | None = None  # what its row holds, if it has one: a lead's fields, and what its site gave
    joined_to: str | None = None

    @property
    def line_key(self) -> str | None:
        """A closed business often shares its phone with the one that took over."""
        if self.verdict in (Verdict.OUTSIDE, Verdict.OTHER_TOWN, Verdict.CLOSED):
            return None
        return line_key(self.listing.phone)


def gather(stored: Iterable[Sighted], arrived: Iterable[Sighted]) -> list[list[Sighted]]:
    """Each business that has a listing among *arrived*, with all its listings."""
    known: dict[str, list[Sighted]] = defaultdict(list)
    for one in stored:
        known[one.joined_to or one.listing.key].append(one)
    by_line: dict[str | None, list[list[Sighted]]] = defaultdict(list)
    for group in known.values():
        by_line[group[0].line_key].append(group)
    touched = []
    for one in arrived:
        group = [one]
        if line := one.line_key:
            for other in by_line[line]:
                if _belong_together(group, other):
                    group += other
                    other.clear()
            by_line[line].append(group)
        touched.append(group)
    return [group for group in touched if group]


def _belong_together(some: list[Sighted], others: list[Sighted]) -> bool:
    pairs = [(one.listing, other.listing) for one, other in product(some, others)]
    return any(same_business(*pair) for pair in pairs) and not any(known_apart(*pair) for pair in pairs)


def lead_of(group: Sequence[Sighted], filters: Filters, earlier: Iterable[Place] = ()) -> Place:
    """The best listing, filled from the others, and from those seen *earlier*, before a MORE."""

    def rank(place: Place) -> tuple[bool, bool, int, bool, str]:
        reviews = place.review_count or 0
        return bool(wrong_trade(place, filters)), not _has_site(place), -reviews, not place.address, place.key

    listings = sorted((one.listing for one in group), key=rank)
    listings += sorted((one for one in earlier if any(same_business(one, own) for own in listings)), key=rank)
    lead = _filled(listings) if len(listings) > 1 else listings[0]
    for read in (one.stored for one in group):
        if read and read.email_note and read.website == lead.website:
            found = {"email_page": read.email_page, "email_note": read.email_note}
            return evolve(lead, **found, **_contacts([read, lead]))  # type: ignore[arg-type]
    return lead


def _filled(listings: list[Place]) -> Place:
    site = max(listings, key=lambda place: (_has_site(place), bool(place.website)))
    rated = max(listings, key=lambda place: (place.review_count or 0, place.rating is not None))
    lead = evolve(
        listings[0],
        website=site.website,
        bad_website=site.bad_website,
        rating=rated.rating,
        review_count=rated.review_count,
        claimed=max((place.claimed for place in listings if place.claimed is not None), default=None),
        types=tuple(dict.fromkeys(kind for place in listings for kind in place.types)),
        **_contacts(listings),  # type: ignore[arg-type]
    )
    for names in _TOGETHER:
        if giver := next((place for place in listings if getattr(place, names[0])), None):
            filled = evolve(lead, **{name: getattr(giver, name) for name in names})
            if filled.key == lead.key:  # The key of a listing without an id is made of its address.
                lead = filled
    return lead


def _contacts(places: list[Place]) -> dict[str, tuple[str, ...]]:
    return {
        name: tuple(dict.fromkeys(value for place in places for value in getattr(place, name)))
        for name in ("emails", "socials")
    }


def _has_site(place: Place) -> bool:
    return bool(place.website and is_own_website(place.website))

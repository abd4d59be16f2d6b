"""What becomes of each business that an order sees. Pure."""

import hashlib
from collections.abc import Sequence
from enum import StrEnum

from nursery_tasks.orders.request import Filters
from nursery_tasks.places.area import Area
from nursery_tasks.places.geometry import distance_km
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.websites import is_social
from nursery_tasks.text import fold

# A postcode has a centre but no outline. A business that shows no address is in it only this close by.
_NO_ADDRESS_KM = 2.0


class Verdict(StrEnum):
    NEW = "new"
    OUTSIDE = "outside"
    SENT_BEFORE = "sent_before"
    REPEAT = "repeat"  # another listing in this order has the same website
    SUPPRESSED = "suppressed"  # on the account's or the client's own list
    CLOSED = "closed"
    OTHER_TRADE = "other_trade"
    FILTERED = "filtered"
    SPARE = "spare"  # a lead beyond the wanted count, kept for MORE


class Bounds:
    """The order's areas together, cut to the client's territory where there is one."""

    def __init__(self, areas: Sequence[Area], territory: Territory | None) -> None:
        self._areas = [(area, Territory([area.postcode])) for area in areas]
        self._territory = territory

    def contain(self, place: Place) -> bool:
        if self._territory is not None and not self._territory.admits(place.postcode or "", place.country):
            return False
        return any(_inside(area, postcodes, place) for area, postcodes in self._areas)


def _inside(area: Area, postcodes: Territory, place: Place) -> bool:
    abroad = bool(area.country and place.country and area.country != place.country)
    distance = _distance_km(area, place)
    if area.postcode and place.postcode:
        return not abroad and postcodes.admits(place.postcode, place.country or area.country)
    if area.postcode:
        return (
            not place.address
            and distance is not None
            and distance <= min(area.radius_km or 0, _NO_ADDRESS_KM)
        )
    if area.radius_km is None:
        return not abroad
    if distance is not None:
        return distance <= area.radius_km
    town = fold(place.city or "").partition(",")[0]
    return not abroad and bool(town) and fold(area.label).startswith(town)


def _distance_km(area: Area, place: Place) -> float | None:
    if area.latitude is None or area.longitude is None or place.latitude is None or place.longitude is None:
        return None
    return distance_km(area.latitude, area.longitude, place.latitude, place.longitude)


def judge(place: Place, bounds: Bounds, filters: Filters) -> Verdict:
    """The verdict on the business alone; whether it is a repeat is decided afterwards."""
    if not bounds.contain(place):
        return Verdict.OUTSIDE
    if place.closed:
        return Verdict.CLOSED
    has_website = bool(place.website and not is_social(place.website))
    if (
        (filters.website is not None and filters.website != has_website)
        or (filters.min_rating and (place.rating or 0) < filters.min_rating)
        or (filters.min_reviews and (place.review_count or 0) < filters.min_reviews)
    ):
        return Verdict.FILTERED
    return Verdict.NEW


def place_key(place: Place) -> str:
    """The source's id, or else a digest of what makes the listing itself."""
    if place.place_id and len(place.place_id) <= 200:
        return f"id:{place.place_id}"
    listing = fold(f"{place.place_id}|{place.name}|{place.address or place.phone or ''}")
    return f"listing:{hashlib.sha256(listing.encode()).hexdigest()[:32]}"

"""Which of the places that a query found become its client's leads."""

from collections import Counter

from nursery_tasks.clients.territories import BoundedTerritory
from nursery_tasks.maps_fetch.query import Completed, Query
from nursery_tasks.places.domains import is_bare_shared_host
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.places.sources.source import Found


def sift(query: Query, found: Found, territory: BoundedTerritory) -> Completed:
    """Every record is either a lead or counted under the first reason to drop it."""
    country = country_code(query.region)
    leads, dropped = [], Counter({"bad_record": found.unreadable})
    for place in found.places:
        if reason := _reason_to_drop(place, territory, country):
            dropped[reason] += 1
        else:
            leads.append(_row(query, place))
    return Completed(len(found.places) + found.unreadable, leads, dict(+dropped))


def _reason_to_drop(place: Place, territory: BoundedTerritory, country: str | None) -> str | None:
    if not territory.holds(place, country):
        return "outside_territory" if place.postcode or territory.boundaries else "no_postcode"
    if country and place.country != country:
        return "outside_territory"
    if place.closed:
        return "closed"
    if not place.website or is_bare_shared_host(place.website):
        return "bad_website" if place.bad_website else "no_website"
    return None


def _row(query: Query, place: Place) -> dict[str, object]:
    return {
        "client_query_id": query.id,
        "client_tag": query.client_tag,
        "name": place.name or None,
        "website": place.website,
        "types": place.types or None,
        "zip_code": place.postcode,
        "phone_number": place.phone,
        "full_address": place.listed_address,
        "city": place.city,
        "place_link": place.link,
        "timezone": place.time_zone,
        "review_count": place.review_count,
        "rating": place.rating,
        "leadline_source": place.source,
        "leadline_place_id": place.place_id,
        "leadline_cid": place.cid,
        "leadline_latitude": place.latitude,
        "leadline_longitude": place.longitude,
    }

"""Whether a business is in the region that an order names. It asks the gazetteer about each business.

A client's territory is judged by `territory_boundary`, from stored facts alone.
"""

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import (
    countries_at,
    countries_with_state,
    nearest_town,
    postcodes_between,
    state_of_zip,
    towns_called,
    within,
)
from nursery_tasks.places.gazetteer.entries import STATE_AFTER_TOWN, state_of
from nursery_tasks.places.place import Place
from nursery_tasks.places.region import Region


def in_region(place: Place, area: Area, region: Region) -> bool:
    """The outline decides. Near its edge, or where there is none, the address does."""
    latitude, longitude = place.latitude, place.longitude
    if latitude is None or longitude is None:
        return not area.outline and bool(_by_address(place, area))
    inside = region.ground.contains(latitude, longitude)
    if area.outline:
        return inside
    near_edge = region.ground.km_to_edge(latitude, longitude, region.margin_km) <= region.margin_km
    if not near_edge and (region.has_outline or not inside):
        return inside
    if (by_address := _by_address(place, area)) is not None:
        return by_address
    if region.has_outline:
        return inside
    if area.kind == "country":
        return area.country in countries_at(latitude, longitude, place.address or "")
    town = nearest_town(latitude, longitude)
    return within(town, area) if town else inside


def _by_address(place: Place, area: Area) -> bool | None:
    """None when it does not say."""
    if place.country and (place.country != area.country or area.kind == "country"):
        return place.country == area.country
    state = state_of(area.key or "")
    if (
        state
        and (code := _state_code(place, state.country))
        and (code != state.code or state.key == area.key)
    ):
        return code == state.code
    if place.latitude is not None and place.longitude is not None:
        towns = towns_called(place.city, place.latitude, place.longitude)
        if len(sides := {within(town.area(), area) for town in towns}) == 1:
            return sides.pop()
    if not place.postcode or not area.country:
        return None
    code = place.postcode[:5] if area.country == "US" else place.postcode.partition(" ")[0]
    sides = {
        within(postcode, area)
        for postcode in postcodes_between(code, code, area.country)
        if postcode.postcode == code
    }
    return sides.pop() if len(sides) == 1 else None


def _state_code(place: Place, country: str) -> str | None:
    """From "Banning, CA", or else from a ZIP."""
    code = (place.city or "").partition(",")[2].strip()
    if country in STATE_AFTER_TOWN and code.isupper() and country in countries_with_state(code):
        return code
    return state_of_zip(place.postcode[:5]) if country == "US" and place.postcode else None

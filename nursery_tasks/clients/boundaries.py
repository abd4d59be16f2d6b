"""Taking from the gazetteer what is needed to sift by a town or a region without it."""

from functools import lru_cache

from attrs import evolve

from nursery_tasks.places.area import EDGE_KM, TOWN_REACH, Area
from nursery_tasks.places.gazetteer import (
    Whereabouts,
    postcodes_in,
    postcodes_near,
    rings_of,
    town_name,
    towns_in,
    towns_near,
    whereabouts,
    within,
)
from nursery_tasks.places.gazetteer.entries import state_of
from nursery_tasks.places.names import name_key
from nursery_tasks.places.territory_boundary import Boundary, Names

_STATES_IN_ADDRESSES = ("US", "CA", "BR")
_RURAL_KM = 25  # how far a business may be from its town or its postcode's centre


@lru_cache(maxsize=64)
def boundary_of(area: Area) -> Boundary:
    if area.kind == "country":
        return Boundary(area)
    state = state_of(area.key or "") if area.country in _STATES_IN_ADDRESSES else None
    boundary = _of_region(area) if area.is_region else _of_town(area)
    return evolve(boundary, state_code=state.code if state else None)


def _of_town(town: Area) -> Boundary:
    reach_km = TOWN_REACH * (town.radius_km or 0) + EDGE_KM
    inside, outside = {name_key(town_name(town))}, set()
    for other in towns_near(town, reach_km + _RURAL_KM):
        where = whereabouts(town, town_name(other), other.latitude, other.longitude)
        if where in (Whereabouts.IN_TOWN, Whereabouts.IN_PART):
            inside.add(name_key(town_name(other)))
        # A neighbourhood's addresses name the city, so only its circle tells.
        elif where is Whereabouts.OTHER_TOWN and town.kind == "town":
            outside.add(name_key(town_name(other)))
    return Boundary(town, reach_km, [], Names(towns=sorted(inside)), Names(towns=sorted(outside - inside)))


def _of_region(region: Area) -> Boundary:
    polygons, towns = rings_of(region) or [], [town for town, _ in towns_in(region)]
    reach_km = _RURAL_KM + max(
        (region.km_to(town.latitude, town.longitude) or 0 for town in towns), default=0
    )
    # Postcodes keep to states, but cross the lines between counties.
    codes = postcodes_in(region) if region.kind == "state" or not polygons else ()
    own_codes = {code.postcode for code in codes if code.postcode}
    near_codes = postcodes_near(region, reach_km + _RURAL_KM) if codes else []
    near_towns = [] if codes and region.kind == "state" else towns_near(region, reach_km + _RURAL_KM)
    return Boundary(
        region,
        reach_km,
        polygons,
        Names(sorted(own_codes), sorted({name_key(town_name(town)) for town in towns})),
        Names(
            sorted({code.postcode for code in near_codes if code.postcode} - own_codes),
            sorted({name_key(town_name(town)) for town in near_towns if not within(town, region)}),
        ),
    )

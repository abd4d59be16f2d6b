"""What lies in a region or a town. A state's or a country's lists take long enough to need a thread."""

import json
from enum import Enum, auto
from itertools import accumulate

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer.by_postcode import postcodes_under
from nursery_tasks.places.gazetteer.entries import Entry, Naming, entry_at, named, towns_under
from nursery_tasks.places.gazetteer.tables import rows
from nursery_tasks.places.names import name_key
from nursery_tasks.places.outline import Point

_ADDRESS_KM = 25  # how far beyond its radius a town may give its name to an address
_LARGE_CITY = 1_000_000


class Whereabouts(Enum):
    """Of a record, as its own town tells."""

    IN_TOWN = auto()
    IN_PART = auto()  # Brooklyn for New York
    OTHER_TOWN = auto()
    UNKNOWN = auto()


def towns_in(area: Area) -> list[tuple[Area, int]]:
    """A region's towns with their people, largest first, without the parts of towns."""
    region = entry_at(area.key)
    if not region or not region.is_region:
        return []
    entries = [entry for member in region.members for entry in towns_under(member)]
    towns = [entry for entry in entries if not entry.parent or not region.holds(entry.parent)]
    return [(town.area(), town.population) for town in sorted(towns, key=lambda town: -town.population)]


def population_of(area: Area) -> int | None:
    """A region's is that of its towns."""
    entry = entry_at(area.key)
    return entry.population if entry else None


def postcodes_in(area: Area) -> tuple[Area, ...]:
    """A region's. Outside the US each is filed with its nearest town, so one on a border may be misfiled."""
    region = entry_at(area.key)
    return postcodes_under(region.members) if region and region.is_region else ()


def rings_of(area: Area) -> list[list[list[Point]]] | None:
    """A region's polygons, each its outer ring and then its holes. They may be 3 km out."""
    row = next(rows("outlines", area.key), None) if area.key else None
    return [[_ring(steps) for steps in polygon] for polygon in json.loads(row[1])] if row else None


def _ring(steps: list[int]) -> list[Point]:
    return [
        (x / 1000, y / 1000) for x, y in zip(accumulate(steps[::2]), accumulate(steps[1::2]), strict=True)
    ]


def within(area: Area, other: Area) -> bool:
    """Whether *area* is *other*, lies in that region, or is a part of that town."""
    if other.kind == "country":
        return area.country == other.country
    outer = entry_at(other.key)
    if not area.key or not outer:
        return area.key is not None and area.key == other.key
    inner = entry_at(area.key)
    if inner and inner.parent == outer.key:
        return True
    return all(map(outer.holds, inner.members if inner else [area.key]))


def whereabouts(area: Area, city: str | None, latitude: float | None, longitude: float | None) -> Whereabouts:
    """Where a record with this *city* ("Banning, CA") and point is, for an order of the town *area*."""
    ordered = entry_at(area.key)
    if not ordered or ordered.is_region:
        return Whereabouts.UNKNOWN
    if latitude is None or longitude is None:
        latitude, longitude = ordered.latitude, ordered.longitude
    towns = towns_called(city, latitude, longitude)
    if any(town.key == ordered.key for town in towns):
        return Whereabouts.IN_TOWN
    if any(town.parent == ordered.key or _is_outer_part(town, ordered) for town in towns):
        return Whereabouts.IN_PART
    # An address in Croydon may say London, and which city a neighbourhood belongs to is partly our guess.
    vague = any(town.key == ordered.parent for town in towns) or any(
        town.kind == "neighbourhood" and (not town.parent or ordered.reaches(town)) for town in towns
    )
    return Whereabouts.OTHER_TOWN if towns and not vague else Whereabouts.UNKNOWN


def _is_outer_part(part: Entry, city: Entry) -> bool:
    """A large city's neighbourhoods go on beyond its circle, as Van Nuys does."""
    same_county = part.key.rpartition(".")[0] == city.key.rpartition(".")[0]
    return part.kind == "neighbourhood" and not part.parent and same_county and city.population >= _LARGE_CITY


def towns_called(city: str | None, latitude: float, longitude: float) -> list[Entry]:
    """The towns and neighbourhoods near the point that a record's *city* may mean."""
    return [
        entry
        for entry, naming in named(name_key((city or "").partition(",")[0]))
        if not entry.is_region
        and naming <= Naming.REMOTE
        and entry.km_to(latitude, longitude) <= 2 * entry.radius_km + _ADDRESS_KM
    ]

"""The towns near a point."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer.entries import Entry, towns_under
from nursery_tasks.places.gazetteer.tables import rows
from nursery_tasks.places.names import name_key
from nursery_tasks.places.outline import Extent

_BORDER_KM = 15  # a point may belong to a town this much further off than the nearest
_COUNTED = 2_000  # smaller places are left to the countryside's density


def countries_at(latitude: float, longitude: float, address: str) -> set[str]:
    """Those that the point may lie in: several near a border, unless *address* names the town."""
    towns = _nearest(latitude, longitude, _BORDER_KM)
    if len(countries := {town.country for town in towns}) == 1:
        return countries
    words = f" {name_key(address)} "
    return {town.country for town in towns if f" {name_key(town.name)} " in words} or countries


def nearest_town(latitude: float, longitude: float) -> Area | None:
    """Or neighbourhood. With `within`, it tells whether a point is in a region that has no outline."""
    return next((town.area() for town in _nearest(latitude, longitude, 0)), None)


def towns_near(area: Area, km: float) -> list[Area]:
    """With their neighbourhoods: those whose centres are within *km* of the centre of *area*."""
    if area.latitude is None or area.longitude is None:
        return []
    towns = _towns_filed_in(Extent.around([(area.longitude, area.latitude)]).widened(km))
    return [town.area() for town in towns if town.km_to(area.latitude, area.longitude) <= km]


def counties_in(extent: Extent) -> list[str]:
    """The keys of those with a town in any square of whole degrees that *extent* touches."""
    west, south, east, north = map(int, extent)
    squares = product(range(south, north + 1), range(west, east + 1))
    filed = (row for north, east in squares for row in rows("squares", f"{north} {east}"))
    return sorted({key for row in filed for key in row[1:]})


def _towns_filed_in(extent: Extent) -> Iterator[Entry]:
    return (town for county in counties_in(extent) for town in towns_under(county))


def _nearest(latitude: float, longitude: float, slack_km: float) -> list[Entry]:
    around = _towns_around(int(latitude), int(longitude))
    # Most points have a town close by, and then the others need no measuring.
    close = [t for t in around if abs(t.latitude - latitude) < 0.25 and abs(t.longitude - longitude) < 0.5]
    for towns in (close, around):
        distances = [town.km_to(latitude, longitude) for town in towns]
        if (limit := min(distances, default=99) + slack_km) < 25:
            break
    return [town for town, km in zip(towns, distances, strict=True) if km <= limit]


@lru_cache(maxsize=4)
def populations_around(latitude: int, longitude: int) -> list[tuple[Area, int]]:
    """The towns in this square of whole degrees and the eight beside it, largest first."""
    towns = (
        town for town in _towns_around(latitude, longitude) if town.population >= _COUNTED and not town.parent
    )
    return sorted(((town.area(), town.population) for town in towns), key=lambda town: -town[1])


@lru_cache(maxsize=4)
def _towns_around(latitude: int, longitude: int) -> list[Entry]:
    towns = _towns_filed_in(Extent(longitude - 1, latitude - 1, longitude + 1, latitude + 1))
    return [
        t for t in towns if abs(int(t.latitude) - latitude) <= 1 and abs(int(t.longitude) - longitude) <= 1
    ]

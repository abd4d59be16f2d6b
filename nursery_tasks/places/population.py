"""About how many people live in an area, from the gazetteer's towns.

Every estimate counts them here. Where in a region they live is `Region.dwellings`, which steers its search.
"""

import math
from functools import lru_cache

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import population_of, populations_around
from nursery_tasks.places.gazetteer.entries import entry_at
from nursery_tasks.places.region import COUNTRYSIDE, region_of

_UNKNOWN_PLACE = 15_000
_LARGE_POSTCODE = 40_000
_ONE_STREET = 300
_POSTCODE_REACH_KM = 8
_BESIDES_ITS_TOWNS = 1.15
_SMALL_OUTLINE_KM2 = 300


@lru_cache(maxsize=1024)
def inhabitants(area: Area) -> float:
    if area.outline and (region := region_of(area)):
        if region.square_km < _SMALL_OUTLINE_KM2:
            return _within(area, math.sqrt(region.square_km / math.pi))
        return sum(dwelling.people for dwelling in region.dwellings)
    if area.is_region and (entry := entry_at(area.key)):
        return _BESIDES_ITS_TOWNS * entry.population or _UNKNOWN_PLACE
    if area.postcode and area.country in ("GB", "CA", "NL", "BR", "PT") and len(area.postcode) > 5:
        return _ONE_STREET
    if area.latitude is None or area.longitude is None or not area.radius_km:
        return population_of(area) or _UNKNOWN_PLACE
    if area.postcode:
        # Postcodes are drawn to hold a village, or a part of a city.
        return 1 / (1 / _within(area, _POSTCODE_REACH_KM) + 1 / _LARGE_POSTCODE)
    return _within(area, area.radius_km)


def _within(area: Area, radius_km: float) -> float:
    assert area.latitude is not None
    assert area.longitude is not None
    counted: list[tuple[Area, int]] = []
    people = COUNTRYSIDE * math.pi * radius_km**2
    for town, population in populations_around(int(area.latitude), int(area.longitude)):
        reach, away = town.radius_km or 1, area.km_to(town.latitude, town.longitude) or 0
        # The table lists a city's districts too, whose people are among the city's.
        if away < radius_km + reach and not any(_is_district(town, population, *city) for city in counted):
            counted.append((town, population))
            people += population * _share(radius_km, away, reach)
    return people


def _is_district(town: Area, population: int, city: Area, city_population: int) -> bool:
    away = city.km_to(town.latitude, town.longitude) or 0
    return population < city_population / 2 and away < (city.radius_km or 0) / 2


def _share(radius_km: float, away_km: float, reach_km: float) -> float:
    """Of a town whose people thin out from its centre, in a circle that far from the centre."""
    spread = 2 * (reach_km / 3) ** 2
    at_centre = 1 - math.exp(-(radius_km**2) / spread)
    return at_centre * math.exp(-(max(away_km - radius_km / 2, 0) ** 2) / (spread + radius_km**2 / 4))

"""Towns, regions, postcodes and outlines, known offline."""

from nursery_tasks.places.gazetteer.around import countries_at, nearest_town, populations_around, towns_near
from nursery_tasks.places.gazetteer.by_postcode import (
    postcodes_beginning,
    postcodes_between,
    postcodes_near,
    state_of_zip,
    zips_beginning,
)
from nursery_tasks.places.gazetteer.contents import (
    Whereabouts,
    population_of,
    postcodes_in,
    rings_of,
    towns_called,
    towns_in,
    whereabouts,
    within,
)
from nursery_tasks.places.gazetteer.lookup import (
    countries_with_state,
    is_region,
    locate,
    look_up,
    region_names,
    town_name,
    warm_up,
)
from nursery_tasks.places.gazetteer.ranking import MAX_CHOICES, UNMISTAKABLE, Homes, Match

__all__ = [
    "MAX_CHOICES",
    "UNMISTAKABLE",
    "Homes",
    "Match",
    "Whereabouts",
    "countries_at",
    "countries_with_state",
    "is_region",
    "locate",
    "look_up",
    "nearest_town",
    "population_of",
    "populations_around",
    "postcodes_beginning",
    "postcodes_between",
    "postcodes_in",
    "postcodes_near",
    "region_names",
    "rings_of",
    "state_of_zip",
    "town_name",
    "towns_called",
    "towns_in",
    "towns_near",
    "warm_up",
    "whereabouts",
    "within",
    "zips_beginning",
]

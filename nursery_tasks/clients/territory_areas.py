"""The areas to search for the whole of a territory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import Homes, locate, postcodes_beginning, postcodes_between, within
from nursery_tasks.places.postcodes import ANY, Territory, read_entry
from nursery_tasks.places.postcodes.prefixes import stem_of
from nursery_tasks.places.postcodes.ranges import plain_range

MAX_POSTCODES = 50_000  # more than there are ZIPs
_SAMPLED = 10


def areas_of(territory: Territory, country: str) -> tuple[Area, ...]:
    """*country* is the default one."""
    typed = entries_of(territory, homes_of(territory, country))
    codes = islice((area for entry in typed.items() for area in postcodes_of(*entry)), MAX_POSTCODES)
    return outermost([*territory.named, *codes])


def outermost(areas: Sequence[Area]) -> tuple[Area, ...]:
    """Each once, and without those that lie in a region among them."""
    regions = [area for area in areas if area.is_region]
    return tuple(
        area
        for area in dict.fromkeys(areas)
        if not any(region != area and within(area, region) for region in regions)
    )


def homes_of(territory: Territory, country: str) -> Homes:
    return tuple(dict.fromkeys([territory.country or country, country]))


def likeliest_country(territory: Territory, countries: Homes) -> str | None:
    """The one of *countries* that has most of its first few parts. Of equals, the earlier."""

    def parts_in(country: str) -> int:
        codes = (area for entry in territory.entries[:_SAMPLED] for area in locate(entry, (country,))[:1])
        known = [area for area in codes if area.postcode and area.latitude is not None]
        return sum(area.country == country for area in (*known, *territory.areas[:_SAMPLED]))

    parts = {country: parts_in(country) for country in countries}
    return max(parts, key=parts.__getitem__) if any(parts.values()) else None


def entries_of(territory: Territory, homes: Homes) -> dict[str, Homes]:
    """Its postcodes, prefixes and ranges, each with the countries to look for it in."""
    ranges = {
        one.postcode: (one.country,) if one.country else homes for one in territory.areas if one.postcode
    }
    return dict.fromkeys(territory.entries, homes) | ranges


def postcodes_of(entry: str, homes: Homes) -> Iterable[Area]:
    """In the first of *homes* that has any. Of a range or a prefix, only those that the gazetteer knows."""
    if ends := plain_range(entry):
        return _first_with_any(postcodes_between(*ends, home) for home in homes)
    code = next(filter(None, (read_entry(entry, home) for home in (*homes, None))), entry)
    if not code.endswith(ANY):
        return [area for area in locate(code, homes)[:1] if area.postcode]
    # Letters show a British prefix, whatever the country.
    countries = (*homes, "GB") if code[0].isalpha() else homes
    found = (postcodes_beginning(code.removesuffix(ANY), home) for home in countries if stem_of(code, home))
    return _first_with_any(found)


def _first_with_any(lists: Iterable[Iterator[Area]]) -> Iterable[Area]:
    """It is read only as far as the caller goes: a range may hold a whole country."""
    return next((chain([first], areas) for areas in lists for first in areas), ())

"""Place names and US ZIP codes, resolved offline."""

import zipcodes

from nursery_tasks.places.area import Area


def warm_up() -> None:
    """Load the data now, so that no later look-up stalls."""
    zipcodes.matching("80302")


def locate(typed: str, default_country: str | None) -> tuple[Area, ...]:
    """The areas that *typed* may mean; never none."""
    if len(typed) == 5 and typed.isascii() and typed.isdigit() and default_country in (None, "US"):
        for row in zipcodes.matching(typed):
            return (Area(typed, "US", typed, float(row["lat"]), float(row["long"]), 8.0),)
    return (Area(typed),)

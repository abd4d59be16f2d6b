"""The searches that an order still has to make. Pure, and stored after every page."""

from collections.abc import Sequence

from attrs import evolve, frozen

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import locate
from nursery_tasks.places.geometry import zoom_to_show
from nursery_tasks.places.place import Search
from nursery_tasks.places.postcodes import read_postcode, split_entry

_MAX_TERRITORY_AREAS = 2000


@frozen
class Step:
    search: Search
    # A digest of the page before, to notice a provider that ignores the offset.
    previous_page: str = ""


def areas_of(territory: Sequence[str | None], country: str) -> tuple[Area, ...]:
    typed = [code for entry in territory for code in split_entry(entry or "")][:_MAX_TERRITORY_AREAS]
    found = (locate(read_postcode(code, country) or code, country)[0] for code in typed)
    return tuple(dict.fromkeys(area for area in found if area.postcode))


def first_steps(trades: Sequence[str], areas: Sequence[Area], page_size: int) -> list[Step]:
    return [Step(_search(trade, area, page_size)) for area in areas for trade in trades]


def next_steps(step: Step, page: str | None, *, any_inside: bool) -> list[Step]:
    """What follows a page. *page* is its digest, None when it was empty.

    A short page is not the last. A later page with nothing inside the area is padding from far away.
    """
    search = step.search
    if page is None or page == step.previous_page or (search.offset and not any_inside):
        return []
    return [Step(evolve(search, offset=search.offset + search.limit), page)]


def _search(trade: str, area: Area, page_size: int) -> Search:
    search = Search(
        f"{trade} in {area.label}" if area.label else trade,
        country=area.country.lower() if area.country else None,
        latitude=area.latitude,
        longitude=area.longitude,
        limit=page_size,
    )
    if area.radius_km and area.latitude is not None:
        return evolve(search, zoom=zoom_to_show(2 * area.radius_km, area.latitude))
    return search

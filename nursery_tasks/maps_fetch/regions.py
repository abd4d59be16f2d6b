"""Whether a column titled "region" holds countries or states: CO is Colombia and Colorado."""

from collections.abc import Mapping, Sequence

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import countries_with_state, look_up, region_names, state_of_zip
from nursery_tasks.places.postcodes import country_code, read_postcode, split_entry
from nursery_tasks.runtime.bad_input import BadInput, Notes, at

_Row = tuple[str, Mapping[str, str]]

_SAMPLE = 200
_LONGEST_TOWN = 3  # in words


def settle_regions(rows: Sequence[_Row], home: str | None, notes: Notes) -> list[_Row]:
    """The *rows* with each region moved to "country" or "state", all alike. *home* is the country given.

    Where nothing tells, they are countries, and keep their "region" as the mark of that doubt.
    """
    open_rows = [(where, cells) for where, cells in rows if cells.get("region") and not cells.get("country")]
    signs: dict[str, str] = {}
    seen = {home}
    for number, (where, cells) in enumerate(open_rows):
        region = cells["region"]
        sign = _by_name(region)
        if number < _SAMPLE and sign != "country" and (lies_in := _country_of_place(cells)):
            seen.add(lies_in)
            sign = "country" if lies_in == country_code(region) else "state"
        if sign:
            signs.setdefault(sign, at(where, f"{region!r} is a {sign}"))
    if len(signs) > 1:
        raise BadInput(f"The regions are mixed. {'. '.join(signs.values())}. Use columns country and state.")
    names = {cells["region"] for _, cells in open_rows}
    if "state" not in signs:
        if not signs and (both := sorted(name for name in names if home in countries_with_state(name))):
            raise BadInput(f"The region {both[0]!r} may be a state or a country. Title its column as one.")
        return [(where, _as_country(cells, sure=bool(signs))) for where, cells in rows]
    shared = set.intersection(*(set(countries_with_state(name)) for name in names))
    likely = shared & {home} or shared & seen or shared
    country = likely.pop() if len(likely) == 1 else None
    if country is None:
        raise BadInput(
            f"{signs['state']}, but the regions are not of one known country. Add a country column."
        )
    notes.add("Regions read as states", "", f"{', '.join(sorted(names)[:5])} in {country}")
    return [(where, _as_state(cells, cells.get("country") or country)) for where, cells in rows]


def _as_country(cells: Mapping[str, str], *, sure: bool) -> Mapping[str, str]:
    if cells.get("country"):
        return _as_state(cells, cells["country"])
    region = cells.get("region", "")
    return {**cells, "country": region, "region": "" if sure else region}


def _as_state(cells: Mapping[str, str], country: str) -> Mapping[str, str]:
    """Beside a country, a region may also be a sales area such as EMEA, which is no place."""
    if not (region := cells.get("region")):
        return cells
    state = region if country_code(country) in countries_with_state(region) else ""
    return {**cells, "country": country, "state": cells.get("state") or state, "region": ""}


def _by_name(region: str) -> str | None:
    is_state, is_country = bool(countries_with_state(region)), bool(country_code(region))
    return None if is_state == is_country else "state" if is_state else "country"


def _country_of_place(cells: Mapping[str, str]) -> str | None:
    """By the row's ZIP, or by the town in its city column or at the end of its query."""
    region = cells["region"]
    if any(has_zip_in(code, region) for code in split_entry(cells.get("postcodes", "")[:100])):
        return "US"
    words = cells.get("query", "").removesuffix(f" {region}").split()
    for town in [cells.get("city"), *(" ".join(words[-count:]) for count in range(_LONGEST_TOWN, 0, -1))]:
        if town and (match := look_up(f"{town} {region}", None)):
            return match.areas[0].country
    return None


def has_zip_in(postcode: str, state: str) -> bool:
    code = read_postcode(postcode, "US") if state else None
    its_state = state_of_zip(code[:5]) if code else None
    return its_state is not None and its_state.lower() in region_names(Area(state, "US"))

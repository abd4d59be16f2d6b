"""Reads the clients that people enter, with their territories."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from nursery_tasks.clients.typed_territory import Part, TerritoryReader
from nursery_tasks.files.tables import NoHeader, Table, read_table
from nursery_tasks.maps_fetch.entries import TITLES, Entry, given_country, settled, tag_of, value_of, words_of
from nursery_tasks.places.postcodes import split_entry
from nursery_tasks.runtime.bad_input import BadInput, Notes, at
from nursery_tasks.runtime.text import visible

MAX_POSTCODES = 1_000_000
_OWN_COLUMNS = {name: TITLES[name] for name in ("client", "postcodes", "country", "region")}
# Only where the client must be in the file: in one client's list, "name" is the town's.
_CLIENT_COLUMNS = _OWN_COLUMNS | {"client": [*TITLES["client"], "name", "company"]}
# For a file with no postcodes, finest first.
_PLACE_COLUMNS = {
    "town": [title for title in TITLES["city"] if title != "county"],
    "place": TITLES["location"],
    "county": ["county", "counties", "county name"],
    "province": [*TITLES["state"], *TITLES["region"]],
}
_COUNTY_WORDS = ("county", "parish", "borough")


def read_clients(
    entries: Iterable[Entry],
    country: str | None,
    notes: Notes,
    home: str = "US",
    homes: Mapping[str, str] | None = None,
) -> dict[str, list[Part]]:
    """Each client's territory, in the order written. *country* is for the entries that name none.

    Names are looked for first in the client's own country, which *homes* gives, or else at *home*.
    """
    default = given_country(country or "")
    clients: dict[str, list[Part]] = {}
    problems: list[str] = []
    room = MAX_POSTCODES
    for where, cells in settled(entries, default, notes):
        if (room := room - len(split_entry(cells.get("postcodes", "")))) < 0:
            raise BadInput(f"There are more than {MAX_POSTCODES:,} postcodes. Split the list.")
        try:
            tag = tag_of(cells.get("client", ""), "Give one on every row.")
            its_home = (homes or {}).get(tag.casefold(), home)
            reader = TerritoryReader(
                given_country(value_of(cells, "country")) or default, its_home, where, notes, _is_state(cells)
            )
            if not (parts := reader.read(_territory_in(cells))):
                raise BadInput(f"Client {tag!r} has no postcode or place.")
            clients.setdefault(tag, []).extend(parts)
        except BadInput as problem:
            problems += (at(where, cause) for cause in problem.args)
    if problems:
        raise BadInput(*problems)
    return clients


def countries_named(entries: Iterable[Entry], country: str | None) -> Iterator[tuple[str, str | None]]:
    """Each entry's tag and country, spelt as ``read_clients`` reads them."""
    return ((words_of(cells["client"]), value_of(cells, "country") or country) for _, cells in entries)


def read_clients_file(
    file: Path | bytes, client: str | None, sheet: str | None, encoding: str | None
) -> Table:
    """Beside a column of postcodes, one of towns or states only describes them, so it is left out."""
    read = partial(read_table, file, sheet=sheet, encoding=encoding)
    columns, needed = (_OWN_COLUMNS, []) if client else (_CLIENT_COLUMNS, ["client"])
    with suppress(NoHeader):
        return read(columns, [*needed, "postcodes"], listing="postcodes")
    for finest in _PLACE_COLUMNS:
        with suppress(NoHeader):
            return read(columns | _PLACE_COLUMNS, [*needed, finest])
    return read(columns, [*needed, "postcodes"], listing="postcodes", bare="postcodes" if client else None)


def _is_state(cells: Mapping[str, str]) -> bool:
    return "postcodes" not in cells and [name for name in _PLACE_COLUMNS if value_of(cells, name)] == [
        "province"
    ]


def _territory_in(cells: Mapping[str, str]) -> str:
    if "postcodes" in cells:
        return visible(cells["postcodes"])
    places = {name: text for name in _PLACE_COLUMNS if (text := value_of(cells, name))}
    finest = next(iter(places), "province")
    state = places.get("province", "")
    if finest == "province":
        return ";".join(split_entry(state))
    if not state and finest != "county":
        return places[finest]
    names = list(filter(None, split_entry(places[finest])))
    if finest == "county":  # "Boulder" alone would be the town.
        names = [name if name.casefold().endswith(_COUNTY_WORDS) else f"{name} County" for name in names]
    return ";".join(f"{name} {state}" for name in names)

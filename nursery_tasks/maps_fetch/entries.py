"""Rules for the clients and queries that people enter, on the command line or as rows of a file."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeAlias

from attrs import frozen

from nursery_tasks.clients.registry import MAX_TAG
from nursery_tasks.clients.typed_territory import Part, TerritoryReader
from nursery_tasks.files.tables import NoHeader, Table, read_table
from nursery_tasks.maps_fetch.query_text import with_place, without_id
from nursery_tasks.maps_fetch.regions import has_zip_in, settle_regions
from nursery_tasks.places.postcodes import country_code, read_postcode, split_entry
from nursery_tasks.runtime.bad_input import BadInput, Notes, at
from nursery_tasks.runtime.data_files import read_data_file
from nursery_tasks.runtime.text import one_line, visible

# Where it was written ("Row 7"; empty on the command line), and its values by column.
Entry: TypeAlias = tuple[str, Mapping[str, str]]

MAX_QUERY = 1000
MAX_POSTCODES = 1_000_000
MAX_QUERIES = 100_000

_TITLES = read_data_file(Path(__file__).with_name("titles.toml"), dict[str, list[str]])
_OWN_COLUMNS = {name: _TITLES[name] for name in ("client", "postcodes", "country", "region")}
# Only where the client must be in the file: in one client's list, "name" is the town's.
_CLIENT_COLUMNS = _OWN_COLUMNS | {"client": [*_TITLES["client"], "name", "company"]}
# For a file with no postcodes, finest first.
_PLACE_COLUMNS = {
    "town": [title for title in _TITLES["city"] if title != "county"],
    "place": _TITLES["location"],
    "county": ["county", "counties", "county name"],
    "province": [*_TITLES["state"], *_TITLES["region"]],
}
_COUNTY_WORDS = ("county", "parish", "borough")
QUERY_COLUMNS = _TITLES

_NOTHING = frozenset(["", "-", "–", "—", "n/a", "null", "none", "nan", "\\n"])
_DEGREES = re.compile(r"([+-]?(?:\d{1,3}(?:[.,]\d*)?|[.,]\d+)(?:E[+-]?\d\d?)?) ?°? ?([NSEW]?)")
_POINT = re.compile(r"\(?-?\d+\.\d+[,; ]+-?\d+\.\d+\)?")


@frozen
class NewQuery:
    where: str
    client_tag: str
    text: str
    region: str | None
    latitude: float | None
    longitude: float | None
    may_be_state: bool = False  # nothing in its file showed that the region is a country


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
    for where, cells in _settled(entries, default, notes):
        if (room := room - len(split_entry(cells.get("postcodes", "")))) < 0:
            raise BadInput(f"There are more than {MAX_POSTCODES:,} postcodes. Split the list.")
        try:
            tag = _tag(cells.get("client", ""), "Give one on every row.")
            its_home = (homes or {}).get(tag.casefold(), home)
            reader = TerritoryReader(
                given_country(_value(cells, "country")) or default, its_home, where, notes, _is_state(cells)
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
    return ((_words(cells["client"]), _value(cells, "country") or country) for _, cells in entries)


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
    return "postcodes" not in cells and [name for name in _PLACE_COLUMNS if _value(cells, name)] == [
        "province"
    ]


def _territory_in(cells: Mapping[str, str]) -> str:
    if "postcodes" in cells:
        return visible(cells["postcodes"])
    places = {name: text for name in _PLACE_COLUMNS if (text := _value(cells, name))}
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


def read_queries_file(
    file: Path | bytes, client: str | None, sheet: str | None, encoding: str | None
) -> Table:
    table = read_table(file, QUERY_COLUMNS, ["query"], bare="query", sheet=sheet, encoding=encoding)
    if not client and not any("client" in row.cells for row in table.rows):
        raise BadInput("The file has no client column. Add one, or give --client.")
    return table


def read_queries(
    entries: Iterable[Entry], client: str | None, region: str | None, notes: Notes
) -> list[NewQuery]:
    """*client* and *region* are for the entries that name none."""
    default = given_country(region or "")
    queries, problems = [], []
    for where, cells in _settled(entries, default, notes):
        try:
            text = without_id(_words(cells.get("query", "")))
            if text.casefold() in _NOTHING:
                raise BadInput("The query is empty.")
            tag = _tag(cells.get("client") or client or "", "Fill it in, or give --client.")
            country = given_country(typed := _value(cells, "country"))
            if country and country != typed.upper():
                notes.add("Countries read as codes", where, f"{typed!r} as {country}")
            country = country or default
            position = _position(cells, where, notes)
            for placed in _placed(text, cells, country):
                if len(placed) > MAX_QUERY:
                    raise BadInput(f"The query is longer than {MAX_QUERY} characters.")
                if placed != text:
                    notes.add("Places added to queries", where, repr(placed))
                queries.append(NewQuery(where, tag, placed, country, *position, bool(cells.get("region"))))
        except BadInput as problem:
            problems.append(at(where, problem))
        if len(queries) > MAX_QUERIES:
            raise BadInput(f"There are more than {MAX_QUERIES:,} queries. Split the list.")
    if problems:
        raise BadInput(*problems)
    return queries


def _settled(entries: Iterable[Entry], home: str | None, notes: Notes) -> list[Entry]:
    """With the columns that can be taken for one another sorted out."""
    rows = []
    for where, cells in entries:
        tidy = {name: _value(cells, name) for name in ("country", "region", "location") if name in cells}
        if _POINT.fullmatch(tidy.get("location", "")):
            tidy |= {"near": tidy["location"], "location": ""}
        rows.append((where, {**cells, **tidy}))
    return settle_regions(rows, home, notes)


def _placed(text: str, cells: Mapping[str, str], country: str | None) -> Iterator[str]:
    """The query with its row's place: once for each postcode."""
    towns, state = [_value(cells, "location"), _value(cells, "city")], _value(cells, "state")
    typed = [code for code in split_entry(cells.get("postcodes", "")) if code.casefold() not in _NOTHING]
    # A ZIP that lies in the row's state gets back its lost zero, though no country is given.
    codes = [
        read_postcode(code, "US" if has_zip_in(code, state) else country) or _words(code)
        for code in typed[: MAX_QUERIES + 1]
    ]
    return (with_place(text, towns, state, code) for code in codes or [""])


def _words(text: str) -> str:
    return unicodedata.normalize("NFC", one_line(visible(text).replace("\r", " "), 10 * MAX_QUERY))


def _value(cells: Mapping[str, str], column: str) -> str:
    """An optional value, or "" for the ways of writing that there is none."""
    text = _words(cells.get(column, ""))
    return "" if text.casefold() in _NOTHING else text


def _tag(typed: str, remedy: str) -> str:
    if not (tag := _words(typed)):
        raise BadInput(f"The client is missing. {remedy}")
    if len(tag) > MAX_TAG:
        raise BadInput(f"The client's tag is longer than {MAX_TAG} characters.")
    return tag


def given_country(typed: str) -> str | None:
    if (code := country_code(typed)) or not typed:
        return code
    raise BadInput(f"{typed[:60]!r} is not a country. Write its name or its code, such as US or GB.")


def _position(cells: Mapping[str, str], where: str, notes: Notes) -> tuple[float | None, float | None]:
    latitude, longitude = _value(cells, "latitude"), _value(cells, "longitude")
    if not latitude and not longitude:
        if not (near := _value(cells, "near")):
            return None, None
        latitude, longitude = _halves(near)
    if not latitude or not longitude:
        raise BadInput("Give both latitude and longitude, or neither.")
    return (
        _degrees(latitude, "latitude", 90, "NS", where, notes),
        _degrees(longitude, "longitude", 180, "EW", where, notes),
    )


def _halves(near: str) -> list[str]:
    for separator in (";", ", ", ",", " "):
        if len(halves := near.strip("()[] ").split(separator)) == 2:
            return [half.strip() for half in halves]
    raise BadInput(f"{near[:60]!r} is not a latitude and a longitude, such as 40.0176,-105.2797.")


def _degrees(typed: str, name: str, limit: int, sides: str, where: str, notes: Notes) -> float:
    match = _DEGREES.fullmatch(re.sub("[−–‐]", "-", unicodedata.normalize("NFKC", typed).upper().lstrip("'")))
    if not match or match[2] not in sides or (match[2] and match[1][0] == "-"):
        raise BadInput(f"{typed[:60]!r} is not a {name} in decimal degrees, such as 40.0176.")
    degrees = float(match[1].replace(",", ".")) * (-1 if match[2] == sides[1] else 1)
    if abs(degrees) > limit:
        raise BadInput(f"The {name} {typed} is not between -{limit} and {limit}.")
    if "," in typed or match[2]:
        notes.add("Coordinates read as decimal degrees", where, f"{typed!r} as {degrees}")
    return degrees

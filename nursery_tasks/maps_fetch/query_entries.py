"""Reads the bulk queries that people enter."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from attrs import frozen

from nursery_tasks.files.tables import Table, read_table
from nursery_tasks.maps_fetch.entries import (
    NOTHING,
    TITLES,
    Entry,
    given_country,
    settled,
    tag_of,
    value_of,
    words_of,
)
from nursery_tasks.maps_fetch.query_text import with_place, without_id
from nursery_tasks.maps_fetch.regions import has_zip_in
from nursery_tasks.places.postcodes import read_postcode, split_entry
from nursery_tasks.runtime.bad_input import BadInput, Notes, at

MAX_QUERY = 1000
MAX_QUERIES = 100_000
_DEGREES = re.compile(r"([+-]?(?:\d{1,3}(?:[.,]\d*)?|[.,]\d+)(?:E[+-]?\d\d?)?) ?°? ?([NSEW]?)")


@frozen
class NewQuery:
    where: str
    client_tag: str
    text: str
    region: str | None
    latitude: float | None
    longitude: float | None
    may_be_state: bool = False  # nothing in its file showed that the region is a country


def read_queries_file(
    file: Path | bytes, client: str | None, sheet: str | None, encoding: str | None
) -> Table:
    table = read_table(file, TITLES, ["query"], bare="query", sheet=sheet, encoding=encoding)
    if not client and not any("client" in row.cells for row in table.rows):
        raise BadInput("The file has no client column. Add one, or choose a client.")
    return table


def read_queries(
    entries: Iterable[Entry], client: str | None, region: str | None, notes: Notes
) -> list[NewQuery]:
    """*client* and *region* are for the entries that name none."""
    default = given_country(region or "")
    queries, problems = [], []
    for where, cells in settled(entries, default, notes):
        try:
            text = without_id(words_of(cells.get("query", "")))
            if text.casefold() in NOTHING:
                raise BadInput("The query is empty.")
            tag = tag_of(cells.get("client") or client or "", "Fill it in, or choose a client.")
            country = given_country(typed := value_of(cells, "country"))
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


def _placed(text: str, cells: Mapping[str, str], country: str | None) -> Iterator[str]:
    """The query with its row's place: once for each postcode."""
    towns, state = [value_of(cells, "location"), value_of(cells, "city")], value_of(cells, "state")
    typed = [code for code in split_entry(cells.get("postcodes", "")) if code.casefold() not in NOTHING]
    # A ZIP that lies in the row's state gets back its lost zero, though no country is given.
    codes = [
        read_postcode(code, "US" if has_zip_in(code, state) else country) or words_of(code)
        for code in typed[: MAX_QUERIES + 1]
    ]
    return (with_place(text, towns, state, code) for code in codes or [""])


def _position(cells: Mapping[str, str], where: str, notes: Notes) -> tuple[float | None, float | None]:
    latitude, longitude = value_of(cells, "latitude"), value_of(cells, "longitude")
    if not latitude and not longitude:
        if not (near := value_of(cells, "near")):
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

"""Rules for the clients and queries that people enter, on the command line or as rows of a file."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from attrs import frozen

from nursery_tasks.maps_fetch.query_text import with_place, without_id
from nursery_tasks.maps_fetch.regions import has_zip_in, settle_regions
from nursery_tasks.places.gazetteer import zips_beginning
from nursery_tasks.places.postcodes import ANY, country_code, read_entry, read_postcode, split_entry
from nursery_tasks.runtime.bad_input import BadInput, Notes, at
from nursery_tasks.runtime.data_files import read_data_file
from nursery_tasks.runtime.text import one_line

# Where it was written ("Row 7"; empty on the command line), and its values by column.
Entry: TypeAlias = tuple[str, Mapping[str, str]]

MAX_TAG = 200
MAX_QUERY = 1000
MAX_POSTCODES = 1_000_000
MAX_QUERIES = 100_000

_TITLES = read_data_file(Path(__file__).with_name("titles.toml"), dict[str, list[str]])
OWN_POSTCODE_COLUMNS = {name: _TITLES[name] for name in ("client", "postcodes", "country", "region")}
# Only where the client must be in the file: in one client's list, "name" is the town's.
CLIENT_COLUMNS = OWN_POSTCODE_COLUMNS | {"client": [*_TITLES["client"], "name", "company"]}
QUERY_COLUMNS = _TITLES

_NOTHING = frozenset(["", "-", "–", "—", "n/a", "null", "none", "nan", "\\n"])
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_DEGREES = re.compile(r"([+-]?(?:\d{1,3}(?:[.,]\d*)?|[.,]\d+)(?:E[+-]?\d\d?)?) ?°? ?([NSEW]?)")
_POINT = re.compile(r"\(?-?\d+\.\d+[,; ]+-?\d+\.\d+\)?")
_RANGE = re.compile(r"\d{4}-\d{4}|\d{5}-\d{5}")


@frozen
class NewQuery:
    where: str
    client_tag: str
    text: str
    region: str | None
    latitude: float | None
    longitude: float | None
    may_be_state: bool = False  # nothing in its file showed that the region is a country


def read_clients(entries: Iterable[Entry], country: str | None, notes: Notes) -> dict[str, list[str]]:
    """Each client's postcodes, in the order written. *country* is for the entries that name none."""
    default = _country(country or "")
    clients: dict[str, list[str]] = {}
    problems, room = [], MAX_POSTCODES
    for where, cells in _settled(entries, default, notes):
        try:
            tag = _tag(cells.get("client", ""), "Give one on every row.")
            its_country = _country(_value(cells, "country")) or default
            typed = [code for code in split_entry(cells.get("postcodes", "")) if code]
            if not typed:
                raise BadInput(f"Client {tag!r} has no postcode.")
        except BadInput as problem:
            problems.append(at(where, problem))
            continue
        if (room := room - len(typed)) < 0:
            raise BadInput(f"There are more than {MAX_POSTCODES:,} postcodes. Split the list.")
        for code in typed:
            try:
                clients.setdefault(tag, []).append(_postcode(code, its_country, where, notes))
            except BadInput as problem:
                problems.append(at(where, problem))
    if problems:
        raise BadInput(*problems)
    return clients


def read_queries(
    entries: Iterable[Entry], client: str | None, region: str | None, notes: Notes
) -> list[NewQuery]:
    """*client* and *region* are for the entries that name none."""
    default = _country(region or "")
    queries, problems = [], []
    for where, cells in _settled(entries, default, notes):
        try:
            text = without_id(_words(cells.get("query", "")))
            if text.casefold() in _NOTHING:
                raise BadInput("The query is empty.")
            tag = _tag(cells.get("client") or client or "", "Fill it in, or give --client.")
            country = _country(typed := _value(cells, "country"))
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
    return unicodedata.normalize("NFC", one_line(_INVISIBLE.sub("", text).replace("\r", " "), 10 * MAX_QUERY))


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


def _country(typed: str) -> str | None:
    if (code := country_code(typed)) or not typed:
        return code
    raise BadInput(f"{typed[:60]!r} is not a country. Write its name or its code, such as US or GB.")


def _postcode(typed: str, country: str | None, where: str, notes: Notes) -> str:
    code = read_entry(typed, country)
    if code is None:
        raise BadInput(f"{typed[:60]!r} is not a postcode{f' in {country}' if country else ''}.")
    if not country and _RANGE.fullmatch(code):
        raise BadInput(f"{typed!r} looks like a range. List each postcode, or give --country if it is one.")
    if code.endswith(ANY) and not (country in (None, "US") and zips_beginning(code.removesuffix(ANY))):
        notes.add("Prefixes that filter results, but that orders cannot search by", where, code)
    if code.startswith("0") and not re.match(r"\D*0", typed):
        notes.add("Leading zeros put back", where, f"{typed} as {code}")
    elif not country and code.isdecimal() and len(code) < 5:
        kind = "Short codes, kept as written; they also match with leading zeros (--country settles it)"
        notes.add(kind, where, code)
    elif code != typed:
        notes.add("Postcodes tidied", where, f"{typed!r} as {code}")
    return code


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

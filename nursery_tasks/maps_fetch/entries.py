"""Rules for the clients and queries that people enter, on the command line or as rows of a file."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from attrs import frozen

from nursery_tasks.places.postcodes import country_code, read_postcode, split_entry
from nursery_tasks.runtime.bad_input import BadInput, Notes, at
from nursery_tasks.runtime.text import one_line

# Where it was written ("Row 7"; empty on the command line), and its values by column.
Entry: TypeAlias = tuple[str, Mapping[str, str]]

MAX_TAG = 200
MAX_QUERY = 1000

_CLIENT = (
    "client_tag,client,tag,client name,customer,customer name,account,client id,cliente,kunde,klant"
).split(",")
_COUNTRY = "country,country code,region,region code,país,pays,land".split(",")
CLIENT_COLUMNS = {
    "client": [*_CLIENT, "name", "company"],
    "postcodes": (
        "zip_codes,postcodes,zip,postal code,zip/postal code,zip list,pin code,pin,plz,postleitzahl,"
        "code postal,codes postaux,código postal,códigos postales,cp,cep,cap,territory"
    ).split(","),
    "country": _COUNTRY,
}
QUERY_COLUMNS = {
    "client": _CLIENT,
    "query": (
        "query,search,search term,keyword,queries,searches,search query,search text,search string,"
        "search phrase,term,consulta,búsqueda,busca,suche,suchbegriff,recherche,requête"
    ).split(","),
    "region": _COUNTRY,
    "latitude": "latitude,lat,latitud,breitengrad".split(","),
    "longitude": "longitude,lng,lon,long,longitud,längengrad".split(","),
    "near": "near,coordinates,coords,lat lng,lat lon,lat long,latitude longitude,gps".split(","),
}

_NOTHING = frozenset(["", "-", "–", "—", "n/a", "null", "none", "nan", "\\n"])
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_DEGREES = re.compile(r"([+-]?(?:\d{1,3}(?:[.,]\d*)?|[.,]\d+)(?:E[+-]?\d\d?)?) ?°? ?([NSEW]?)")
_RANGE = re.compile(r"\d{4}-\d{4}|\d{5}-\d{5}")


@frozen
class NewQuery:
    where: str
    client_tag: str
    text: str
    region: str | None
    latitude: float | None
    longitude: float | None


def read_clients(entries: Iterable[Entry], country: str | None, notes: Notes) -> dict[str, list[str]]:
    """Each client's postcodes, in the order written. *country* is for the entries that name none."""
    default = _country(country or "")
    clients: dict[str, list[str]] = {}
    problems = []
    for where, cells in entries:
        try:
            tag = _tag(cells.get("client", ""), "Give one on every row.")
            its_country = _country(_value(cells, "country")) or default
            typed = [code for code in split_entry(cells.get("postcodes", "")) if code]
            if not typed:
                raise BadInput(f"Client {tag!r} has no postcode.")
        except BadInput as problem:
            problems.append(at(where, problem))
            continue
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
    for where, cells in entries:
        try:
            text = _words(cells.get("query", ""))
            if text.casefold() in _NOTHING:
                raise BadInput("The query is empty.")
            if len(text) > MAX_QUERY:
                raise BadInput(f"The query is longer than {MAX_QUERY} characters.")
            tag = _tag(cells.get("client") or client or "", "Fill it in, or give --client.")
            country = _country(typed := _value(cells, "region"))
            if country and country != typed.upper():
                notes.add("Countries read as codes", where, f"{typed!r} as {country}")
            queries.append(NewQuery(where, tag, text, country or default, *_position(cells, where, notes)))
        except BadInput as problem:
            problems.append(at(where, problem))
    if problems:
        raise BadInput(*problems)
    return queries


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
    code = read_postcode(typed, country)
    if code is None:
        raise BadInput(f"{typed[:60]!r} is not a postcode{f' in {country}' if country else ''}.")
    if not country and _RANGE.fullmatch(code):
        raise BadInput(f"{typed!r} looks like a range. List each postcode, or give --country if it is one.")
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

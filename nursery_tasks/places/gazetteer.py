"""Place names and postcodes, resolved offline.

The tables stay in memory as sorted bytes and are searched by bisection: as Python objects they would
take most of the daemon's memory. What they do not know is left to the provider, under the name typed.
"""

import gzip
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from attrs import frozen

from nursery_tasks.places.area import Area
from nursery_tasks.places.geometry import distance_km
from nursery_tasks.places.names import name_key
from nursery_tasks.places.postcodes import country_code, read_postcode
from nursery_tasks.places.typos import slips
from nursery_tasks.runtime.data_files import read_data_file
from nursery_tasks.runtime.text import fold, one_line

MAX_NAME = 80
MAX_CHOICES = 8
UNMISTAKABLE = 1_000_000  # the prominence of a postcode, a region, or a town given with its region

_HOME_ADVANTAGE = 25  # a town in the person's own country counts as this many times its size
_CLEAR_LEAD = 5  # how far the likeliest town must outweigh the next to be taken without asking
_KNOWN_ABROAD = 50_000  # a smaller town in another country needs its region or country named
_BORDER_KM = 15  # a point may belong to a town this much further off than the nearest
_ALSO_RAN = 25  # a town outweighed by more than this is not offered

_DATA = Path(__file__).with_name("data")
_NATIONS = {"ENG": "England", "SCT": "Scotland", "WLS": "Wales", "NIR": "Northern Ireland"}
_NICKNAMES = read_data_file(_DATA / "nicknames.toml", dict[str, str])
_POSTCODE_WORDS = re.compile(
    r"\b(?:zip ?codes?|zips?|post(?:al)? ?codes?|cod(?:e|igo) postal|cp|cep|plz)\b:?"
)
_POSTCODE = re.compile(
    r"(?<![\w-])(?:(?P<CA>[a-z]\d[a-z](?: ?\d[a-z]\d)?)|(?P<GB>[a-z]{1,2}\d[a-z\d]?(?: ?\d[a-z]{2})?)"
    r"|(?P<BR>\d{5}-\d{3})|(?P<PT>\d{4}-\d{3})|(?P<US>\d{5}(?:-\d{4})?)|\d{4} ?[a-z]{2}$|\d{4,8})(?![\w-])"
)


@frozen
class Match:
    areas: tuple[Area, ...]  # several when the person must choose; likeliest first
    prominence: int  # inhabitants, for judging whether a word that could be a town was meant as one


@frozen
class _Town:
    area: Area
    region: str
    population: int
    by_other_name: bool


@cache
def _table(name: str) -> bytes:
    return gzip.decompress((_DATA / f"{name}.tsv.gz").read_bytes())


def _rows(name: str, key: str) -> Iterator[list[str]]:
    return (row[1:] for row in _rows_beginning(name, key + "\t"))


def _rows_beginning(name: str, beginning: str) -> Iterator[list[str]]:
    table, prefix = _table(name), beginning.encode()

    def line_at(offset: int) -> bytes:
        return table[table.rfind(b"\n", 0, offset) + 1 : table.find(b"\n", offset)]

    offset = bisect_left(range(len(table)), prefix, key=line_at)
    while table.startswith(prefix, offset):
        line = line_at(offset)
        yield line.decode().split("\t")
        offset += len(line) + 1


@cache
def _spellings() -> dict[str, list[str]]:
    """The names that a typo may be corrected to, by first letter: regions, and towns of some size."""
    sizeable = re.finditer(rb"(?m)^([^\t]+)\t(?:.*\t\d{3,}|.*\tUS\t.*\t\d\d)$", _table("towns"))
    regions = re.finditer(rb"(?m)^([^\t]{5,})\t", _table("regions"))
    by_letter: dict[str, list[str]] = {}
    for key in sorted({found[1].decode() for rows in (sizeable, regions) for found in rows}):
        by_letter.setdefault(key[0], []).append(key)
    return by_letter


@cache
def _country_names() -> dict[str, str]:
    rows = (line.split("\t") for line in _table("regions").decode().splitlines())
    return {country: name for _, country, region, name in rows if not region}


def warm_up() -> None:
    """Load everything now, so that no later look-up stalls."""
    for typed in ("80302", "austn tx", "rabat ma", "sw1a 1aa", "k1a 0b1"):
        locate(typed, None)


def locate(typed: str, default_country: str | None) -> tuple[Area, ...]:
    """The areas that *typed* may mean: one, several to choose from, or just the name for the provider."""
    match = look_up(typed, default_country, typos=True)
    if match:
        return match.areas
    label = one_line(typed, MAX_NAME)
    words = name_key(label).split()
    # Two letters are too often something else: "Pune MH" is not in the Marshall Islands.
    ends = (" ".join(words[start:]) for start in range(1, len(words)))
    countries = {row[0] for end in ends for row in _rows("regions", end) if len(end) > 2 or not row[1]}
    return (Area(label, countries.pop() if len(countries) == 1 else None),)


def look_up(typed: str, default_country: str | None, *, typos: bool = False) -> Match | None:
    """What the tables know by the whole of *typed*: a postcode, a town (with its region or not), a region."""
    if len(typed) > MAX_NAME:
        return None
    if re.search(r"\d", typed):
        return _postcode(typed, default_country)
    key = name_key(typed)
    return _named(key, default_country) or (_misspelt(key, default_country) if typos else None)


def is_region(typed: str) -> bool:
    """Whether *typed* is a country, or a state or province of one, by name or abbreviation."""
    return any(_rows("regions", name_key(typed)))


def region_names(area: Area) -> tuple[str, ...]:
    """The code and the name, by `name_key`, of the state or province that *area* is; none for a country."""
    rows = _rows("regions", name_key(area.label.partition(",")[0]))
    return tuple(name_key(name) for row in rows if row[0] == area.country and row[1] for name in row[1:])


@lru_cache(maxsize=256)
def countries_with_state(typed: str) -> tuple[str, ...]:
    """The countries that have a state or province of this name or abbreviation."""
    return tuple(row[0] for row in _rows("regions", name_key(typed)) if row[1])


def zips_beginning(digits: str) -> list[str]:
    return [row[0] for row in _rows_beginning("zips", digits)]


def state_of_zip(code: str) -> str | None:
    return next((row[0] for row in _rows("zips", code)), None)


def countries_at(latitude: float, longitude: float, address: str) -> set[str]:
    """Those that the point may lie in: several near a border, unless *address* names the town."""
    around = _towns_around(int(latitude), int(longitude))
    towns = [(distance_km(latitude, longitude, *point), name, country) for name, country, point in around]
    nearest = min((km for km, _, _ in towns), default=0)
    near = [(name, country) for km, name, country in towns if km <= nearest + _BORDER_KM]
    words = f" {name_key(address)} "
    return {country for name, country in near if f" {name} " in words} or {country for _, country in near}


@lru_cache(maxsize=16)
def _towns_around(latitude: int, longitude: int) -> list[tuple[str, str, tuple[float, float]]]:
    """In this square of whole degrees and the eight beside it."""
    return [(row[0], row[3], (float(row[4]), float(row[5]))) for row in _rows_around(latitude, longitude)]


@lru_cache(maxsize=16)
def populations_around(latitude: int, longitude: int) -> list[tuple[Area, int]]:
    """The towns in this square of whole degrees and the eight beside it, largest first."""
    towns = (_town(row[1:], by_other_name=False) for row in _rows_around(latitude, longitude))
    return sorted(((town.area, town.population) for town in towns), key=lambda town: -town[1])


def _rows_around(latitude: int, longitude: int) -> Iterator[list[str]]:
    north, east = (
        "|".join(f"{n}" if n else "-?0" for n in range(mid - 1, mid + 2)) for mid in (latitude, longitude)
    )
    table = _table("towns")
    for row in re.finditer(rf"\t[A-Z][A-Z]\t(?:{north})(?:\.\d+)?\t(?:{east})(?:\.\d+)?\t.*".encode(), table):
        yield table[table.rfind(b"\n", 0, row.start()) + 1 : row.end()].decode().split("\t")


def town_name(area: Area) -> str:
    """The town's name without the region or country in its label."""
    return re.sub(r"(?: [A-Z]{2,3})?(?:, .*)?$", "", area.label)


def _towns(key: str) -> list[_Town]:
    towns = []
    for row in _rows("towns", key):
        if len(row) == 2:
            named = (other for other in _rows("towns", row[0]) if len(other) > 2 and other[-1] == row[1])
            towns += [_town(other, by_other_name=True) for other in named]
        else:
            towns.append(_town(row, by_other_name=False))
    return towns


def _town(row: list[str], *, by_other_name: bool) -> _Town:
    name, region, country, latitude, longitude, radius, thousands = row
    label = f"{name} {region}" if country in ("US", "CA", "AU", "BR") and region else name
    if country != "US":
        label += f", {_NATIONS.get(region) or _country_names()[country]}"
    area = Area(label, country, None, float(latitude), float(longitude), float(radius))
    return _Town(area, region, int(thousands) * 1000 + 500, by_other_name)


def _likeliest(towns: list[_Town], home: str | None) -> Match:
    def weight(town: _Town) -> float:
        at_home = _HOME_ADVANTAGE if town.area.country == home else 1
        return town.population * at_home / (3 if town.by_other_name else 1)

    best, *others = sorted(towns, key=weight, reverse=True)
    # Namesakes with one label cannot be told apart in a list, and neighbours are one place twice.
    offered = {best.area.label: best}
    for town in others:
        if weight(town) * _ALSO_RAN >= weight(best) and not _within(town.area, best.area):
            offered.setdefault(town.area.label, town)
    rivals = list(offered.values())[:MAX_CHOICES]
    if len(rivals) > 1 and weight(best) >= _CLEAR_LEAD * weight(rivals[1]):
        rivals = [best]
    # Other names come from every language, so one for a foreign town is often a plain word in ours.
    far_fetched = best.by_other_name and home not in (None, best.area.country)
    return Match(tuple(town.area for town in rivals), best.population // (3 if far_fetched else 1))


def _within(inner: Area, outer: Area) -> bool:
    distance = outer.km_to(inner.latitude, inner.longitude)
    return distance is not None and distance <= (outer.radius_km or 0)


@lru_cache(maxsize=256)
def _named(key: str, home: str | None) -> Match | None:
    key = _NICKNAMES.get(key, key)
    towns, regions = _towns(key), list(_rows("regions", key.removesuffix(" state")))
    # "New York" and "Washington" mean the cities; "Texas" and "Mexico" do not mean a town.
    if regions and not any(_outshines(town, key, regions) for town in towns):
        regions.sort(key=lambda row: (row[0] != (home or "US"), bool(row[1])))
        country, region, name = regions[0]
        if len(key) <= 2 and region and country != (home or "US"):
            return None
        label = f"{name}, {_country_names()[country]}" if region and country != "US" else name
        return Match((Area(label, country),), UNMISTAKABLE if len(key) > 2 else 0)
    # To someone in Britain, "Essex" is a county that we lack rather than a small town abroad.
    if any(home in (None, town.area.country) or town.population > _KNOWN_ABROAD for town in towns):
        return _likeliest(towns, home)
    return _qualified(key.split(), home)


def _outshines(town: _Town, key: str, regions: list[list[str]]) -> bool:
    if town.by_other_name:
        return key in ("new york", "queretaro")
    return town.population > 150_000 or any(
        row[:2] == [town.area.country, town.region] for row in regions[:1]
    )


def _qualified(words: list[str], home: str | None, *, typos: bool = False) -> Match | None:
    """A town followed by its region, its country, both, or the city it is part of."""
    for cut in range(len(words) - 1, 0, -1):
        name, rest = " ".join(words[:cut]), words[cut:]
        names = _corrections(name) if typos else [name if name == "la" else _NICKNAMES.get(name, name)]
        towns = _inside([town for key in names for town in _towns(key)], rest)
        if towns:
            return Match(_likeliest(towns, home).areas, UNMISTAKABLE)
    return None


def _inside(towns: list[_Town], words: list[str]) -> list[_Town]:
    if not towns or not words:
        return towns
    for cut in range(len(words), 0, -1):
        name = " ".join(words[:cut])
        regions = [row[:2] for row in _rows("regions", name)]
        if country := country_code(name):
            regions.append([country, ""])
        if name == "d c":
            regions.append(["US", "DC"])
        cities = [] if regions else [city for city in _towns(name) if city.population > 1_000_000]
        kept = [
            town
            for town in towns
            if [town.area.country, town.region] in regions
            or [town.area.country, ""] in regions
            or any(town.population < city.population and _within(town.area, city.area) for city in cities)
        ]
        if kept:
            return _inside(kept, words[cut:])
    return []


def _corrections(key: str) -> list[str]:
    return slips(key, _spellings().get(key[0], [])) if len(key) >= 5 else []


@lru_cache(maxsize=256)
def _misspelt(key: str, home: str | None) -> Match | None:
    words = key.split()
    if match := _qualified(words, home, typos=True):
        return match
    if len(words) > 1:
        for region in filter(is_region, _corrections(words[-1])):
            if match := _qualified([*words[:-1], region], home):
                return match
    # With nothing else to go on, it may well be a village that the tables lack: only a city will do.
    matches = [
        match
        for name in _corrections(key)
        if (match := _named(name, home))
        and match.prominence >= (100_000 if home in (None, match.areas[0].country) else 900_000)
    ]
    return max(matches, key=lambda match: match.prominence, default=None)


def _postcode(typed: str, home: str | None) -> Match | None:
    """A postcode, alone or beside the name of its town, region or country."""
    text = _POSTCODE_WORDS.sub(" ", fold(typed)).strip()
    found = _POSTCODE.search(text)
    if not found:
        return None
    code, beside = found[0].upper(), name_key(text[: found.start()] + " " + text[found.end() :])
    zip_row = next(_rows("zips", code[:5]), None) if found["US"] else None
    code = code[:5] if found["US"] else code
    named: tuple[Area, ...] = ()
    if zip_row and any(row[:2] == ["US", zip_row[0]] for row in _rows("regions", beside)):
        beside = "usa"
    if beside:
        match = _named(beside, home)
        if match is None:
            return None
        named = match.areas
    # With no country to go by, five digits are taken for a ZIP.
    for country in [area.country for area in named] or [home, found.lastgroup]:
        postcode = read_postcode(code, country) if country else None
        # A spreadsheet drops leading zeros but a thumb does not: "1000" is no ZIP.
        if country is None or postcode is None or postcode[0] != code[0]:
            continue
        if country == "US" and zip_row:
            latitude, longitude, radius = map(float, zip_row[1:])
            return Match((Area(postcode, "US", postcode, latitude, longitude, radius),), UNMISTAKABLE)
        if country == "US":
            return Match((Area(postcode, "US" if named or home == "US" else None, postcode),), UNMISTAKABLE)
        town = next((area for area in named if area.country == country and area.radius_km), None)
        if town:
            label = f"{postcode} {town.label}"
            area = Area(label, country, postcode, town.latitude, town.longitude, town.radius_km)
        else:
            area = Area(f"{postcode}, {_country_names().get(country, country)}", country, postcode)
        return Match((area,), UNMISTAKABLE)
    return None

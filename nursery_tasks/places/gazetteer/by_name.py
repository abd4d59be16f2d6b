"""Finding a town or a region by its name, with whatever follows it: "Fitzroy, Melbourne, Australia"."""

import re
from functools import lru_cache

from nursery_tasks.places.gazetteer.entries import POSTAL_STATES, Entry, Named, Naming, entry_at, named
from nursery_tasks.places.gazetteer.ranking import UNMISTAKABLE, Homes, Match, rank
from nursery_tasks.places.gazetteer.region_words import without_region_word
from nursery_tasks.places.gazetteer.tables import DATA, rows, rows_beginning
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.places.typos import slips
from nursery_tasks.runtime.data_files import read_data_file

_NICKNAMES = read_data_file(DATA / "nicknames.toml", dict[str, str])
_ORDINAL = re.compile(r"\b0?(\d\d?)(?: ?(?:e|er|eme|th|st|nd|rd))?(?: arrondissement)?\b")
_HAS_PARTS = 50_000  # a smaller town is not named to say where a place is
_SHORTEST_TYPO = 5
_POSTAL_NAMINGS = (Naming.OWN, Naming.ABBREVIATION)


@lru_cache(maxsize=256)
def by_name(key: str, homes: Homes) -> Match | None:
    if key in _NICKNAMES:
        return rank(_nicknamed(key), homes, placed=", " in _NICKNAMES[key])
    key = _ORDINAL.sub(r"\1", key)
    found = _bearers(key)
    if any(one.naming == Naming.OWN for one in found) or not (match := _placed(key.split(), homes)):
        # Where nothing else at home is called "Maricopa", it is the county.
        counties = [
            one for one in named(key) if one.naming == Naming.QUALIFIER and one.entry.country in homes[:1]
        ]
        match = rank(found, homes) or _placed(key.split(), homes)
        if not match and (match := rank(counties, homes)):
            return Match(match.areas, 0)
    if match and len(key) <= 2 and key.isascii() and match.areas[0].kind != "country":
        return Match(match.areas, 0) if match.areas[0].kind == "state" else None
    return match


def postal_regions(key: str) -> list[Entry]:
    """The countries of this name, and the states that addresses name."""
    return [
        entry
        for entry, naming in named(key)
        if entry.kind == "country"
        or (entry.kind == "state" and entry.country in POSTAL_STATES and naming in _POSTAL_NAMINGS)
    ]


def _bearers(key: str) -> list[Named]:
    bearers = named(key) or named(re.sub(r" (?=\d$)", " 0", key))  # "Paris 01"
    found = [one for one in bearers if one.naming != Naming.QUALIFIER]
    bare, kinds = without_region_word(re.sub("^co ", "county ", key))
    if not kinds:
        return found
    regions = [
        Named(entry, Naming.OWN)
        for entry, naming in named(bare)
        if entry.kind in kinds and naming != Naming.ABBREVIATION
    ]
    # "Provincia de Valencia" is the province, not the region around it.
    if "region" not in key:
        inner = [one.entry.key for one in regions if one.entry.kind == "county"]
        regions = [one for one in regions if one.entry.key in inner or not any(map(one.entry.holds, inner))]
    # Some towns have their county's name for another name.
    return (
        regions + [one for one in found if one.naming == Naming.OWN and one not in regions]
        if regions
        else found
    )


def _placed(words: list[str], homes: Homes, *, typos: bool = False) -> Match | None:
    """A place followed by its county, its state, its country, or the city that it is a part of."""
    for cut in range(len(words) - 1, 0, -1):
        name, rest = " ".join(words[:cut]), words[cut:]
        if not any(_surroundings(" ".join(rest[:end])) for end in range(len(rest), 0, -1)):
            continue
        # "LA CA" is not Louisiana in Canada.
        found = [
            one
            for key in (_corrections(name) if typos else [name])
            for one in _bearers(key)
            if one.naming != Naming.ABBREVIATION or len(name) > 2
        ]
        if inside := _inside(_nicknamed(name), rest) or _inside(found, rest):
            own = [one for one in inside if one.naming != Naming.REMOTE]
            return rank(own or inside, homes, placed=True)
    return None


def _nicknamed(key: str) -> list[Named]:
    name, _, region = _NICKNAMES.get(key, "").partition(", ")
    return [one for one in _inside(_bearers(name), region.split()) if not one.entry.is_region]


def _inside(found: list[Named], words: list[str]) -> list[Named]:
    if not found or not words:
        return found
    for cut in range(len(words), 0, -1):
        around = _surroundings(" ".join(words[:cut]))
        states = [outer for outer in around if outer.kind in ("state", "country")]
        # "Springfield, Ohio" is in the state, whatever lies in an Ohio County.
        for outers in (states, around):
            kept = [one for one in found if any(_lies_in(one.entry, outer) for outer in outers)]
            if kept and (kept := _inside(kept, words[cut:])):
                return kept
    return []


@lru_cache(maxsize=256)
def _surroundings(key: str) -> tuple[Entry, ...]:
    """The places of this name that others may be said to lie in."""
    found = [*named(key), *_bearers(key), *named(_NICKNAMES.get(key, "").partition(",")[0])]
    entries = [entry for entry, naming in found if naming != Naming.REMOTE]
    if country := entry_at(country_code(key)):
        entries.append(country)
    is_state = any(entry.kind == "state" and entry.country == "US" for entry in entries)
    # No German address names its Regierungsbezirk, so "Bonn, Köln" lists two cities.
    is_german_city = any(entry.kind == "town" and entry.country == "DE" for entry in entries)
    return tuple(
        entry
        for entry in dict.fromkeys(entries)
        if (entry.is_region or entry.population >= _HAS_PARTS)
        and not (entry.kind == "county" and (is_state or (is_german_city and entry.country == "DE")))
    )


def _lies_in(inner: Entry, outer: Entry) -> bool:
    if inner.key == outer.key:
        return False
    if outer.is_region:
        return outer.holds(inner.key)
    if inner.is_region or inner.country != outer.country or inner.population >= outer.population:
        return False
    # "Boulder, Denver" lists two towns; only a great city has suburbs that go by its name.
    is_suburb = inner.kind == "neighbourhood" or outer.population > UNMISTAKABLE
    return inner.parent == outer.key or (is_suburb and outer.reaches(inner))


def _corrections(key: str, country: str | None = None) -> list[str]:
    if len(key) < _SHORTEST_TYPO:
        return []
    groups = (f"{key[0]}{length}" for length in range(len(key) - 1, len(key) + 2))
    listed = (
        rows_beginning("spellings", f"{g}\t{country}\t") if country else rows("spellings", g) for g in groups
    )
    return slips(key, sorted({row[2] for group in listed for row in group}))


@lru_cache(maxsize=256)
def misspelt(key: str, homes: Homes) -> Match | None:
    """Only in the region that *key* names, or else in the person's own country."""
    words = key.split()
    if match := _placed(words, homes, typos=True):
        return match
    if len(words) > 1:
        for region in filter(postal_regions, _corrections(words[-1])):
            if match := _placed([*words[:-1], region], homes):
                return match
    home = homes[0] if homes else None
    found = [
        one
        for name in _corrections(key, home)
        for one in named(name)
        if one.naming == Naming.OWN and home in (None, one.entry.country)
    ]
    # With nothing else to go on, it may well be a village that the tables lack: only a city will do.
    match = rank(found, homes)
    return match if match and match.prominence >= 100_000 else None

"""Towns and regions. A key says where its place lies: US, US.CO, US.CO.013, US.CO.013.5574991."""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple, cast

from nursery_tasks.places.area import REGIONS, Area, Kind
from nursery_tasks.places.gazetteer.tables import row_numbered, rows, rows_beginning
from nursery_tasks.places.geometry import distance_km
from nursery_tasks.places.names import name_key

POSTAL_STATES = ("US", "CA", "AU", "BR", "MX", "GB")  # countries whose states have codes in common use

STATE_AFTER_TOWN = ("US", "CA", "AU", "BR")
_TOWN = 15_000
_CITY = 250_000


class Naming(IntEnum):
    """How surely a name means a place."""

    OWN = 0
    OTHER = 1  # a short form, or its name in another language
    REMOTE = 2  # an old name or a nickname, which is often a plain word too
    ABBREVIATION = 3
    QUALIFIER = 4  # "Cook", which means the county only after a town or beside the word for one


class Entry(NamedTuple):
    key: str
    name: str
    kind: Kind
    latitude: float
    longitude: float
    radius_km: float  # 0 for a region
    population: int  # 0 when unknown; a region's is that of its towns
    parent: str  # the key of the city that it is a part of
    told_by: str  # "state" or "county", if it has namesakes in its country
    code: str  # a state's
    members: tuple[str, ...]  # the keys of the counties that make it up, or its own

    @classmethod
    def read(cls, row: list[str]) -> "Entry":
        key, name, kind, latitude, longitude, radius, population, parent, told_by, code, members = row
        position = float(latitude), float(longitude), float(radius)
        parts = tuple(members.split()) or (key,)
        return cls(key, name, cast(Kind, kind), *position, int(population), parent, told_by, code, parts)

    @property
    def country(self) -> str:
        return self.key[:2]

    @property
    def is_region(self) -> bool:
        return self.kind in REGIONS

    def km_to(self, latitude: float, longitude: float) -> float:
        return distance_km(self.latitude, self.longitude, latitude, longitude)

    def reaches(self, other: "Entry") -> bool:
        return self.km_to(other.latitude, other.longitude) <= self.radius_km

    def holds(self, key: str) -> bool:
        """Whether the place with that key is this one, or is filed under it."""
        return key == self.key or any(f"{key}.".startswith(f"{member}.") for member in self.members)

    def area(self) -> Area:
        state = state_of(self.key)
        position = self.latitude, self.longitude, self.radius_km or None
        region = state.name if state else None
        return Area(
            self._label(state), self.country, None, *position, kind=self.kind, region=region, key=self.key
        )

    def _label(self, state: "Entry | None") -> str:
        if self.kind == "country":
            return self.name
        name = self.name
        if self.is_region and self._shares_its_name():
            name += " state" if self.kind == "state" and self.country in STATE_AFTER_TOWN else " region"
        if self.kind == "state":
            return name if self.country == "US" else f"{name}, {country_name(self.country)}"
        county = entry_at(self.key.rpartition(".")[0]) if self.told_by == "county" else None
        parts = [name]
        if self.kind == "neighbourhood" and self.country not in STATE_AFTER_TOWN:
            county = entry_at(self.parent) or county
        if county and not self.name.startswith(county.name):
            parts.append(county.name)
        if state and self.country in STATE_AFTER_TOWN:
            parts[-1] += f" {state.code}"
        elif state and self.told_by and len(parts) == 1 and self.country != "GB" and state.name != self.name:
            parts.append(state.name)
        if self.country != "US":
            parts.append(state.name if state and self.country == "GB" else country_name(self.country))
        return ", ".join(dict.fromkeys(parts))

    def _shares_its_name(self) -> bool:
        least = _CITY if self.country == "US" else _TOWN
        namesakes = (entry for entry, _ in named(name_key(self.name)) if entry.name == self.name)
        return any(
            entry.kind == "country"
            or (entry.kind == "town" and entry.country == self.country and entry.population >= least)
            for entry in namesakes
        )


class Named(NamedTuple):
    entry: Entry
    naming: Naming


@lru_cache(maxsize=256)
def named(key: str) -> tuple[Named, ...]:
    """Every place that bears this `name_key`."""
    return tuple(
        Named(Entry.read(row_numbered("places", int(reference[1:], 16))), Naming(int(reference[0])))
        for row in rows("names", key)
        for reference in row[1:]
    )


@lru_cache(maxsize=1024)
def entry_at(key: str | None) -> Entry | None:
    return next(map(Entry.read, rows("places", key)), None) if key else None


def towns_under(key: str) -> Iterator[Entry]:
    """With their neighbourhoods."""
    return (Entry.read(row) for row in rows_beginning("places", f"{key}.") if row[2] not in REGIONS)


def state_key(key: str) -> str:
    """A country's key stays as it is."""
    return ".".join(key.split(".")[:2])


def state_of(key: str) -> Entry | None:
    return entry_at(state_key(key)) if "." in key else None


def country_name(code: str) -> str:
    country = entry_at(code)
    return country.name if country else code

"""Towns and regions, keyed by where they lie: US, US.CO, US.CO.013, and that with a town's id."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from babel import Locale
from scipy.spatial import KDTree
from shapely import Point

from gazetteer.sources import ADDITIONS
from nursery_tasks.places.names import name_key

SPRAWLING = {"US", "CA", "AU", "NZ", "ZA", "SA", "AE"}
GONE = {"PPLH", "PPLQ", "PPLW", "PPLCH"}  # historical, abandoned or destroyed
EARTH_KM = 6371


@dataclass(eq=False)
class Place:
    key: str
    name: str
    kind: str
    point: tuple = (0, 0)
    population: int = 0
    radius: int = 0
    feature: str | None = None  # GeoNames' code, where known
    alternates: list = field(default_factory=list)
    names: dict = field(default_factory=dict)  # each name's key, and its `Naming`
    parent: str = ""
    told_by: str = ""
    code: str = ""
    members: tuple = ()

    @property
    def country(self):
        return self.key[:2]

    @property
    def county(self):
        return self.key.rpartition(".")[0]

    @property
    def state(self):
        return ".".join(self.key.split(".")[:2])

    def call(self, name, naming):
        if key := name_key(name):
            self.names[key] = min(naming, self.names.get(key, naming))


def distance_km(a, b):
    return 111.2 * math.hypot(a[0] - b[0], (a[1] - b[1]) * math.cos(math.radians(a[0])))


def in_space(points):
    """As x, y and z in km, so that a k-d tree measures real distances."""
    north, east = np.radians(np.array(points, dtype=float)).T
    return EARTH_KM * np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]


def tree_of(places):
    return KDTree(in_space([place.point for place in places]))


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def middle_of(points):
    return tuple(median(axis) for axis in zip(*points, strict=True))


def town_radius(population, country, zip_distances=()):
    dense = 2 + 0.010 * math.sqrt(population)
    distances = sorted(distance for distance in zip_distances if distance < 50)
    if len(distances) >= 5:
        radius = max(dense, distances[int(len(distances) * 0.9)] + 3)
    else:
        radius = 3 + 0.018 * math.sqrt(population) if country in SPRAWLING else dense
    return math.ceil(min(45, max(5 if country in SPRAWLING else 4, radius)))


def read_regions(sources):
    regions = {}
    for code, country in sources.countries.items():
        name = Locale("en").territories.get(code, country["name"]).removesuffix(" SAR China")
        regions[code] = Place(code, name, "country", population=country["population"])
    for key, name in sources.region_names().items():
        if key[:2] in regions:
            kind = "state" if key.count(".") == 1 else "county"
            regions[key] = Place(key, ADDITIONS["renamed"].get(key, name), kind, alternates=[name])
    for fips, (name, _) in connecticut(sources).items():
        regions[f"US.CT.{fips[2:]}"] = Place(f"US.CT.{fips[2:]}", f"{name} County", "county")
    return regions


def connecticut(sources):
    """People still name its counties, which GeoNames has given up for planning regions."""
    return {fips: county for fips, county in sources.us_outlines.items() if re.fullmatch(r"09\d{3}", fips)}


def read_towns(sources, regions):
    counties, features, old_counties = sources.counties_of_towns(), sources.features(), connecticut(sources)
    towns = []
    for row in sources.towns():
        number, country, point = row["geonameid"], row["countrycode"], (row["latitude"], row["longitude"])
        feature, earlier = features.get(number, (None, ""))
        state = f"{country}.{row['admin1code']}"
        known = (key for key in (counties.get(number, ""), earlier) if key in regions)
        county = next((key for key in known if key.startswith(f"{state}.")), f"{state}.")
        if state == "US.CT":
            away = {fips: edge.distance(Point(point[::-1])) for fips, (_, edge) in old_counties.items()}
            county = f"US.CT.{min(away, key=away.get)[2:]}"
        if feature not in GONE or row["population"] >= 5000:
            radius = town_radius(row["population"], country)
            town = Place(f"{county}.{number}", row["name"], "town", point, row["population"], radius, feature)
            town.alternates = row["alternatenames"]
            towns.append(town)
    return towns


def towns_by_region(regions, towns):
    inside = defaultdict(list)
    for town in towns:
        for key in (town.country, town.state, town.county):
            inside[key].append(town)
    return {
        key: [town for part in region.members or [key] for town in inside[part]]
        for key, region in regions.items()
    }


def settle_regions(regions, towns):
    """Those that have towns, each with its middle and its people."""
    for state, wholes in ADDITIONS["counties"].items():
        for name, codes in wholes.items():
            members = tuple(f"{state}.{code}" for code in codes.split())
            same = (key for key in members if name_key(name) == name_key(regions[key].name))
            key = next(same, f"{state}.{name_key(name).replace(' ', '-')}")
            regions[key] = Place(key, name, "county", members=members)
    settled = {}
    for key, inside in towns_by_region(regions, towns).items():
        if not inside:
            continue
        region = settled[key] = regions[key]
        points = [town.point for town in inside]
        axes = list(zip(*points, strict=True))
        # Far islands, or the date line, would put the middle of the extent in the sea.
        scattered = region.kind == "country" or max(axes[1]) - min(axes[1]) > 90
        region.point = middle_of(points) if scattered else tuple((min(a) + max(a)) / 2 for a in axes)
        region.population = region.population or sum(town.population for town in inside if not town.parent)
        region.population = region.population or max(town.population for town in inside)
    return settled


def place_rows(places):
    for place in places:
        digits = 2 if place.population >= 15_000 and place.kind == "town" else 3
        point = (f"{round(degrees, digits):g}" for degrees in place.point)
        population = int(float(f"{place.population:.3g}"))
        rest = place.parent, place.told_by, place.code, " ".join(place.members)
        yield place.key, place.name, place.kind, *point, place.radius, population, *rest


def square_rows(towns):
    squares = grouped(towns, lambda town: f"{int(town.point[0])} {int(town.point[1])}")
    for square, inside in squares.items():
        yield square, *sorted({town.county for town in inside})

"""Postcodes, and the places that only they name."""

import math
import re
import zlib
from collections import Counter
from dataclasses import dataclass

import zipcodes
from scipy.spatial import KDTree

from gazetteer.places import Place, distance_km, grouped, in_space, middle_of, town_radius, tree_of
from nursery_tasks.places.gazetteer.entries import Naming
from nursery_tasks.places.names import name_key

# The Emirates' are building numbers; ZIPs come from a fuller source.
LEFT_OUT = {"AE", "US"}
ROUGH_POINTS = {"IN", "PT", "SE", "BR"}
VILLAGES_NAMED = {"GB", "AU", "NZ"}
NEIGHBOURHOODS_NAMED = {"MX", "IN", "ZA"}
NUMBERED_DISTRICT = re.compile(r"(?:Paris|Lyon|Marseille|Dublin) \d\d?W?")


@dataclass(slots=True)
class Postcode:
    country: str
    code: str
    point: tuple
    places: list  # each a name and a point
    state: str  # as the source writes it
    county: str = ""  # a key
    radius: int = 0
    streets: bool = True  # not only boxes, or one firm's


def read_postcodes(sources, towns, regions):
    rows = (row for row in sources.postcodes() if row["country_code"] not in LEFT_OUT and row["latitude"])
    postcodes = []
    for (country, code), same in grouped(rows, lambda row: (row["country_code"], bare_code(row))).items():
        places = [(row["city"] or "", (row["latitude"], row["longitude"])) for row in same]
        exact = [point for name, point in places if NUMBERED_DISTRICT.fullmatch(name)]
        point = middle_of(exact or [point for _, point in places])
        postcodes.append(Postcode(country, code, point, places, same[0]["state"] or ""))
    for row in zipcodes.list_all():
        if float(row["lat"] or 0) and row["zip_code_type"] != "MILITARY":
            point = float(row["lat"]), float(row["long"])
            places = [(row["city"], point)] if row["active"] else []
            streets = row["zip_code_type"] == "STANDARD"
            postcodes.append(Postcode("US", row["zip_code"], point, places, row["state"], streets=streets))
    by_country = grouped(towns, lambda town: town.country)
    for country, codes in grouped(postcodes, lambda postcode: postcode.country).items():
        measure(codes, country)
        if country != "US":
            find_counties(codes, by_country[country], country)
    place_zips([postcode for postcode in postcodes if postcode.country == "US"], towns, regions)
    return postcodes


def bare_code(row):
    code = re.sub(
        rf" CEDEX.*| (?:SP|AIR|CITYSSIMO)\b.*|^(?:{row['country_code']}|L)[- ]", "", row["postal_code"]
    )
    return re.sub("[ -]", "", code.upper())


def measure(postcodes, country):
    """A postcode has no outline, but it seldom reaches past its sixth-nearest neighbour's centre."""
    tree = KDTree(in_space(sorted({postcode.point for postcode in postcodes if postcode.streets})))
    distances, _ = tree.query(
        in_space([postcode.point for postcode in postcodes]), k=[7], distance_upper_bound=40
    )
    for postcode, (km,) in zip(postcodes, distances, strict=True):
        postcode.radius = max(5 if country in ROUGH_POINTS else 2, math.ceil(min(km, 39)) + 1)


def find_counties(postcodes, towns, fallback):
    """That of the nearest town: one of the postcode's own name, or else one in the state that it names."""
    if not towns:
        for postcode in postcodes:
            postcode.county = f"{fallback}..".rsplit(".", fallback.count("."))[0]
        return
    count = list(range(1, min(8, len(towns)) + 1))
    _, nearest = tree_of(towns).query(in_space([postcode.point for postcode in postcodes]), k=count)
    votes = Counter((code.state, towns[row[0]].state) for code, row in zip(postcodes, nearest, strict=True))
    states = {name: key for (name, key), _ in reversed(votes.most_common())}
    for postcode, numbers in zip(postcodes, nearest.tolist(), strict=True):
        near = [towns[number] for number in numbers]
        near = [town for town in near if town.state == states[postcode.state] and postcode.state] or near
        names = {name for name, _ in postcode.places}
        postcode.county = next((town for town in near if town.name in names), near[0]).county


def place_zips(zips, towns, regions):
    """Give each ZIP its county, and each town the reach of its ZIPs."""
    by_state = grouped(towns, lambda town: town.state)
    counties = {
        (region.state, name_key(region.name)): key for key, region in regions.items() if key.count(".") == 2
    }
    written = {row["zip_code"]: name_key(row["county"] or "") for row in zipcodes.list_all()}
    for state, codes in grouped(zips, lambda postcode: f"US.{postcode.state}").items():
        find_counties(codes, by_state[state], state)
        for postcode in codes:
            postcode.county = counties.get((state, written[postcode.code]), postcode.county)
    named = grouped(
        (z for z in zips if z.places and z.streets), lambda z: (f"US.{z.state}", name_key(z.places[0][0]))
    )
    for town in towns:
        if own := named.get((town.state, name_key(town.name))):
            town.radius = town_radius(town.population, "US", [distance_km(town.point, z.point) for z in own])


def add_postal_places(towns, postcodes):
    known = grouped(
        ((key, town) for town in towns for key in town.names), lambda pair: (pair[1].country, pair[0])
    )
    cities = [town for town in towns if town.population >= 200_000]
    tree = tree_of(cities)
    wanted = VILLAGES_NAMED | NEIGHBOURHOODS_NAMED | {"US"}
    rows = (
        (postcode, re.sub(r" \(.*| [BSH]\.?O\.?$", "", name), point)
        for postcode in postcodes
        for name, point in postcode.places
        if postcode.country in wanted or NUMBERED_DISTRICT.fullmatch(name)
    )
    added = {}
    for (_, name), same in grouped(rows, lambda row: (row[0].county, row[1])).items():
        postcode, point, key = same[0][0], middle_of([row[2] for row in same]), name_key(name)
        country, numbered = postcode.country, NUMBERED_DISTRICT.fullmatch(name)
        namesakes = known.setdefault((country, key), [])
        if not key or (re.search(r"\d", name) and not numbered) or postcode.county.endswith(".."):
            continue
        if any(distance_km(point, town.point) < (50 if country == "US" else 25) for _, town in namesakes):
            continue
        if country in NEIGHBOURHOODS_NAMED:
            km, number = tree.query(in_space([point])[0])
            if km > 0.6 * cities[number].radius:
                continue
        place = Place(f"{postcode.county}.n{zlib.crc32(key.encode()) % 0x10000:x}", name, "town", point)
        if country == "US":
            streets = [distance_km(point, row[2]) for row in same if row[0].streets]
            place.population = 4000 * max(0, len(streets) - 1)
            place.radius, place.feature = town_radius(place.population, country, streets), "PPL"
        else:
            place.radius = town_radius(0, country)
            place.feature = "PPLX" if numbered or country in NEIGHBOURHOODS_NAMED else None
        place.call(re.sub(r" 0(?=\d)", " ", name), Naming.OWN)
        while place.key in added:
            place.key += "x"
        added[place.key] = place
        namesakes.append((key, place))
    return list(added.values())


def postcode_rows(postcodes):
    for postcode in postcodes:
        digits = 3 if postcode.country == "US" or (postcode.radius < 4 and len(postcode.code) < 6) else 2
        point = (f"{round(degrees, digits):g}" for degrees in postcode.point)
        yield f"{postcode.country} {postcode.code}", postcode.county[3:], *point, postcode.radius

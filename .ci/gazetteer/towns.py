"""Which towns are parts of others, and which need their region to be told apart."""

import math

from gazetteer.places import distance_km, grouped, in_space, tree_of
from gazetteer.sources import ADDITIONS
from nursery_tasks.places.names import name_key


def find_parents(towns):
    by_name = {(town.state, town.name): town for town in sorted(towns, key=lambda town: town.population)}
    wholes = {
        f"{state}.{code}": by_name[state, name]
        for state, cities in ADDITIONS["cities"].items()
        for name, codes in cities.items()
        for code in codes.split()
    }
    cities = [town for town in towns if town.population >= 5000 and town.feature != "PPLX"]
    around = tree_of(cities).query_ball_point(in_space([town.point for town in towns]), 45)
    for town, numbers in zip(towns, around, strict=True):
        parent = wholes.get(town.county)
        if parent is None and (town.feature in ("PPLX", None) or town.country == "AU"):
            near = (cities[number] for number in numbers)
            parent = max(
                (city for city in near if is_part(town, city)),
                key=lambda city: (city.county == town.county, city.population),
                default=None,
            )
        if parent and parent is not town:
            town.parent = parent.key
    add_listed_parts(towns)
    for town in towns:
        # A borough such as Brooklyn has addresses of its own, and so does an Australian town far from a city.
        borough = town.feature not in ("PPLX", None) and town.population >= 100_000
        if (town.parent and not borough) or (town.feature == "PPLX" and town.country != "AU"):
            town.kind = "neighbourhood"
            town.radius = min(8, math.ceil(1.5 + 0.007 * math.sqrt(town.population)))


def add_listed_parts(towns):
    for county, cities in ADDITIONS["parts"].items():
        by_name = {name_key(town.name): town for town in towns if town.county == county}
        for name, parts in cities.items():
            city = by_name[name_key(name)]
            for part in filter(None, (by_name.get(name_key(part)) for part in parts.split(","))):
                part.parent = city.key
                city.radius = max(city.radius, math.ceil(distance_km(city.point, part.point)) + 3)


def is_part(town, city):
    if city.state != town.state or city.population <= 2 * town.population:
        return False
    share = distance_km(town.point, city.point) / city.radius
    if town.feature == "PPLX" or (town.country == "AU" and city.population >= 1_000_000):
        return share <= 1
    # Newer than the file that marks neighbourhoods, or known only by a postcode.
    large = city.population >= max(100_000, 5 * town.population)
    same_county = city.county == town.county or city.county.endswith(".")
    return town.feature is None and large and share <= (0.8 if same_county else 0.4)


def mark_namesakes(towns):
    for (country, _), namesakes in grouped(towns, lambda town: (town.country, name_key(town.name))).items():
        first, *others = sorted(namesakes, key=lambda town: -town.population)
        for town in namesakes:
            rivals = [other for other in namesakes if other is not town]
            if town is first:
                rivals = [other for other in others if other.population * 5 > town.population]
            if any(other.state == town.state for other in rivals) and not (town is first and country == "US"):
                town.told_by = "county"
            elif rivals:
                town.told_by = "state"

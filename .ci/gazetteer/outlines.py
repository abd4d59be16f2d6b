"""Regions' outlines. Natural Earth's are joined to GeoNames' regions by the towns that lie in them."""

import json
from collections import Counter, defaultdict
from itertools import pairwise

import shapely

from gazetteer.naming import LANGUAGES
from gazetteer.places import grouped, towns_by_region

AGREEMENT = 0.92  # of towns; below it the border has moved since the map was drawn
COAST = 0.03  # degrees that a town may lie outside a simplified outline
TOLERANCE = 0.004


def outlines_of(sources, regions, towns):
    """Each region's shape, and the names that the map has for it."""
    outlines, names = world_outlines(sources, regions, [town for town in towns if town.country != "US"])
    states = {
        region.name: key for key, region in regions.items() if key[:2] == "US" and region.kind == "state"
    }
    for fips, (_, outline) in sources.us_outlines.items():
        state = states.get(sources.us_outlines[fips[:2]][0])
        key = f"{state}.{fips[2:]}".rstrip(".")
        if key in regions:
            outlines[key] = outline
    for key, region in regions.items():
        if region.country == "US" and region.members:
            outlines[key] = shapely.union_all([outlines[member] for member in region.members])
    return outlines, names


def world_outlines(sources, regions, towns):
    shapes = sources.world_outlines()
    towns_of, inside = grouped(towns, lambda town: town.country), towns_by_region(regions, towns)
    regions_of = grouped(regions.values(), lambda region: region.country)
    outlines, names = {}, defaultdict(list)
    for country, rows in grouped(shapes, lambda row: row[0]["iso_a2"]).items():
        if country == "US":
            for record, _ in rows:
                names[f"US.{record['postal']}"] += names_in(record)
        if not (its_towns := towns_of[country]):
            continue
        points = shapely.points([town.point[::-1] for town in its_towns])
        pairs = shapely.STRtree([row[1] for row in rows]).query_nearest(points, COAST, all_matches=False)
        shape_of = {its_towns[town]: shape for town, shape in pairs.T.tolist()}
        held = Counter(shape_of.values())
        # A shape without towns goes with the town nearest to it.
        empty = {
            n: its_towns[shapely.distance(points, row[1].centroid).argmin()]
            for n, row in enumerate(rows)
            if not held[n]
        }
        taken = set()
        for region in sorted(regions_of[country], key=lambda region: region.key):
            if region.kind == "country":
                continue
            own = Counter(shape_of[town] for town in inside[region.key] if town in shape_of)
            parts = sorted(shape for shape, count in own.items() if count > held[shape] / 2)
            agreed = sum(own[shape] for shape in parts)
            if not parts or agreed < AGREEMENT * max(own.total(), sum(held[shape] for shape in parts)):
                continue
            if region.kind == "county" and (tuple(parts) in taken or agreed < 3):
                continue
            taken.add(tuple(parts))
            if len(parts) == 1:
                names[region.key] += names_in(rows[parts[0]][0])
            parts += [shape for shape, town in empty.items() if region.key == town.state]
            outlines[region.key] = shapely.union_all([rows[shape][1] for shape in parts])
    return outlines, names


def names_in(record):
    columns = ["name", *(f"name_{language}" for language in (*LANGUAGES, "ru", "ja", "zh"))]
    return [record[column] for column in columns if record[column]] + (record["name_local"] or "").split("|")


def outline_rows(outlines):
    for key, outline in outlines.items():
        parts = shapely.get_parts(shapely.get_parts(outline.simplify(TOLERANCE)))
        polygons = [
            [steps(ring) for ring in (part.exterior, *part.interiors)]
            for part in parts
            if part.geom_type == "Polygon" and not part.is_empty
        ]
        if polygons:
            yield key, json.dumps(polygons, separators=(",", ":"))


def steps(ring):
    """From each point to the next, east then north, in thousandths of a degree."""
    points = [(0, 0), *((round(x * 1000), round(y * 1000)) for x, y in ring.coords)]
    return [b - a for start, end in pairwise(points) for a, b in zip(start, end, strict=True)]

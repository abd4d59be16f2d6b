"""Reads the operator's own outline from a GeoJSON file."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from nursery_tasks.places.outline import Extent, Point, Polygon, Ring, square_km
from nursery_tasks.runtime.bad_input import BadInput

MAX_BYTES = 30 * 2**20
MAX_POINTS = 200_000
_LAST_LATITUDE = 85  # where web maps end
LONGITUDE_FIRST = "GeoJSON gives the longitude first, as in [-105.28, 40.02]."
_EXPORT = "Export it as GeoJSON in WGS 84 (EPSG:4326)."
# NAD83 and ETRS89 are degrees too, and within two metres of WGS 84.
_DEGREES = re.compile(r"(?i)\b(CRS:?8[34]h?|4326|4979|4269|4258|WGS ?84)$")
_MEMBERS = {"FeatureCollection": "features", "GeometryCollection": "geometries"}
_NO_AREA = ("Point", "MultiPoint", "LineString", "MultiLineString")
_OTHER_FORMATS = {
    b"<": "KML or other XML",
    b"PK": "a ZIP or KMZ archive",
    b"\x1f\x8b": "compressed with gzip",
    b"\x00\x00\x27\x0a": "a shapefile",
    b"SQLite": "a GeoPackage",
}


def read_polygons(path: Path) -> tuple[list[Polygon], int]:
    """Also how many features were left out for having no area. Raises ``BadInput``."""
    shapes = list(_shapes(_parse(path), ""))
    if not (polygons := [shape for shape in shapes if shape]):
        found = "only points, lines or empty features" if shapes else "nothing"
        raise BadInput(f"It holds {found}. An area is a Polygon or a MultiPolygon.")
    if (points := sum(len(ring) for polygon in polygons for ring in polygon)) > MAX_POINTS:
        raise BadInput(f"It has {points:,} points, and the most is {MAX_POINTS:,}. Simplify the outline.")
    return polygons, len(shapes) - len(polygons)


def _parse(path: Path) -> object:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"It cannot be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise BadInput(f"It is larger than {MAX_BYTES // 2**20} MB. Simplify the outline.")
    if not content.strip():
        raise BadInput("It is empty.")
    for start, name in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise BadInput(f"It is {name}. {_EXPORT}")
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            raise BadInput(
                f"More follows the first object, on line {error.lineno}. Make one FeatureCollection."
            ) from None
        raise BadInput(
            f"It is not JSON: {error.msg}, on line {error.lineno}, column {error.colno}."
        ) from None
    except UnicodeDecodeError:
        raise BadInput("It is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError):
        raise BadInput(f"It is not GeoJSON. {_EXPORT}") from None


def _shapes(value: object, where: str, depth: int = 0) -> Iterator[Polygon | None]:
    """None stands for a feature with no area."""
    kind = value.get("type") if isinstance(value, dict) else None
    if not isinstance(value, dict) or not isinstance(kind, str) or depth > 5:
        raise BadInput(f'{where}It is not GeoJSON: an object with a "type" is expected. {_EXPORT}')
    _check_system(value.get("crs"))
    if kind in _MEMBERS:
        for number, member in enumerate(_list(value.get(_MEMBERS[kind]), where, _MEMBERS[kind]), start=1):
            yield from _shapes(member, where or f"Feature {number}: ", depth + 1)
    elif kind == "Feature" and value.get("geometry"):
        yield from _shapes(value["geometry"], where, depth + 1)
    elif kind == "Feature" or kind in _NO_AREA:
        yield None
    elif kind in ("Polygon", "MultiPolygon"):
        coordinates = _list(value.get("coordinates"), where, "coordinates")
        for rings in coordinates if kind == "MultiPolygon" else [coordinates]:
            yield [_ring(ring, where) for ring in _list(rings, where, "coordinates")] or None
    else:
        name = "TopoJSON" if kind == "Topology" else f"of the type {kind[:40]!r}"
        raise BadInput(f"{where}It is {name}, not a Polygon, MultiPolygon, Feature or FeatureCollection.")


def _check_system(system: object) -> None:
    properties = system.get("properties") if isinstance(system, dict) else None
    name = (properties.get("name") or properties.get("code")) if isinstance(properties, dict) else system
    if system and not _DEGREES.search(str(name)):
        raise BadInput(f"Its coordinates are in the system {str(name)[:60]!r}. {_EXPORT}")


def _list(value: object, where: str, name: str) -> list[object]:
    if not isinstance(value, list):
        raise BadInput(f'{where}"{name}" is missing, or its brackets are not nested as its type requires.')
    return value


def _ring(value: object, where: str) -> Ring:
    ring = [_point(point, where) for point in _list(value, where, "coordinates")]
    if len(set(ring)) < 3:
        raise BadInput(f"{where}A ring has fewer than three different points.")
    west, south, east, north = Extent.around(ring)
    first = list(ring[0])
    if max(-south, north) > 180 or max(-west, east) > 360:
        raise BadInput(f"{where}{first} is not in degrees: the coordinates look projected. {_EXPORT}")
    if max(-south, north) > _LAST_LATITUDE:
        latitude = max(south, north, key=abs)
        raise BadInput(
            f"{where}{latitude:g} is no latitude on a map: the coordinates look swapped. {LONGITUDE_FIRST}"
        )
    if max(-west, east) > 180:
        raise BadInput(f"{where}{max(west, east, key=abs):g} is no longitude. They run from -180 to 180.")
    if any(180 < abs(one[0] - other[0]) < 360 for one, other in zip(ring, [*ring[1:], ring[0]], strict=True)):
        raise BadInput(f"{where}It crosses the 180th meridian. Cut it there into two polygons.")
    if square_km([ring]) < 1e-5:
        raise BadInput(f"{where}A ring encloses no ground: its points are on a line, or it crosses itself.")
    return ring


def _point(value: object, where: str) -> Point:
    """A height, if there is one, is left out."""
    numbers = _list(value, where, "coordinates")[:2]
    match numbers:
        case [bool(), _] | [_, bool()]:
            pass
        case [int() | float() as x, int() | float() as y] if abs(x) < 1e12 and abs(y) < 1e12:
            return x, y
        case [list(), *_]:
            _list(None, where, "coordinates")
    raise BadInput(f"{where}{json.dumps(numbers)[:60]} is not two numbers. {LONGITUDE_FIRST}")

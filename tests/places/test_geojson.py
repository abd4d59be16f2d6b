import json

import pytest

from nursery_tasks.places import geojson
from nursery_tasks.places.geojson import read_polygons
from nursery_tasks.places.outline import Extent
from nursery_tasks.places.own_area import own_area
from nursery_tasks.places.region import region_of
from nursery_tasks.runtime.bad_input import BadInput


def ring(*extent):
    corners = [list(corner) for corner in Extent(*extent).corners]
    return [*corners, corners[0]]


def polygon(*rings, **more):
    return {"type": "Polygon", "coordinates": rings, **more}


def feature(geometry):
    return {"type": "Feature", "properties": None, "geometry": geometry}


def collection(*geometries, **more):
    return {"type": "FeatureCollection", "features": list(map(feature, geometries)), **more}


def system(name):
    return {"type": "name", "properties": {"name": name}}


def swapped(points):
    return [point[::-1] for point in points]


OUTER, HOLE = ring(-105.3, 40, -105.2, 40.1), ring(-105.26, 40.04, -105.24, 40.06)
SHAPE, POINT = polygon(OUTER, HOLE), {"type": "Point", "coordinates": [-105, 40]}


@pytest.fixture
def read(tmp_path):
    def read(content, homes=("US",)):
        path = tmp_path / "area.geojson"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return own_area("area", geojson.read_polygons(path)[0], homes)

    return read


@pytest.mark.parametrize(
    "content",
    [
        SHAPE,
        feature(SHAPE),
        collection(POINT, SHAPE, None),
        collection(SHAPE, SHAPE, crs=system("urn:ogc:def:crs:OGC:1.3:CRS84")),
        collection(SHAPE, crs=system("urn:ogc:def:crs:EPSG::4269")),
        {"type": "MultiPolygon", "coordinates": [[OUTER, HOLE], [ring(-104, 39, -103.99, 39.01)]]},
        {"type": "GeometryCollection", "geometries": [SHAPE]},
        polygon(OUTER[:0:-1], [[*point, 1655] for point in HOLE]),
        json.dumps(SHAPE).encode("utf-8-sig"),
        json.dumps(SHAPE).encode("utf-16"),
    ],
)
def test_every_form_gives_the_same_ground(read, content):
    area = read(content)
    ground = region_of(area).ground
    assert (area.kind, area.country, area.region) == ("outline", "US", "Colorado")
    assert [ground.contains(north, -105.25) for north in (40.02, 40.05, 40.11)] == [True, False, False]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" ", "empty"),
        (b'<?xml version="1.0"?><kml/>', "KML"),
        (b"PK\x03\x04", "ZIP"),
        (b'{"type": "Polygon",\n"coordinates": [', "not JSON.*line 2"),
        (b"{}\n{}", "one FeatureCollection"),
        (b"[" * 100_000, "not GeoJSON"),
        ([OUTER], "not GeoJSON"),
        ({"type": "Topology"}, "TopoJSON"),
        (collection(), "holds nothing"),
        (collection(POINT), "only points"),
        (polygon(*OUTER), "not nested"),
        (polygon([OUTER]), "not nested"),
        (collection(SHAPE, polygon(OUTER[:2])), "Feature 2: .*fewer than three"),
        (polygon([[0, 0], [1, 0], [2, 0]]), "encloses no ground"),
        (polygon([["a", 40], *OUTER]), "not two numbers"),
        (polygon([[float("nan"), 40], *OUTER]), "not two numbers"),
        (polygon(swapped(OUTER)), "-105.3 is no latitude.*swapped"),
        (polygon(swapped(ring(-74.1, 40.6, -73.9, 40.8))), "far from any town.*swapped"),
        (polygon(ring(476000, 4428000, 477000, 4429000)), "projected"),
        (polygon(OUTER, crs=system("urn:ogc:def:crs:EPSG::3857")), "EPSG::3857"),
        (polygon(ring(254, 40, 255, 41)), "255 is no longitude"),
        (polygon(ring(179, -17, -179, -16)), "180th meridian"),
    ],
)
def test_a_refusal_names_the_cause(read, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


def test_a_swap_that_lands_in_another_country_is_noticed(read):
    rome = polygon(swapped(ring(12.4, 41.8, 12.6, 42)))
    with pytest.raises(BadInput, match=r"swapped.*--country DJ"):
        read(rome, ("IT",))
    assert read(rome, ("DJ", "IT")).country == "DJ"


@pytest.mark.parametrize(("cap", "cause"), [("MAX_POINTS", "has 10 points"), ("MAX_BYTES", "larger than")])
def test_the_size_is_capped(read, monkeypatch, cap, cause):
    monkeypatch.setattr(geojson, cap, 9)
    with pytest.raises(BadInput, match=cause):
        read(SHAPE)


@pytest.mark.parametrize("point", ["[true, 40]", "[-105, false]"])
def test_true_and_false_are_no_coordinates(tmp_path, point):
    file = tmp_path / "area.geojson"
    file.write_text(f'{{"type": "Polygon", "coordinates": [[{point}, [-104, 40], [-104, 41]]]}}')
    with pytest.raises(BadInput, match="is not two numbers"):
        read_polygons(file)

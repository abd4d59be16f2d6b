import cattrs
import pytest

from nursery_tasks.clients.boundaries import boundary_of
from nursery_tasks.clients.overlap import areas_to_search, overlap
from nursery_tasks.clients.territory_areas import areas_of
from nursery_tasks.clients.typed_territory import TerritoryReader
from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import locate, tables
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.territory_boundary import Boundary
from nursery_tasks.runtime.bad_input import Notes


def territory(typed):
    parts = TerritoryReader(None, "US", "", Notes()).read(typed)
    return Territory([p for p in parts if isinstance(p, str)], [p for p in parts if isinstance(p, Area)])


def area(typed):
    if isinstance(typed, tuple):
        return Area("", None, None, *typed, kind="pin")
    (found,) = locate(typed, "US")
    return found


BOULDER, MIAMI = (40.0176, -105.2797, 3), (25.77, -80.19, 5)


@pytest.mark.parametrize(
    ("typed", "whole", "part", "none"),
    [
        (
            "Colorado",
            ["80302", "Denver", "Weld County CO", "Colorado", BOULDER],
            ["USA", (41.0, -104.8, 20), "Xyzzyville"],
            ["82001", "Cheyenne WY", "Utah", "Cook County IL", "Bavaria", "SW1A 1AA", MIAMI],
        ),
        (
            "Boulder CO",
            ["Boulder CO", BOULDER],
            ["80302", "Boulder County CO", "Colorado"],
            ["80202", "Denver", "Longmont CO", "Weld County CO", "Texas", MIAMI],
        ),
        (
            "80301-80304",
            ["80302"],
            ["Boulder CO", "Boulder County CO", "Colorado", BOULDER],
            ["80305", "Denver", "Longmont CO", "Texas", "Munich", "Cairo Egypt", MIAMI],
        ),
        ("80027", [], ["Louisville CO", "Superior CO"], ["Boulder CO"]),
        (
            "SW",
            ["SW1A 1AA", "SW19"],
            ["London UK", "England"],
            ["SE1", "S1 2HE", "Leeds UK", "Scotland", "Denver"],
        ),
        ("E1 6AN", ["E1 6AN"], ["E1", "London UK"], ["E11", "E1 7AA"]),
        ("New York City", ["Brooklyn NY"], ["Kings County NY"], ["Newark NJ"]),
        ("Germany", ["Bavaria", "Munich", (48.14, 11.58, 5)], [], ["Vienna Austria", "80302", MIAMI]),
    ],
)
def test_every_kind_of_area_meets_every_kind_of_territory(typed, whole, part, none):
    own = territory(typed)
    expected = dict.fromkeys(whole, "WHOLE") | dict.fromkeys(part, "PART") | dict.fromkeys(none, "NONE")
    assert {one: overlap(area(one), own, "US").name for one in expected} == expected


def test_of_a_region_only_the_territory_is_searched():
    own = territory("80302; 10001; Denver; Weld County CO; Utah")
    found = areas_to_search([area("Colorado")], own, "US")
    assert {one.label for one in found} == {"80302", "Denver CO", "Weld County CO"}


def test_a_whole_territory_is_searched_once():
    labels = [one.label for one in areas_of(territory("80302; Denver; Colorado; 10001-10003; SW"), "US")]
    assert {"Colorado", "10001", "10002", "10003", "SW19, United Kingdom"} < set(labels)
    assert not {"80302", "Denver CO"} & set(labels)


@pytest.mark.parametrize(
    ("name", "city", "postcode", "point", "inside"),
    [
        ("Colorado", "Nowhere", None, (39.0, -105.0), True),
        ("Colorado", "Cheyenne, WY", "82001", (41.14, -104.82), False),
        ("Colorado", "Boulder, CO", "80302", (None, None), True),
        ("Colorado", "Lafayette, LA", "70501", (None, None), False),
        ("Kansas", "Kansas City, MO", "64102", (39.1, -94.612), False),
        ("Missouri", "Kansas City, MO", "64102", (39.1, -94.612), True),
        ("Boulder CO", "Boulder, CO", "80301", (40.07, -105.2), True),
        ("Boulder CO", "Louisville, CO", "80027", (39.99, -105.2), False),
        ("Boulder CO", "Boulder, MT", "59632", (46.2, -112.1), False),
        ("Boulder CO", None, None, (40.02, -105.28), True),
        ("Boulder County CO", "Golden, CO", "80401", (39.75, -105.22), False),
        ("New York City", "Brooklyn, NY", "11201", (40.69, -73.99), True),
        ("Munich", "München", "80331", (48.14, 11.58), True),
        ("Bavaria", "München", "80331", (48.14, 11.58), True),
        ("Bavaria", "Ulm", "89073", (48.399, 9.992), False),
    ],
)
def test_a_stored_boundary_tells_inside_from_outside(name, city, postcode, point, inside, monkeypatch):
    stored = cattrs.structure(cattrs.unstructure(boundary_of(area(name))), Boundary)
    place = Place("A", city=city, postcode=postcode, latitude=point[0], longitude=point[1])
    monkeypatch.setattr(tables, "_index", None)  # Bulk work must not need the gazetteer.
    assert stored.contains(place) == inside

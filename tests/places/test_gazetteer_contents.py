import random

import pytest

from nursery_tasks.places.gazetteer import (
    Whereabouts,
    locate,
    nearest_town,
    postcodes_beginning,
    postcodes_between,
    postcodes_in,
    rings_of,
    tables,
    towns_in,
    whereabouts,
    within,
)
from nursery_tasks.places.outline import Outline


def place(typed):
    (area,) = locate(typed, "US")
    return area


def test_a_regions_towns_come_largest_first_without_their_parts():
    towns = towns_in(place("New York state"))
    labels, people = [town.label for town, _ in towns], [people for _, people in towns]
    assert labels[:2] == ["New York City NY", "Buffalo NY"] and "Brooklyn NY" not in labels
    assert people == sorted(people, reverse=True)
    assert towns_in(place("Boulder CO")) == []


@pytest.mark.parametrize(
    ("region", "inside", "outside"),
    [
        ("Boulder County", "Longmont CO", "Golden CO"),
        ("Texas", "Austin TX", "Shreveport LA"),
        ("Bayern", "München", "Stuttgart, Germany"),
        ("Kent, England", "Gillingham, Medway", "Hastings, England"),
        ("Yorkshire, England", "Leeds, England", "Manchester, England"),
        ("Île-de-France", "Versailles, France", "Chartres, France"),
        ("Andalucía, Spain", "Sevilla, Spain", "Murcia, Spain"),
        ("Boulder County", "80302", "80202"),
        ("Bayern", "80331 Germany", "70173 Germany"),
        ("Colorado", "Boulder County", "Cook County IL"),
    ],
)
def test_keys_and_outlines_agree_on_what_is_inside(region, inside, outside):
    region, inside, outside = map(place, (region, inside, outside))
    assert within(inside, region) and not within(outside, region) and not within(region, inside)
    outline = Outline(rings_of(region))
    for area in (inside, outside):
        assert outline.contains(area.latitude, area.longitude) == (area is inside)
        assert within(nearest_town(area.latitude, area.longitude), region) == (area is inside)


@pytest.mark.parametrize(
    ("ordered", "city", "answer"),
    [
        ("Beaumont CA", "Beaumont, CA", Whereabouts.IN_TOWN),
        ("Beaumont CA", "Banning, CA", Whereabouts.OTHER_TOWN),
        ("Munich", "München", Whereabouts.IN_TOWN),
        ("Munich", "Dachau", Whereabouts.OTHER_TOWN),
        ("nyc", "New York, NY", Whereabouts.IN_TOWN),
        ("nyc", "Brooklyn, NY", Whereabouts.IN_PART),
        ("nyc", "Hoboken, NJ", Whereabouts.OTHER_TOWN),
        ("Los Angeles", "Van Nuys, CA", Whereabouts.IN_PART),
        ("Los Angeles", "Santa Monica, CA", Whereabouts.OTHER_TOWN),
        ("Melbourne VIC", "Glen Iris", Whereabouts.IN_PART),
        ("Croydon, London", "London", Whereabouts.UNKNOWN),
        ("Boulder CO", "Nowhereville", Whereabouts.UNKNOWN),
        ("Boulder CO", "Paris", Whereabouts.UNKNOWN),
        ("Boulder CO", None, Whereabouts.UNKNOWN),
    ],
)
def test_a_records_own_town(ordered, city, answer):
    area = place(ordered)
    assert whereabouts(area, city, area.latitude, area.longitude) == answer


def codes(areas):
    return {area.postcode for area in areas}


def test_listing_postcodes():
    assert codes(postcodes_between("10115", "10119", "DE")) == {"10115", "10117", "10119"}
    assert {"E1", "E1W", "E18"} <= codes(postcodes_beginning("E", "GB"))
    assert not {"EC1A", "EH1"} & codes(postcodes_beginning("E", "GB"))
    assert {code[:3] for code in codes(postcodes_beginning("SW1", "GB"))} == {"SW1"}
    assert "SW19" not in codes(postcodes_beginning("SW1", "GB"))
    county = codes(postcodes_in(place("Boulder County")))
    assert {"80302", "80501"} <= county and "80202" not in county


def test_a_table_gives_back_rows_across_its_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "DATA", tmp_path)
    rng = random.Random(1)
    rows = sorted(["".join(rng.choices("abé ", k=rng.randint(1, 3))), str(n)] for n in range(300))
    tables.write_table("sample", rows, block_bytes=40)
    assert [tables.row_numbered("sample", number) for number in range(300)] == rows
    for key in {"", "z", *(row[0] for row in rows)}:
        assert list(tables.rows("sample", key)) == [row for row in rows if row[0] == key]
        assert list(tables.rows_beginning("sample", key)) == [row for row in rows if row[0].startswith(key)]

import pytest

from nursery_tasks.maps_fetch.entries import read_clients, read_queries
from nursery_tasks.runtime.bad_input import BadInput, Notes


@pytest.mark.parametrize(
    ("typed", "country", "codes", "note"),
    [
        ("80302, 80303;80304 80305", None, ["80302", "80303", "80304", "80305"], ""),
        ("2138", "usa", ["02138"], "Leading zeros put back: 2138 as 02138 (Row 2)."),
        ("2138", None, ["2138"], "--country"),
        ("80302.0", None, ["80302"], "'80302.0' as 80302"),
        ("sw1a1aa\nE1", None, ["SW1A 1AA", "E1"], "tidied"),
    ],
)
def test_postcodes_are_read_as_typed(typed, country, codes, note):
    notes = Notes()
    assert read_clients([("Row 2", {"client": " a ", "postcodes": typed})], country, notes) == {"a": codes}
    assert note in "".join(notes.lines())
    assert bool(note) == bool(notes.lines())


def test_every_bad_client_row_is_named():
    rows = [("", "80302"), ("a", ""), ("a", "Boulder"), ("a", "80301-80305"), ("a", "80302")]
    entries = [(f"Row {n}", {"client": tag, "postcodes": codes}) for n, (tag, codes) in enumerate(rows)]
    with pytest.raises(BadInput) as refusal:
        read_clients(entries, None, Notes())
    causes = ["client is missing", "no postcode", "not a postcode", "range"]
    for number, (problem, cause) in enumerate(zip(refusal.value.args, causes, strict=True)):
        assert problem.startswith(f"Row {number}: ") and cause in problem


def query(**cells):
    return read_queries([("Row 2", {"query": "dentists"} | cells)], "a", "US", Notes())[0]


@pytest.mark.parametrize(
    "cells",
    [
        {"latitude": "40,5", "longitude": "−105,25"},
        {"latitude": "40.5° N", "longitude": "105.25 w"},
        *({"near": near} for near in ["40.5,-105.25", "(40.5, -105.25)", "40,5;-105,25", "40,5 -105,25"]),
    ],
)
def test_coordinates_are_read_as_typed(cells):
    assert (query(**cells).latitude, query(**cells).longitude) == (40.5, -105.25)


def test_options_fill_only_what_a_row_leaves_out():
    assert (query(client="").client_tag, query(region="N/A").region) == ("a", "US")
    assert (query(client="b").client_tag, query(region="uk").region) == ("b", "GB")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"query": " "}, "empty"),
        ({"query": "x" * 1001}, "longer"),
        ({"region": "Colorado"}, "not a country"),
        ({"latitude": "40"}, "both"),
        ({"near": "-105.2,40"}, "between -90 and 90"),
        ({"near": "inf,1"}, "not a latitude"),
        ({"near": "40 E, 10 N"}, "not a latitude"),
    ],
)
def test_a_bad_query_row_is_named(cells, cause):
    with pytest.raises(BadInput, match=f"Row 2: .*{cause}"):
        query(**cells)

import pytest

from nursery_tasks.clients.countries import read_countries
from nursery_tasks.maps_fetch.adding_clients import add_clients
from nursery_tasks.maps_fetch.client_entries import read_clients, read_clients_file
from nursery_tasks.maps_fetch.query_entries import read_queries
from nursery_tasks.runtime.bad_input import BadInput, Notes


@pytest.mark.parametrize(
    ("typed", "country", "codes", "note"),
    [
        ("80302, 80303;80304 80305", None, ["80302", "80303", "80304", "80305"], ""),
        ("2138", "usa", ["02138"], "Leading zeros put back: 2138 as 02138 (Row 2)."),
        ("2138", None, ["2138"], "a country settles it"),
        ("\u206880302\u2069", None, ["80302"], ""),
        ("80302.0", None, ["80302"], "'80302.0' as 80302"),
        ("803* 021xx, 80302*", "US", ["803*", "021*", "80302"], "tidied"),
        ("11***", "EG", ["11*"], "orders"),
        ("sw1a1aa\nE1", None, ["SW1A 1AA", "E1"], "tidied"),
    ],
)
def test_postcodes_are_read_as_typed(typed, country, codes, note):
    notes = Notes()
    assert read_clients([("Row 2", {"client": " a ", "postcodes": typed})], country, notes) == {"a": codes}
    assert note in "".join(notes.lines())
    assert bool(note) == bool(notes.lines())


def test_every_bad_client_row_is_named():
    rows = [("", "80302"), ("a", ""), ("a", "Bouldr"), ("a", "80305-80301"), ("a", "80302")]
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
        ({"region": "Atlantis"}, "not a country"),
        ({"latitude": "40"}, "both"),
        ({"near": "-105.2,40"}, "between -90 and 90"),
        ({"near": "inf,1"}, "not a latitude"),
        ({"near": "40 E, 10 N"}, "not a latitude"),
    ],
)
def test_a_bad_query_row_is_named(cells, cause):
    with pytest.raises(BadInput, match=f"Row 2: .*{cause}"):
        query(**cells)


def searches(rows, region=None):
    entries = [(f"Row {number}", cells) for number, cells in enumerate(rows, 2)]
    return [(one.text, one.region) for one in read_queries(entries, "a", region, Notes())]


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        ({"city": "Boulder", "state": "CO"}, ["vets in Boulder, CO"]),
        ({"city": "Cambridge", "state": "MA", "postcodes": "2138"}, ["vets in Cambridge, MA 02138"]),
        ({"postcodes": "80302; 80303"}, ["vets in 80302", "vets in 80303"]),
        ({"city": "New York", "state": "New York"}, ["vets in New York, New York"]),
        ({"location": "Soho", "city": "London", "state": "n/a"}, ["vets in Soho, London"]),
        ({"query": "vets in Gary", "city": "gary", "state": "IN"}, ["vets in Gary, IN"]),
        ({"query": "vets Gary IN", "city": "Gary", "state": "IN"}, ["vets Gary IN"]),
        ({"query": "vets#!#7", "city": "Vail"}, ["vets in Vail"]),
        ({"query": "vets #!# job 7", "location": "40.1,-105.2"}, ["vets"]),
    ],
)
def test_a_row_gives_its_place_to_its_query(cells, texts):
    assert [text for text, _ in searches([{"query": "vets"} | cells])] == texts


@pytest.mark.parametrize("region", [None, "US"])
@pytest.mark.parametrize(
    ("town", "state"),
    [
        ("Boulder", "CO"),
        ("Dover", "DE"),
        ("Gary", "IN"),
        ("Boston", "MA"),
        ("Macon", "Georgia"),
        ("Nix", "TX"),
    ],
)
def test_a_region_may_be_a_state(town, state, region):
    rows = [{"query": f"vets in {town}", "region": state}, {"query": "inns", "region": "PA"}]
    assert searches(rows, region) == [(f"vets in {town}, {state}", "US"), ("inns in PA", "US")]


@pytest.mark.parametrize(
    ("rows", "region", "countries"),
    [
        ([{"query": "vets in Boulder", "country": "CO"}], "US", ["CO"]),
        ([{"query": "vets in Hamburg", "region": "DE"}], "US", ["DE"]),
        ([{"query": "vets", "region": "DE"}], None, ["DE"]),
        ([{"query": "vets", "region": code} for code in ("CA", "GB", "")], "US", ["CA", "GB", "US"]),
        ([{"query": "vets", "region": "CO", "country": "US"}], None, ["US"]),
    ],
)
def test_a_region_may_be_a_country(rows, region, countries):
    assert [country for _, country in searches(rows, region)] == countries


@pytest.mark.parametrize(("codes", "cause"), [(["CO", "DE"], "may be a state"), (["TX", "GB"], "mixed")])
def test_regions_that_could_be_either_are_refused(codes, cause):
    with pytest.raises(BadInput, match=cause):
        searches([{"query": "vets", "region": code} for code in codes], "US")


@pytest.mark.parametrize(
    ("typed", "region", "code"),
    [("80302", "CO", "80302"), ("2138", "MA", "02138"), ("46402", "IN", "46402"), ("1067", "DE", "01067")],
)
def test_a_zip_tells_a_state_from_a_country(typed, region, code):
    assert read_clients([("", {"client": "a", "postcodes": typed, "region": region})], None, Notes()) == {
        "a": [code]
    }


@pytest.mark.parametrize(
    ("tag", "country", "default"),
    [("Cafe\u0301 Nord", "DE", None), ("Café\u200b  Nord", "DE\u200e", None), ("Café Nord", "n/a", "DE")],
)
async def test_a_client_keeps_its_country_however_its_row_is_spelt(database, tag, country, default):
    entry = "Row 2", {"client": tag, "postcodes": "10117", "country": country}
    await add_clients(database, [entry], False, default, "US", Notes())
    assert await read_countries(database) == {"café nord": "DE"}


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_list_of_towns_may_have_every_cell_in_quotes(separator):
    text = f'"town"{separator}"state"\r\n"Boulder"{separator}"CO"\r\n'
    (row,) = read_clients_file(text.encode(), "acme", None, None).rows
    assert row.cells == {"town": "Boulder", "province": "CO"}


def test_a_list_of_towns_may_have_one_cell_in_quotes():
    table = read_clients_file(b'town,state\nAustin,TX\n"Boulder, Denver",CO\n', "acme", None, None)
    assert [row.cells["town"] for row in table.rows] == ["Austin", "Boulder, Denver"]


def test_an_unknown_header_in_quotes_is_not_blamed_on_its_quotes():
    with pytest.raises(BadInput, match="No header row names the columns"):
        read_clients_file(b'"who","what"\n"acme","80302"\n', None, None, None)

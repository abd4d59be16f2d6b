import pytest

from nursery_tasks.clients.typed_territory import TerritoryReader
from nursery_tasks.maps_fetch.client_entries import read_clients, read_clients_file
from nursery_tasks.places.gazetteer import by_postcode
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.runtime.bad_input import BadInput, Notes


def read(typed, country=None, home="US"):
    return TerritoryReader(country, home, "", Notes()).read(typed)


def shown(parts):
    return [part if isinstance(part, str) else part.postcode or part.label for part in parts]


@pytest.mark.parametrize(
    ("typed", "country", "parts"),
    [
        ("80301-80310", None, ["80301..80310"]),
        ("80301 – 80310, 80401 to 80403", "US", ["80301..80310", "80401..80403"]),
        ("80301-1234", None, ["80301-1234"]),
        ("80301-9999", "US", ["80301-9999"]),
        ("01310-100", None, ["01310-100"]),
        ("01310-100", "BR", ["01310-100"]),
        ("01000-000 a 01599-999", "BR", ["01000000..01599999"]),
        ("1000-205", "PT", ["1000-205"]),
        ("8001-8008", "CH", ["8001..8008"]),
        ("11369-14567", "IR", ["11369-14567"]),
        ("SW, se\nN\nW", None, ["SW*", "SE*", "N*", "W*"]),
        ("CO", "GB", ["CO*"]),
        ("NY; New York state", None, ["New York", "New York"]),
        ("New York, NY", None, ["New York City NY"]),
        ("Washington, DC", None, ["Washington DC"]),
        ("CO", "US", ["Colorado"]),
        ("E1-E3", None, ["E1", "E2", "E3"]),
        ("80302, Boulder, CO, Denver; Utah", None, ["80302", "Boulder CO", "Denver CO", "Utah"]),
        ("Colorado, Utah\nKansas\nOklahoma", None, ["Colorado", "Utah", "Kansas", "Oklahoma"]),
        ("Boulder County", None, ["Boulder County CO"]),
    ],
)
def test_parts_are_read_as_meant(typed, country, parts):
    assert shown(read(typed, country)) == parts


@pytest.mark.parametrize(
    ("typed", "country", "cause"),
    [
        ("80310-80301", None, "backwards"),
        ("2138-2145", None, "Give its country"),
        ("80301-10", None, "not a postcode"),
        ("E1-N5", None, "one British area"),
        ("Springfield", None, "Springfield IL"),
        ("CO", None, "Colorado; CO*"),
        ("Austin\nTX", None, '"Austin TX"'),
        ("New\nYork", None, '"New York"'),
        ("Boulder, TX", None, "'Boulder, TX' is not"),
        ("Boulder, CO 80302", None, "is not"),
        ("Oregon, Ohio", None, "two states or a town"),
        ("Bavaria", "FR", "in FR"),
        ("New York", None, "New York state; New York City NY"),
        ("LA", None, "Louisiana; LA*"),
        ("West", None, "is not"),
        ("None", None, "None, Italy"),
        ("Duli", "US", "is not"),
        ("Colorodo", None, "is not"),
    ],
)
def test_doubt_is_refused(typed, country, cause):
    with pytest.raises(BadInput) as refusal:
        read(typed, country)
    assert cause in str(refusal.value.args[0])


@pytest.mark.parametrize(
    ("typed", "country", "inside", "outside"),
    [
        ("80301-80310", "US", ["80301", "80305-1234", "80310"], ["80300", "80311", "8030", "803050"]),
        ("1011-1019", "NL", ["1011 AB", "1019 ZZ"], ["1020 AA"]),
        ("01000-000 to 01599-999", "BR", ["01310-100"], ["01600-000"]),
        ("01000-01599", "BR", ["01310-100"], ["01600-000"]),
    ],
)
def test_a_range_admits_what_lies_between(typed, country, inside, outside):
    territory = Territory([], read(typed, country))
    assert [code for code in inside + outside if territory.admits(code, country)] == inside


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ('client,territory\na,"Boulder, CO"\na,80401-80403\n', ["Boulder CO", "80401..80403"]),
        ("client,city,state,zip\na,Boulder,CO,80302\n", ["80302"]),
        ("client,city,state\na,Springfield,IL\na,,Utah\n", ["Springfield IL", "Utah"]),
        ("client,county,state\na,Boulder,CO\n", ["Boulder County CO"]),
        ("client,state\na,CO\na,WA\n", ["Colorado", "Washington state"]),
        ("client,region\na,Colorado\n", ["Colorado"]),
    ],
)
def test_a_file_gives_its_finest_column(tmp_path, text, parts):
    (file := tmp_path / "clients.csv").write_text(text)
    assert shown(read_clients(read_clients_file(file, None, None, None).rows, None, Notes())["a"]) == parts


def test_a_wide_range_or_prefix_is_read_without_listing_its_postcodes(monkeypatch):
    made, make = [], by_postcode._area
    monkeypatch.setattr(by_postcode, "_area", lambda *row: made.append(row) or make(*row))
    assert shown(read("02134-80303, 9*", "US")) == ["02134..80303", "9*"]
    assert 0 < len(made) < 10

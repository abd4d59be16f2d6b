import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from i18naddress import load_validation_data

from nursery_tasks.places.postcodes import Territory, find_postcode, postcode_and_country, read_postcode

LINES = Path(__file__).with_name("addresses.txt").read_text(encoding="utf-8").splitlines()
ADDRESSES = [line.split(" | ") for line in LINES if not line.startswith("#")]
COUNTRIES = {code: data for code, data in load_validation_data().items() if len(code) == 2 and "zip" in data}


@pytest.mark.parametrize(("country", "postcode", "address"), ADDRESSES)
def test_the_postcode_is_found_and_no_other_number_is(country, postcode, address):
    expected = None if postcode == "-" else postcode
    assert find_postcode([address], country) == expected
    assert find_postcode(address.split(", "), country.lower()) == expected


def written_out(layout, data, house, postcode):
    region = data.get("sub_keys", "Westshire").split("~")[0]
    values = {"A": f"{house} Main Street", "D": "Oldtown", "C": "Springfield", "S": region, "Z": postcode}
    return re.sub("%(.)", lambda field: values.get(field[1], ""), layout.replace("%n", "\n")).split("\n")


@pytest.mark.parametrize("country", COUNTRIES)
def test_every_country_s_own_examples_in_its_own_layouts(country):
    data = COUNTRIES[country]
    for layout in {data["fmt"], data.get("lfmt", data["fmt"])}:
        for example in data["zipex"].split(","):
            # A house number as long as the postcode is the one most easily taken for it.
            house = "1" * len(re.search(r"\d+|$", example)[0] or "1")
            found = find_postcode(written_out(layout, data, house, example), country)
            assert found is not None
            assert found == read_postcode(example, country)
            assert Territory([example]).admits(found, country)
            assert find_postcode(written_out(layout, data, house, ""), country) is None


@pytest.mark.parametrize("hint", [None, "", "nowhere", "US", "de", "AE"])
@pytest.mark.parametrize(
    ("address", "postcode", "country"),
    [
        ("10001 Oak St, San Francisco, CA 94117", "94117", "US"),
        ("10180 101 St NW, Edmonton, AB T5J 0N3", "T5J 0N3", "CA"),
        ("Buckingham Gate, London SW1A 1AA", "SW1A 1AA", "GB"),
        ("1234 Pacific Hwy, Lane Cove NSW 2066", "2066", "AU"),
        ("Volkerakstraat 6, 6826 EM Arnhem", "6826 EM", "NL"),
        ("Av. Paulista, 1578 - Bela Vista, São Paulo - SP, 01310-200", "01310-200", "BR"),
        ("1 Chome-1-2 Oshiage, Sumida City, Tokyo 131-0045", "131-0045", "JP"),
        ("Rynek Główny 1/3, 31-042 Kraków", "31-042", "PL"),
        ("12 Grafton St, Dublin 2, D02 X285", "D02 X285", "IE"),
        ("10 Bayfront Ave, Singapore 018956", "018956", "SG"),
        ("Bahnhofstrasse 1, 8001 Zürich, Schweiz", "8001", "CH"),
        ("1 Rustaveli Ave, Tbilisi 0108, Georgia", "0108", "GE"),
        ("Tverskaya St, 7, Moscow, Russia, 125009", "125009", "RU"),
        ("Al Quoz, Dubai 12345, United Arab Emirates", None, "AE"),
    ],
)
def test_an_address_that_gives_its_country_away_needs_no_hint(address, postcode, country, hint):
    assert find_postcode([address], hint) == postcode
    assert postcode_and_country([address], hint)[1] == country


def test_a_code_of_no_known_country_is_taken_only_when_there_is_no_hint():
    parts = ["Ritterstraße 2", "10117 Berlin"]
    assert postcode_and_country(parts, None) == ("10117", None)
    assert postcode_and_country(parts, "us") == (None, "US")


@pytest.mark.parametrize("parts", [[], [""], [" , ,"], ["Germany"], ["9" * 100_000], ["a, " * 100_000]])
def test_nothing_comes_of_nonsense(parts):
    assert find_postcode(parts, "DE") is None


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.text() | st.text("0123456789 ,-#AB〒("), max_size=5),
    st.sampled_from([None, "US", "GB", "JP", "TW", "CH", "HU", "AE"]),
)
def test_any_text_gives_a_storable_postcode_or_none(parts, country):
    found = find_postcode(parts, country)
    assert found is None or re.fullmatch(r"[A-Z0-9 -]{2,12}", found)

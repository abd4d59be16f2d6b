import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nursery_tasks.places.postcodes import Territory, read_entry, read_postcode, split_entry


@pytest.mark.parametrize(
    ("entry", "country", "inside", "outside"),
    [
        ("10001", "US", ["10001", "10001-2062"], ["10002", "10002-0001", "01000"]),
        ("10001-2062", "us", ["10001", "10001-9999"], ["02062"]),
        ("100012062", "US", ["10001"], ["12062"]),
        ("10001 2062", "US", ["10001"], ["02062"]),
        ("2138", "US", ["02138", "02138-1234"], ["21380", "12138"]),
        ("21381234", None, ["02138"], ["21381"]),
        ("501", "US", ["00501"], ["50100"]),
        ("90744.0", "US", ["90744"], ["07440"]),
        ("'02138", "US", ["02138"], []),
        ("NY 10001", "US", ["10001"], []),
        ("10001, 10002;10003\n10004 10005", None, ["10001", "10002", "10003", "10004", "10005"], ["10006"]),
        ("2138", "CH", ["2138"], ["2139"]),
        ("02138", "CH", [], ["2138"]),
        ("CH-8001", "CH", ["8001"], ["8002"]),
        ("8001 8002", "CH", ["8001", "8002"], []),
        ("L-1234", "LU", ["1234"], []),
        ("1050", "LV", ["LV-1050"], ["LV-1051"]),
        ("800", "AU", ["0800"], ["8000"]),
        ("75016", "FR", ["75016"], ["75116"]),
        ("560 001", "IN", ["560001"], ["560002"]),
        ("11455", "SE", ["114 55"], []),
        ("sw1a1aa", "uk", ["SW1A 1AA"], ["SW1A 1AB", "SW1A"]),
        ("E1", "GB", ["E1 6AN", "E1"], ["E11 2AB", "E1W 1AA", "SE1 1AA", "E11"]),
        ("E11", None, ["E11 2AB"], ["E1 1AB"]),
        ("E1 1", "GB", ["E1 1AB"], ["E11 2AB", "E1 2AB"]),
        ("e1 e2 sw1a 1aa", "GB", ["E1 6AN", "E2 7AA", "SW1A 1AA"], ["SW1A 2AA"]),
        ("m5v", "CA", ["M5V 2T6", "M5V"], ["M5W 2T6"]),
        ("M5", "CA", [], ["M5V 2T6"]),
        ("m5v-2t6", None, ["M5V 2T6"], ["M5V 2T7"]),
        ("6826", "NL", ["6826 EM"], ["6827 EM"]),
        ("6826em", None, ["6826 EM"], ["6826 EN"]),
        ("D02", "IE", ["D02 X285"], ["D04 X285"]),
        ("a65 f4e2", "IE", ["A65 F4E2"], ["A65 F4E3"]),
        ("1043", "AR", ["C1043AAZ", "C1043"], ["C1044AAZ"]),
        ("1100", "PT", ["1100-053"], ["1101-053"]),
        ("01310", "BR", ["01310-200"], ["01311-200"]),
        ("1310200", "BR", ["01310-200"], []),
        ("21381234", "BR", ["21381-234"], ["02138-000"]),
        ("10001", "US", [], ["10001-206"]),
        ("950", "PL", ["00-950"], []),
        ("〒１００−０００５", "JP", ["100-0005"], []),
        ("٢٠٢٥٠", "MA", ["20250"], []),
        ("VLT 1117", "MT", ["VLT 1117"], ["SLM 1117"]),
    ],
)
def test_entries_are_read_as_people_type_them(entry, country, inside, outside):
    territory = Territory([entry])
    assert [code for code in inside + outside if territory.admits(code, country)] == inside


def test_a_territory_without_a_usable_entry_is_false_and_admits_nothing():
    territory = Territory([None, "", " , ", "N/A", "all", "00000", "-", "Boulder"])
    assert not territory
    assert not any(territory.admits(code, "US") for code in ["", "00000", "80302"])
    assert Territory([None, "N/A", "80302"])


@pytest.mark.parametrize(
    ("typed", "country", "tidy"),
    [
        ("2138", "US", "02138"),
        ("2138", "CH", "2138"),
        ("2138", None, "2138"),
        (" 90744.0 ", "usa", "90744"),
        ("100012062", "US", "10001-2062"),
        ("2138-1234", "US", "02138-1234"),
        ('="02138"', "US", "02138"),
        ("sw1a1aa", None, "SW1A 1AA"),
        ("e11", "GB", "E11"),
        ("e1 1", "GB", "E1 1"),
        ("m5v2t6", None, "M5V 2T6"),
        ("m5v", "CA", "M5V"),
        ("6826em", "NL", "6826 EM"),
        ("6826", "NL", "6826"),
        ("560 001", "IN", "560001"),
        ("CH-8001", "CH", "8001"),
        ("L-1234", None, "1234"),
        ("1050", "LV", "LV-1050"),
        ("1310200", "BR", "01310-200"),
        ("11455", "SE", "114 55"),
        ("12", "US", None),
        ("123456", "US", None),
        ("90744.5", "US", None),
        ("10001-10005", "US", None),
        ("10001, 10002", "US", None),
        ("SW1A 1AA", "US", None),
        ("QQ1", "GB", None),
        ("12345", "AE", None),
        ("Boulder", None, None),
        ("", None, None),
    ],
)
def test_one_typed_code_is_tidied_or_refused(typed, country, tidy):
    assert read_postcode(typed, country) == tidy


def test_splitting_keeps_what_is_no_code_so_that_it_can_be_reported():
    assert split_entry("80302, Boulder,, 560 001") == ["80302", "Boulder", "560 001"]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(
    st.text() | st.text("0123456789 -", max_size=10) | st.text("0129 -.ELMVsw", max_size=8),
    st.sampled_from([None, "US", "GB", "CA", "NL", "CH", "BR", "JP", "PL", "AR"]),
)
def test_what_is_read_stays_the_same_when_read_again_and_admits_itself(typed, country):
    if tidy := read_postcode(typed, country):
        assert read_postcode(tidy, country) == tidy
        assert Territory([tidy]).admits(tidy, country)


@pytest.mark.parametrize(
    ("entries", "country", "inside", "outside"),
    [
        (
            ["SW1 EC1 W1"],
            "GB",
            ["SW1A 2AA", "EC1V 9LB", "W1D 3QF", "W1D"],
            ["SW10 9AD", "W11 2BQ", "W10", "WC1A 1AA"],
        ),
        (["W1*"], "GB", ["W1D 3QF"], ["W10 5AA"]),
        (["S*", "E1 6*"], "GB", ["S10 2AA", "E1 6AN"], ["SW1A 2AA", "E1 7AA", "E16 1AA"]),
        (["M5*"], "CA", ["M5V 2T6", "M5V"], ["M4V 2T6"]),
        (["1012XX"], "NL", ["1012 XX"], ["1012 AB"]),
        *(
            ([typed], "US", ["80302", "80399-1234"], ["00803", "80402", "08031"])
            for typed in ["803*", "803**", "803xx", "803 XX", "803??", "803%", "803…", "802* 803*"]
        ),
    ],
)
def test_a_beginning_admits_the_codes_under_it(entries, country, inside, outside):
    territory = Territory(entries)
    assert [code for code in inside + outside if territory.admits(code, country)] == inside


@pytest.mark.parametrize(
    ("typed", "country", "tidy"),
    [
        ("5600xx", "IN", "5600*"),
        ("sw1*", "GB", "SW1"),
        ("sw*", "GB", "SW*"),
        ("*80302*", "US", "80302"),
        ("803*", "GB", None),
        ("SW*", "US", None),
        ("8*3", "US", None),
        ("*", None, None),
    ],
)
def test_a_prefix_is_checked_by_its_country(typed, country, tidy):
    assert read_entry(typed, country) == tidy

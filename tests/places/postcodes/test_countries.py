import pytest

from nursery_tasks.places.postcodes import country_code


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("US", ["us", "USA", " U.S.A. ", "United States of America", "États-Unis"]),
        ("GB", ["uk", "gb", "GBR", "United Kingdom", "the united kingdom", "Scotland"]),
        ("DE", ["Deutschland", "DEU", "germany", "Allemagne"]),
        ("MA", ["ma", "Maroc", "المغرب"]),
        ("TR", ["Türkiye", "turkiye", "Turkey"]),
        ("KN", ["Saint Kitts and Nevis", "St. Kitts & Nevis"]),
        ("AD", ["AND", "Andorra"]),
        ("JP", ["日本"]),
        (None, [None, "", " ", "-", "the", "zz", "Texas", "80302", "us" * 1000]),
    ],
)
def test_a_country_is_known_by_its_codes_and_names(code, spellings):
    assert [country_code(spelling) for spelling in spellings] == [code] * len(spellings)

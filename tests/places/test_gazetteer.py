import gzip
from importlib.resources import files

import pytest

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import MAX_CHOICES, locate, warm_up
from nursery_tasks.places.typos import is_slip


@pytest.mark.parametrize(
    ("typed", "home", "label"),
    [
        ("austin", "US", "Austin TX"),
        ("Austin, Texas, USA", None, "Austin TX"),
        ("austin mn", "US", "Austin MN"),
        ("austn tx", "US", "Austin TX"),
        ("austin texsa", "US", "Austin TX"),
        ("san fransisco", "US", "San Francisco CA"),
        ("saint louis", "US", "St. Louis MO"),
        ("new york", "US", "New York City NY"),
        ("brooklyn, new york", "US", "Brooklyn NY"),
        ("nyc", "MA", "New York City NY"),
        ("telluride", "US", "Telluride CO"),
        ("paris", None, "Paris, France"),
        ("paris tx", "FR", "Paris TX"),
        ("cambridge", "GB", "Cambridge, England"),
        ("montreal", "CA", "Montréal QC, Canada"),
        ("münchen", None, "Munich, Germany"),
        ("londres", "FR", "London, England"),
        ("casa", "MA", "Casablanca, Morocco"),
        ("الدار البيضاء", "MA", "Casablanca, Morocco"),
        ("rabat maroc", None, "Rabat, Morocco"),
        ("Florianópolis/SC", "BR", "Florianópolis SC, Brazil"),
    ],
)
def test_a_town_becomes_a_circle(typed, home, label):
    (area,) = locate(typed, home)
    assert area.label == label
    assert area.latitude is not None and area.postcode is None
    assert 4 <= area.radius_km <= 45


@pytest.mark.parametrize("typed", ["80302", "٨٠٣٠٢", "80302-1234", "zip code 80302", "Boulder, CO 80302"])
@pytest.mark.parametrize("home", ["US", "GB", None])
def test_a_zip_has_a_point_to_aim_at(typed, home):
    (area,) = locate(typed, home)
    assert (area.label, area.country, area.postcode) == ("80302", "US", "80302")
    assert (area.latitude, area.longitude) == pytest.approx((40.02, -105.29), abs=0.01)


def test_radii_follow_the_size_of_the_place():
    def radius(typed):
        return locate(typed, "US")[0].radius_km

    assert radius("10001") < radius("80302") < radius("59001")
    assert radius("telluride") < radius("boulder") < radius("houston")


@pytest.mark.parametrize(
    ("typed", "home", "area"),
    [
        ("sw1a1aa", "US", Area("SW1A 1AA, United Kingdom", "GB", "SW1A 1AA")),
        ("e1", "GB", Area("E1, United Kingdom", "GB", "E1")),
        ("m5v 2t6", None, Area("M5V 2T6, Canada", "CA", "M5V 2T6")),
        ("75011", "FR", Area("75011, France", "FR", "75011")),
        ("99999", "US", Area("99999", "US", "99999")),
        ("2134", "US", Area("2134")),
        ("texas", "US", Area("Texas", "US")),
        ("washington state", "US", Area("Washington", "US")),
        ("essex", "GB", Area("essex")),
        ("Gueliz, Morocco", None, Area("Gueliz, Morocco", "MA")),
        ("Nowhereville", "US", Area("Nowhereville")),
    ],
)
def test_the_rest_is_left_to_the_provider(typed, home, area):
    assert locate(typed, home) == (area,)


def test_a_town_says_which_country_a_postcode_is_in():
    (area,) = locate("10115 berlin", "US")
    assert (area.country, area.postcode) == ("DE", "10115")
    assert area.latitude == pytest.approx(52.5, abs=0.1)


def test_namesakes_are_offered_largest_first():
    labels = [area.label for area in locate("springfield", "US")]
    assert labels[:3] == ["Springfield MO", "Springfield MA", "Springfield IL"]
    assert len(set(labels)) == len(labels) <= MAX_CHOICES


@pytest.mark.parametrize("typed", ["", "\t", "a\tb\nc", "\ud800", "0" * 5, "\U0010ffff", "x " * 5000])
def test_odd_text_is_only_a_label(typed):
    warm_up()
    (area,) = locate(typed, "US")
    assert area.latitude is None and len(area.label) <= 80


@pytest.mark.parametrize("table", ["towns", "zips", "regions"])
def test_the_tables_are_sorted_for_bisection(table):
    packed = (files("nursery_tasks.places") / "data" / f"{table}.tsv.gz").read_bytes()
    lines = gzip.decompress(packed).splitlines()
    assert lines == sorted(lines)


@pytest.mark.parametrize("typed", ["austn", "autsin", "ausstin", "austim", "austen"])
def test_slips(typed):
    assert is_slip(typed, "austin")


@pytest.mark.parametrize("typed", ["austin", "justin", "austpn", "astn"])
def test_not_slips(typed):
    assert not is_slip(typed, "austin")

import pytest

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import MAX_CHOICES, locate, look_up, warm_up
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
@pytest.mark.parametrize("home", ["US", ("GB", "US"), None])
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
        ("99999", "US", Area("99999", "US", "99999", kind="postcode")),
        ("11564", "SA", Area("11564, Saudi Arabia", "SA", "11564", kind="postcode")),
        ("2134", "US", Area("2134")),
        ("Nowhereville, Morocco", None, Area("Nowhereville, Morocco", "MA")),
        ("Nowhereville", "US", Area("Nowhereville")),
    ],
)
def test_the_rest_is_left_to_the_provider(typed, home, area):
    assert locate(typed, home) == (area,)


@pytest.mark.parametrize(
    ("typed", "home", "postcode", "point"),
    [
        ("sw1a1aa", "US", "SW1A 1AA", (51.50, -0.14)),
        ("e1", "GB", "E1", (51.52, -0.06)),
        ("m5v 2t6", None, "M5V 2T6", (43.64, -79.40)),
        ("75011", "FR", "75011", (48.86, 2.38)),
        ("10115", ("DE", "US"), "10115", (52.53, 13.38)),
        ("10115", ("GB", "US"), "10115", (40.81, -73.96)),
        ("3511 AB", "NL", "3511 AB", (52.09, 5.12)),
        ("150-0002", "JP", "150-0002", (35.66, 139.70)),
        ("8001, Switzerland", "US", "8001", (47.37, 8.54)),
        ("80302-1234", "DE", "80302", (40.02, -105.29)),
    ],
)
def test_a_postcode_has_a_point_to_aim_at(typed, home, postcode, point):
    (area,) = locate(typed, home)
    assert (area.kind, area.postcode) == ("postcode", postcode)
    assert area.km_to(*point) < 2


def test_digits_that_are_no_code_at_home_get_a_question():
    assert {"US", "ES"} <= {area.country for area in locate("28013", "US")}


@pytest.mark.parametrize("typed", ["80301-80310", "80301 to 80310", "zips 80310 – 80301"])
def test_a_range_is_all_its_postcodes(typed):
    match = look_up(typed, "US")
    assert match.together
    assert [area.postcode for area in match.areas] == [str(code) for code in range(80301, 80311)]


@pytest.mark.parametrize("typed", ["10000-99999", "1000-2000", "00001-00009"])
def test_a_range_too_wide_or_without_codes_is_not_known(typed):
    assert look_up(typed, "US") is None


@pytest.mark.parametrize(
    ("typed", "homes", "kind", "label"),
    [
        ("Ludlow", "GB US", "town", "Ludlow, England"),
        ("cambridge", "US GB", "town", "Cambridge MA"),
        ("Córdoba", "AR US", "town", "Córdoba, Argentina"),
        ("Lagos", "PT US", "town", "Lagos, Portugal"),
        ("paris", "US", "town", "Paris, France"),
        ("Muenster", "DE US", "town", "Münster, Germany"),
        ("Sarlat", "FR", "town", "Sarlat-la-Canéda, France"),
        ("札幌", "JP", "town", "Sapporo, Japan"),
        ("Bombay", "IN", "town", "Mumbai, India"),
        ("Madrid", "ES", "town", "Madrid, Spain"),
        ("Buenos Aires", "AR", "town", "Buenos Aires, Argentina"),
        ("Reading, Berkshire", "US", "town", "Reading, England"),
        ("Zermatt, Switzerland", "US", "town", "Zermatt, Switzerland"),
        ("Shoreditch", "GB US", "neighbourhood", "Shoreditch, London, England"),
        ("Fitzroy, Melbourne", "US", "neighbourhood", "Fitzroy VIC, Australia"),
        ("Paris 11e", "FR", "neighbourhood", "Paris 11, France"),
        ("Boulder County", "US", "county", "Boulder County CO"),
        ("Fairfield County CT", "US", "county", "Fairfield County CT"),
        ("Kent", "GB US", "county", "Kent, England"),
        ("Co. Cork", "IE", "county", "County Cork, Ireland"),
        ("provincia di Siena", "IT", "county", "Provincia di Siena, Italy"),
        ("Oberbayern", "DE", "county", "Upper Bavaria, Germany"),
        ("texas", "US", "state", "Texas"),
        ("washington state", "US", "state", "Washington state"),
        ("Ontario", "CA US", "state", "Ontario, Canada"),
        ("Bayern", "US", "state", "Bavaria, Germany"),
        ("ile de france", "FR", "state", "Île-de-France, France"),
        ("comunidad de madrid", "ES", "state", "Madrid region, Spain"),
        ("mexico", "US", "country", "Mexico"),
    ],
)
def test_the_message_and_then_home_decide(typed, homes, kind, label):
    (area,) = locate(typed, tuple(homes.split()))
    assert (area.kind, area.label) == (kind, label)
    assert area.latitude is not None and (area.region or kind == "country")
    assert locate(label, tuple(homes.split())) == (area,)


@pytest.mark.parametrize(
    ("typed", "homes", "offered"),
    [
        ("Washington County", "US", {"Washington County OR", "Washington County MN"}),
        ("washington", "US", {"Washington state", "Washington DC"}),
        ("georgia", "GB US", {"Georgia state", "Georgia"}),
        ("Vienne", "FR", {"Vienne region, France", "Vienne, France"}),
        ("florence", "US", {"Florence AL", "Florence, Italy"}),
        ("Triana", "ES US", {"Triana AL", "Triana, Spain"}),
    ],
)
def test_when_it_is_close_there_are_choices(typed, homes, offered):
    assert offered <= {area.label for area in locate(typed, tuple(homes.split()))}


@pytest.mark.parametrize("typed", ["vegan", "thai", "free", "Boulder, Denver"])
@pytest.mark.parametrize("homes", [("US",), ("GB", "US")])
def test_not_one_place(typed, homes):
    assert look_up(typed, homes, typos=True) is None


def test_a_typo_is_corrected_only_at_home_or_in_the_region_named():
    assert locate("barcelna", "ES")[0].label == "Barcelona, Spain"
    assert locate("barcelna, spain", "US")[0].label == "Barcelona, Spain"
    assert look_up("barcelna", ("US", "ES"), typos=True) is None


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


@pytest.mark.parametrize("typed", ["austn", "autsin", "ausstin", "austim", "austen"])
def test_slips(typed):
    assert is_slip(typed, "austin")


@pytest.mark.parametrize("typed", ["austin", "justin", "austpn", "astn"])
def test_not_slips(typed):
    assert not is_slip(typed, "austin")

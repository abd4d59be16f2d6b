import pytest

from nursery_tasks.places.sources.overture.categories import Catalogue, Category
from nursery_tasks.places.sources.overture.question import Named, Postcode, View, read_question, view_of
from nursery_tasks.places.sources.source import Search

PATHS = """food/drinks/bar/pub food/restaurant/salad_bar food/restaurant/italian_restaurant food/casual/cafe
    food/casual/cafe/hong_kong_style_cafe food/drinks/coffee_shop food/casual/bakery life/beauty/barber
    life/pets/pet_service life/pets/veterinarian health/care/dental_clinic/orthodontics
    health/care/dermatology
    health/urgent/walk_in_clinic work/home/painting work/home/plumbing work/estate/real_estate_agent
    work/legal/attorney_or_law_firm/divorce_and_family_law shopping/paint_store shopping/pet_store
    shopping/shoe_store sport/park sport/fitness/gym sport/fitness/yoga_studio travel/parking
    travel/auto/automotive_repair"""
_KNOWN = {
    name: tuple(path.split("/")[:depth])
    for path in PATHS.split()
    for depth, name in enumerate(path.split("/"), 1)
} | {"skin_doctor": ("health", "care", "dermatology"), "online_shop": ("shopping",)}
NAMES = dict(enumerate(_KNOWN, 1))
CATALOGUE = Catalogue(Category(id, name, _KNOWN[name]) for id, name in NAMES.items())
BOULDER = {"latitude": 40.02, "longitude": -105.27}


@pytest.mark.parametrize(
    ("trades", "found"),
    [
        (
            "dentists, DENTAL OFFICES, family dentistry, dentistes, odontólogos, أطباء الأسنان",
            "dental_clinic orthodontics",
        ),
        ("orthodontists", "orthodontics"),
        ("dermatologists, skin doctors", "dermatology skin_doctor"),
        ("bars, bares", "bar pub"),
        ("barbers, barber shops, barbershop", "barber"),
        (
            "lawyers, attorneys, law firms, abogados, Anwälte, Rechtsanwaelten",
            "attorney_or_law_firm divorce_and_family_law",
        ),
        ("divorce lawyers, family law attorneys", "divorce_and_family_law"),
        ("vets, veterinary clinics", "veterinarian"),
        ("cafés, coffee shops", "cafe hong_kong_style_cafe coffee_shop"),
        ("bakeries, boulangeries", "bakery"),
        ("realtors, estate agents, real estate agents", "real_estate_agent"),
        ("gyms", "gym"),
        ("yoga, yoga centres", "yoga_studio"),
        ("restaurants", "restaurant salad_bar italian_restaurant"),
        ("painters, painting contractors", "painting"),
        ("paint shops", "paint_store"),
        ("pet shops", "pet_store"),
        ("shoes", "shoe_store"),
        ("parks", "park"),
        ("parking", "parking"),
        ("best emergency plumbers, plumbing companies", "plumbing"),
        ("mechanics, car repair, auto repair shops", "automotive_repair"),
        ("online shops", "online_shop"),
        ("gyms and vets", "gym veterinarian"),
        ("vegan bakeries, barbecue, gyms and unicorns, services, best, the, , %", ""),
    ],
)
def test_a_trade_finds_its_categories_and_no_others(trades, found):
    for text in trades.split(", "):
        trade = CATALOGUE.match(text)
        assert {NAMES[id] for id in trade.wanted} == set(found.split()) if found else trade is None, text


@pytest.mark.parametrize(("text", "only"), [("bars", "barber"), ("bars", "salad_bar"), ("parks", "parking")])
def test_a_missing_category_is_not_replaced_by_a_lookalike(text, only):
    assert Catalogue([Category(1, only)]).match(text) is None


@pytest.mark.parametrize(
    ("text", "country", "trade", "where"),
    [
        ("dentists in 80302", "us", "dentists", Postcode("80302", "US", None)),
        ("dentists 80302-6720", None, "dentists", Postcode("80302", "US", None)),
        ("dentists near 1234 Elm St, Boulder 80304", "US", "dentists", Postcode("80304", "US", None)),
        ("dentists in NP20, United Kingdom", "gb", "dentists", Postcode("NP20", "GB", None)),
        ("dentists in 1012 AB, Netherlands", "nl", "dentists", Postcode("1012 AB", "NL", None)),
        ("dentistes à 10117 Berlin, Germany", "de", "dentistes", Postcode("10117", "DE", None)),
        ("walk in clinics in Texas", "us", "walk in clinics", Named("US", ("tx", "texas"))),
        ("walk in clinics", "us", "walk in clinics", Named("US")),
        ("dentists near me", None, "dentists", Named()),
        ("dentists in France", "us", "dentists", Named("FR")),
        ("dentists in Elm in the Hollow CO", "us", "dentists", Named("US", ("co",), "elm in the hollow")),
    ],
)
def test_the_text_is_parted_into_a_trade_and_a_place(text, country, trade, where):
    question = read_question(Search(text, country=country), CATALOGUE)
    assert (question.trade_text, question.where) == (trade, where)


@pytest.mark.parametrize("text", ["cafes in Boulder CO", "Boulder cafes", "cafes Boulder, CO"])
def test_a_town_is_its_own_surroundings_unless_the_view_shows_it(text):
    for point in ({}, {"latitude": 40.7, "longitude": -74}):
        where = read_question(Search(text, country="us", **point), CATALOGUE).where
        assert where.shows(**BOULDER) and not where.shows(39.74, -104.99)
    wide = Search(text, country="us", **BOULDER, zoom=8)
    assert read_question(wide, CATALOGUE).where == view_of(wide)


def test_a_town_is_not_read_as_part_of_a_category():
    assert read_question(Search("cafes in Hong Kong"), CATALOGUE).trade_text == "cafes"


def test_a_view_is_four_tiles_wide_and_high():
    # At zoom 2 that is the whole map, which ends at 85.05 degrees.
    edge = pytest.approx(85.0511, abs=1e-4)
    view = view_of(Search("", latitude=0, longitude=0, zoom=2))
    assert (-view.south, view.north, view.reach) == (edge, edge, 180)
    assert isinstance(view_of(Search("", latitude=90, longitude=0)), View)

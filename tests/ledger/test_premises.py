import pytest
from attrs import evolve

from nursery_tasks.ledger.premises import line_key, same_business
from nursery_tasks.places.place import Place

HERE = {"latitude": 40.017, "longitude": -105.285}
NOWHERE = {"latitude": None, "longitude": None}
PRACTICE = Place(
    "Oak Family Dental",
    phone="+13035550120",
    address="12 Pearl St, Boulder, CO 80302",
    postcode="80302",
    country="US",
    **HERE,
)
DENTIST = evolve(PRACTICE, name="Dr. Robin Sample, DDS")


def joined(one, other):
    one, other = evolve(PRACTICE, **one), evolve(DENTIST, **other)
    assert same_business(one, other) == same_business(other, one)
    return same_business(one, other)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("12 Pearl St", "12 Pearl Street Suite 2, Boulder, CO 80302-1234", True),
        ("12 Pearl St Ste 1", "12 PEARL ST. #200", True),
        ("12 Pearl St", "Suite 2, 12 Pearl St", True),
        ("12 Pearl St", "3rd Floor, Oak House, 12 Pearl St", True),
        ("12 Pearl St Fl 2", "Level 3/12 Pearl St", True),
        ("12 Pearl St", "2/12 Pearl St", True),
        ("12-14 Pearl St", "12A Pearl St", True),
        ("12 N 1st Ave", "12 North First Avenue", True),
        ("12 Broadway", "12 Broadway St (at the corner of 9th)", True),
        ("Hauptstraße 5, Berlin", "Hauptstr. 5, 2. OG, Berlin", True),
        ("Calle Mayor, 5, Madrid", "C. Mayor, 5, 2º, Madrid", True),
        ("Av. Paulista, 900 - Bela Vista", "Avenida Paulista, 900 - sala 12", True),
        ("12 Rue de la Paix", "12 bis R. de la Paix", True),
        ("12 Pearl St", "14 Pearl St", False),
        ("12 Pearl St Suite 2", "2 Pearl St Suite 12", False),
        ("12 Pearl St", "12 Spruce St", False),
        ("12 N Main St", "12 S Main St", False),
        ("12 13th St", "12 14th St", False),
        ("Calle Mayor, 5, Madrid", "Calle Mayor, 50, Madrid", False),
        ("Boulder, CO 80302", "Boulder, CO 80302", False),
    ],
)
def test_spellings_of_a_building(one, other, same):
    assert joined({"address": one} | NOWHERE, {"address": other} | NOWHERE) == same


TOLL_FREE = {"phone": "+18005550120"}
IN_A_MALL = {"address": "12 Pearl St Unit 4", "website": "https://oak.test/"}


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({}, {"phone": "(303) 555-0120"}, True),
        ({"phone": "+49 (0)89 5550132"}, {"phone": "089 5550132"}, True),
        ({}, {"phone": "+13035550121"}, False),
        ({}, {"phone": "+14135550120"}, False),
        ({"phone": None}, {"phone": None}, False),
        ({"phone": "000-000-0000"}, {"phone": "000-000-0000"}, False),
        ({}, {"phone": "+13035550120 ext. 4"}, True),
        ({"phone": "+13035550120 x3"}, {"phone": "+13035550120 x4"}, False),
        ({}, {"address": None, "latitude": 40.0172}, True),
        ({}, {"address": "Boulder, CO 80302"}, True),
        ({}, {"address": None, "latitude": 40.02}, False),
        ({}, {"address": None} | NOWHERE, False),
        ({}, {"latitude": 40.025}, True),
        ({}, {"latitude": 41.0}, False),
        ({}, {"address": "12 Pearl St, Denver, CO 80203", "postcode": "80203"} | NOWHERE, False),
        (TOLL_FREE, TOLL_FREE, False),
        (TOLL_FREE, TOLL_FREE | {"name": "Oak Dental Boulder"}, True),
        (IN_A_MALL, {"address": "12 Pearl St Unit 9", "website": "https://elm.test/"}, False),
        (IN_A_MALL, {"address": "12 Pearl St Unit 9", "website": "https://www.oak.test/robin"}, True),
        (IN_A_MALL, {"address": "12 Pearl St Unit 9"}, True),
    ],
)
def test_phones_positions_and_tenants(one, other, same):
    assert joined(one, other) == same


def test_every_spelling_of_a_phone_has_one_key():
    spellings = "+13035550120", "(+1) 3035550120", "303.555.0120 x2", "٣٠٣٥٥٥٠١٢٠"
    assert {line_key(phone) for phone in spellings} == {"35550120"}

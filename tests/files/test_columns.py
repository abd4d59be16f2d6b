import pytest

from nursery_tasks.files.columns import COLUMNS, usual_columns
from nursery_tasks.files.formats import Column
from nursery_tasks.places.place import Place


@pytest.mark.parametrize(
    ("phone", "country", "point", "address", "written"),
    [
        ("089 5550132", None, (48.137, 11.575), None, "+49895550132"),
        ("089 5550132", "US", (48.137, 11.575), None, "+49895550132"),
        ("020 7946 0132", None, (51.507, -0.128), None, "+442079460132"),
        ("(02) 5550 1234", None, (-33.87, 151.21), None, "+61255501234"),
        ("(303) 555-0130", None, (40.017, -105.285), None, "+13035550130"),
        ("061 555 01 32", None, (47.56, 7.59), "Weg 1, 4051 Basel", "+41615550132"),
        ("061 555 01 32", None, (47.56, 7.59), None, "061 555 01 32"),
        ("089 5550132", None, (0.0, -30.0), None, "089 5550132"),
        ("089 5550132", None, (None, None), None, "089 5550132"),
    ],
)
def test_a_national_phone_gets_the_country_where_the_place_lies(phone, country, point, address, written):
    place = Place("A", phone=phone, country=country, address=address, latitude=point[0], longitude=point[1])
    assert COLUMNS[Column.PHONE].cell(place) == written


def test_a_link_loses_its_tracking_and_a_directory_page_is_noted():
    place = Place("A", website="https://www.bbb.org/us/co/a?utm_source=maps")
    cells = [COLUMNS[column].cell(place) for column in (Column.WEBSITE, Column.NOTE)]
    assert cells == ["https://www.bbb.org/us/co/a", "directory page only"]


def test_the_extra_columns_are_written_only_when_asked_for():
    place = Place(
        "A", cid="18446744073709551615", claimed=False, hours=(("Monday", "9-5"), ("Sunday", "Closed"))
    )
    cells = {Column.CID: place.cid, Column.CLAIMED: "no", Column.HOURS: "Monday: 9-5 | Sunday: Closed"}
    assert {column: COLUMNS[column].cell(place) for column in cells} == cells
    assert usual_columns(emails=True)[-1] is Column.MAP and set(cells).isdisjoint(usual_columns(emails=True))

import io
import zipfile

import openpyxl
import pytest

from nursery_tasks.orders.columns import international
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.spreadsheet import file_name, write_xlsx
from nursery_tasks.places.area import Area
from nursery_tasks.places.place import Place
from tests.fakes.harness import rows_of


@pytest.mark.parametrize(
    "name", ["=1+1", "{=SUM(A1)}", "+1", "@x", "007", "Şişli Café مطعم", "<r><t>a</r>", "a & <b>", "x\uffffy"]
)
def test_a_name_stays_text(name):
    content = write_xlsx([Place(name)], [("Order", name)])
    leads, receipt = openpyxl.load_workbook(io.BytesIO(content)).worksheets
    for cell in (leads["A2"], receipt["B1"]):
        assert (cell.data_type, cell.value.strip().replace("_xFFFF_", "\uffff")) == ("s", name)
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")


def test_phones_and_postcodes_are_text_and_only_web_addresses_are_links():
    leads = [
        Place(
            "A",
            postcode="02138",
            phone="(202) 555-0143",
            country="US",
            website="https://a.example/",
            rating=4.5,
        ),
        Place("B", link="file:///etc/passwd"),
    ]
    content = write_xlsx(leads, [])
    first, second = rows_of(content)
    assert (first["Postcode"], first["Phone"], first["Rating"]) == ("02138", "+12025550143", 4.5)
    assert second["Map"] == "file:///etc/passwd"
    sheet = openpyxl.load_workbook(io.BytesIO(content)).worksheets[0]
    links = [cell.hyperlink.target for row in sheet.rows for cell in row if cell.hyperlink]
    assert links == ["https://a.example/"]


@pytest.mark.parametrize(
    ("phone", "country", "expected"),
    [("026 555 0123", "NL", "+31265550123"), ("call us", "US", "call us"), ("555 0143", None, "555 0143")],
)
def test_phones_are_made_international_where_they_can_be_read(phone, country, expected):
    assert international(phone, country) == expected


@pytest.mark.parametrize(
    ("trade", "label", "expected"),
    [
        ("../../etc/passwd", "80302", "etc-passwd-80302.xlsx"),
        ("مطاعم", "Rabat, Morocco", "مطاعم-rabat-morocco.xlsx"),
        ("!!!", "", "leads.xlsx"),
        ("a" * 500, "x", "a" * 60 + ".xlsx"),
    ],
)
def test_a_file_name_is_only_words(trade, label, expected):
    assert file_name(Request((trade,), (Area(label),)), "xlsx") == expected

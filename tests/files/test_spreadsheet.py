import csv
import errno
import io
import json
import re
import tempfile
import zipfile

import openpyxl
import phonenumbers
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nursery_tasks.files import workbook
from nursery_tasks.files.columns import international
from nursery_tasks.files.formats import Column, Format
from nursery_tasks.files.spreadsheet import MEDIA_TYPES, write_leads
from nursery_tasks.orders.request import Request, file_name
from nursery_tasks.places.area import Area
from nursery_tasks.places.place import Place
from nursery_tasks.runtime.text import clean
from tests.fakes.harness import rows_of


def written(leads, format=Format.XLSX, columns=(), about=()):
    file = io.BytesIO()
    write_leads(file, iter(leads), list(about), format=format, columns=columns)
    return file.getvalue()


def table(leads, format, columns=()):
    """The header and the rows, as the format's usual reader sees them."""
    content = written(leads, format, columns)
    if format is Format.XLSX:
        return [list(row) for row in openpyxl.load_workbook(io.BytesIO(content)).worksheets[0].values]
    if format is Format.CSV:
        return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    records = [json.loads(line) for line in content.decode().splitlines()]
    return [[key.title() for key in records[0]], *(list(record.values()) for record in records)]


@pytest.mark.parametrize(
    "name", ["=1+1", "{=SUM(A1)}", "+1", "@x", "007", "Şişli Café مطعم", "<r><t>a</r>", "a & <b>", "x\uffffy"]
)
def test_a_name_never_becomes_a_formula(name):
    content = written([Place(name)], about=[("Order", name)])
    leads, receipt = openpyxl.load_workbook(io.BytesIO(content)).worksheets
    for cell in (leads["A2"], receipt["B1"]):
        assert (cell.data_type, cell.value.strip().replace("_xFFFF_", "\uffff")) == ("s", name)
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")


def test_phones_and_zips_do_not_become_numbers_and_only_web_addresses_are_links():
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
    content = written(leads)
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
    assert file_name(Request((trade,), (Area(label),))) == expected


@pytest.mark.parametrize("format", Format)
def test_letters_are_not_garbled(format):
    names = ["Şişli", "Café", "مطعم", "寿司 🍣", 'a, "b"\nc', "one\u2028line"]
    assert table(map(Place, names), format, [Column.NAME])[1:] == [[name] for name in names]


def test_a_csv_starts_with_a_bom_so_that_excel_does_not_garble_it():
    assert written([], Format.CSV).startswith(b"\xef\xbb\xbfName,Category,Phone,Website,")


@pytest.mark.parametrize("format", Format)
def test_chosen_columns_are_those_and_in_that_order(format):
    lead = Place("A", phone="call us", emails=("a@a.example", "b@a.example"), city="Boulder")
    assert table([lead], format, [Column.EMAIL, Column.NAME, Column.PHONE, Column.NAME]) == [
        ["Email", "Name", "Phone"],
        ["a@a.example", "A", "call us"],
    ]
    assert table([lead], format, [Column.NAME, Column.PHONE, Column.EMAIL])[0] == ["Name", "Phone", "Email"]
    assert "Email" not in table([lead], format)[0]
    assert file_name(Request(format=format)) == f"leads.{format}" and MEDIA_TYPES[format]


@pytest.mark.parametrize(
    ("phone", "shown"),
    [
        ("202-555-0143", "(+1) 2025550143"),
        ("+212 522 123456", "(+212) 522123456"),
        ("+39 06 1234567", "(+39) 061234567"),
    ],
)
def test_a_phone_in_a_csv_does_not_become_a_number_and_still_dials(phone, shown):
    assert table([Place("A", phone=phone, country="US")], Format.CSV, [Column.PHONE])[1] == [shown]
    assert phonenumbers.parse(shown) == phonenumbers.parse(phone, "US")


@given(st.text('=+-@;,"\t\n 1a(\uff1d', min_size=1, max_size=8) | st.text(min_size=1))
def test_no_csv_cell_begins_a_formula_however_the_file_is_split(text):
    text = clean(text, 100)
    content = written([Place(text, phone=text, city=text)], Format.CSV).decode("utf-8-sig")
    for delimiter in ",;\t":
        for row in csv.reader(io.StringIO(content, newline=""), delimiter=delimiter):
            assert not any(re.match(r" *[=+@\uff1d-]", cell) for cell in row)
    name = table([Place(text)], Format.CSV)[1][0]
    assert name.replace("'", "") == text.replace("'", "")


def test_json_lines_keeps_numbers_nulls_and_exact_text():
    lead = Place("=1+1", phone="+1 202 555 0143", postcode="02138", rating=4.5, review_count=0)
    record = json.loads(written([lead], Format.JSONL))
    assert {key: value for key, value in record.items() if value is not None} == {
        "name": "=1+1",
        "phone": "+12025550143",
        "postcode": "02138",
        "rating": 4.5,
        "reviews": 0,
    }


@pytest.mark.parametrize(("count", "sizes"), [(0, [0]), (3, [3]), (7, [3, 3, 1])])
def test_rows_and_links_past_excels_limits_are_not_lost(monkeypatch, count, sizes):
    monkeypatch.setattr(workbook, "ROWS_PER_SHEET", 3)
    monkeypatch.setattr(workbook, "MAX_LINKS", 2)
    websites = [f"https://{number}.example/" for number in range(count)]
    content = written([Place("A", website=website) for website in websites], columns=[Column.WEBSITE])
    *sheets, receipt = openpyxl.load_workbook(io.BytesIO(content)).worksheets
    assert [(sheet.freeze_panes, sheet.auto_filter.ref.rpartition("A")[2]) for sheet in sheets] == [
        ("A2", str(size + 1)) for size in sizes
    ]
    cells = [row[0] for sheet in sheets for row in sheet.iter_rows(min_row=2)]
    assert [cell.value for cell in cells] == websites and receipt.title == "Receipt"
    assert sum(bool(cell.hyperlink) for cell in cells) == min(count, 2)


def test_an_overlong_cell_is_cut_and_an_overlong_address_stays_whole():
    website = "https://a.example/" + "%" * 2000
    (row,) = rows_of(written([Place("<r>" + "x" * 40_000 + "</r>", website=website)]))
    assert (len(row["Name"]), row["Website"]) == (32_767, website)


def test_a_failure_is_raised_as_it_was_and_leaves_no_scratch_files(tmp_path, monkeypatch):
    def failing():
        yield Place("A")
        raise OSError(errno.EIO, "gone")

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(OSError, match="gone"):
        written(failing())
    assert not list(tmp_path.iterdir())

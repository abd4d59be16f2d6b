"""The samples in crm/ are model-written, in the shapes of each product's export."""

from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nursery_tasks.files.tables import TableError
from nursery_tasks.ledger.contacts import addresses_in, phones_in
from nursery_tasks.ledger.crm import read_export
from nursery_tasks.runtime.bad_input import Notes

SAMPLES = Path(__file__).with_name("crm")


def e164(phones):
    return [f"+{phone.country_code}{phone.national_number}" for phone in phones]


def values(export):
    return [[*row.websites, *row.emails, *e164(row.phones)] for row in export.rows]


def read(tmp_path, text, country="US"):
    (file := tmp_path / "list.csv").write_text(text)
    return read_export(file, country, Notes())


@pytest.mark.parametrize(
    ("sample", "titles", "first_phones"),
    [
        ("hubspot", "Company Domain Name|Website URL|Phone Number|Facebook Company Page", 1),
        ("salesforce", "Email|Phone|MobilePhone|Website|Billing__c", 2),
        (
            "pipedrive",
            "Person - Email - Work|Person - Email - Home|Person - Phone - Work|Person - Phone - Mobile",
            3,
        ),
        ("google", "E-mail 1 - Value|Phone 1 - Value|Phone 2 - Value|Website 1 - Value", 3),
    ],
)
def test_the_business_s_own_columns_are_found_and_no_others(sample, titles, first_phones):
    export = read_export(SAMPLES / f"{sample}.csv", "US", Notes())
    assert [column.title for column in export.columns] == titles.split("|")
    first = export.rows[0]
    assert (first.name, e164(first.phones)[0], len(first.phones)) == (
        "Acme Dental",
        "+13035550101",
        first_phones,
    )


def test_a_row_s_country_reads_its_phone():
    assert e164(read_export(SAMPLES / "hubspot.csv", "US", Notes()).rows[1].phones) == ["+49305550102"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://a.test\nhttps://b.test/x\n", [["https://a.test"], ["https://b.test/x"]]),
        ("3035550101\n3035550102\n", [["+13035550101"], ["+13035550102"]]),
        ("a.test\njo@b.test\n+1 303 555 0101\n", [["a.test"], ["jo@b.test"], ["+13035550101"]]),
        ("Acme,a.test\nPhone Repair,\nBolt,b.test\n", [["a.test"], [], ["b.test"]]),
        ("Wer;Wo;Nr\nJ.Smith;a.test;3035550101\n", [["a.test"]]),
        ("Customers\nMade by,sam@agency.test\nName,Website\nAcme,a.test\n", [["a.test"]]),
        ("Name\tEmail\tEmail\nAcme\ta@a.test\tb@b.test\n", [["a@a.test", "b@b.test"]]),
        ("Website;Revenue\na.test;3.035.550.178\n", [["a.test"]]),
        ("Website\njo@a.test\n", [["jo@a.test"]]),
    ],
)
def test_lists_that_people_make_themselves(tmp_path, text, expected):
    assert values(read(tmp_path, text)) == expected


@pytest.mark.parametrize(("text", "cause"), [("", "no rows"), ("Name,City\nAcme,Boulder\n", "'Name,City'")])
def test_a_file_with_nothing_to_match_is_refused(tmp_path, text, cause):
    with pytest.raises(TableError, match=cause):
        read(tmp_path, text)


def test_every_sheet_of_a_workbook_is_read(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for row in ["Name", "Phone"], ["Acme", 3035550101]:
        (book["May"] if "May" in book else book.create_sheet("May")).append(row)
    book.save(tmp_path / "crm.xlsx")
    export = read_export(tmp_path / "crm.xlsx", "US", Notes())
    assert (values(export), export.rows[0].where) == ([["+13035550101"]], "Sheet 'May', row 2")
    assert "'Sheet' has no website" in export.notes[0]


@pytest.mark.parametrize(
    ("cell", "country", "expected"),
    [
        ("020 7946 0958", "GB", ["+442079460958"]),
        ("2079460958", "GB", ["+442079460958"]),
        ("+44 (0)20 7946 0958", "US", ["+442079460958"]),
        ("442079460958", "US", ["+442079460958"]),
        ("0044 20 7946 0958", "US", ["+442079460958"]),
        ("tel:303-555-0101 ext. 4 / 303-555-0102 (home)", "US", ["+13035550101", "+13035550102"]),
        *(
            (between.join([one.format(1), one.format(2)]), "US", ["+13035550101", "+13035550102"])
            for between in ["/", " ", " - ", "-", " & ", " and ", "\t", "\\", " Mobile: ", " x12 ", "  "]
            for one in ["303-555-010{}", "(303) 555-010{}", "303555010{}", "+1 303 555 010{}"]
        ),
        ("303-555-0101/0102/03", "US", ["+13035550101", "+13035550102", "+13035550103"]),
        ("555-0101 / 303-555-0102", "US", ["+13035550102"]),
        ("020 7946 0958 020 7946 0959", "GB", ["+442079460958", "+442079460959"]),
        ("030 / 23125000", "DE", ["+493023125000"]),
        ("030/23125000 / 089/99998000", "DE", ["+493023125000", "+498999998000"]),
        ("3035550101.0", "US", ["+13035550101"]),
        ("٣٠٣٥٥٥٠١٠١", "US", ["+13035550101"]),
        ("020 7946 0958", "US", []),
        ("555-0101", "US", []),
        ("4.42079460E+11", "US", []),
        ("000-000-0000", "US", []),
    ],
)
def test_phones(cell, country, expected):
    assert e164(phones_in(cell, country)) == expected


@pytest.mark.parametrize(
    ("cell", "websites", "emails"),
    [
        ("a.test,b.test; c.test", ["a.test", "b.test", "c.test"], []),
        ("https://a.test/x,y?z=1,2", ["https://a.test/x,y?z=1,2"], []),
        ("https://maps.test/@40.1,-105.2", ["https://maps.test/@40.1,-105.2"], []),
        ("Jo <Jo@A.test>,al@b.test", [], ["jo@a.test", "al@b.test"]),
        ("mailto:jo@a.test?subject=Hi", [], ["jo@a.test"]),
        ("@a.test", [], ["@a.test"]),
        ("\u2068a.test\u2069 \u2066jo@b.test\u2069", ["a.test"], ["jo@b.test"]),
        ("J.Smith report.pdf 1.5 n.a.", [], []),
    ],
)
def test_addresses(cell, websites, emails):
    assert addresses_in(cell) == (websites, emails)


@given(st.text("a1.@/:,+ \0\u200b(é-", max_size=30).map(lambda text: text + ".com"))
def test_whatever_is_read_can_be_stored(cell):
    websites, emails = addresses_in(cell)
    assert all(text.isprintable() for text in [*websites, *emails, *e164(phones_in(cell, "US"))])


@pytest.mark.parametrize(
    "titles",
    [
        "Country,Company Country,Phone,Company Phone",
        "Mailing Country,Billing Country,Mobile,Account Phone",
        "Home Country/Region,Business Country/Region,Home Phone,Business Phone",
        "Person - Country,Organization - Country,Person - Phone - Work,Organization - Phone",
    ],
)
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [1, 0, 2, 3]])
def test_a_phone_is_in_its_owners_country(tmp_path, titles, order):
    rows = [titles.split(","), ["Germany", "United States", "030 23125000", "(303) 555-0147"]]
    text = "\n".join(",".join(row[place] for place in order) for row in rows)
    assert values(read(tmp_path, text, "GB")) == [["+493023125000", "+13035550147"]]


def test_a_markdown_fence_is_no_row(tmp_path):
    assert values(read(tmp_path, "```csv\nName,Website\nAcme,acme.test\n```\n")) == [["acme.test"]]


@pytest.mark.parametrize(
    ("cell", "found"),
    [
        ("mu\u0308ller.test", (["müller.test"], [])),
        ("jose\u0301@mu\u0308ller.test", ([], ["josé@müller.test"])),
    ],
)
def test_an_accent_that_was_saved_apart_from_its_letter_gives_the_same_address(cell, found):
    assert addresses_in(cell) == found

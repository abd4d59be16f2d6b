import csv
import io
import json

import pytest
from attrs import evolve

from nursery_tasks.chat.receipts import fit_remarks
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.profiles import set_profile
from nursery_tasks.files import importer_files
from nursery_tasks.files.formats import Layout
from nursery_tasks.files.importer_files import importer_document, parts_of
from nursery_tasks.places.place import Place
from tests.daemon.test_orders_commands import ANA, admit
from tests.fakes.overture import feature, import_places
from tests.fakes.provider import business

PEARL = Place(
    "Pearl Café",
    types=("Cafe", "Bakery"),
    address="1200 Pearl St, Suite 4, Boulder, CO 80302",
    city="Boulder, CO",
    postcode="80302",
    country="US",
    phone="(303) 555-0143",
    website="https://www.pearl.example/?utm_source=maps",
    emails=("hi@pearl.example", "jobs@pearl.example"),
)
ADD_RESULTS = """
INSERT INTO client_query_results (client_tag, name, website, phone_number)
SELECT 'acme', 'Shop ' || n, format('https://shop%s.example', n), CASE WHEN n > 1 THEN '+1303555010' || n END
FROM generate_series(1, 4) AS n
"""


def rows_in(content):
    return list(csv.DictReader(io.StringIO(content.decode(), newline="")))


def written(layout, *leads):
    return rows_in(importer_document("list.csv", leads, layout).content)


@pytest.mark.parametrize(
    ("layout", "header", "row"),
    [
        (
            Layout.HUBSPOT,
            "Company name,Company domain name,Phone Number,Street Address,City,Postal Code,Country/Region,"
            "Website URL",
            'Pearl Café,pearl.example,+13035550143,"1200 Pearl St, Suite 4",Boulder,80302,United States,'
            "https://www.pearl.example/",
        ),
        (
            Layout.PIPEDRIVE,
            "Organization - Name,Organization - Address,Person - Name,Person - Phone,Person - Email,"
            "Lead - Title",
            f'Pearl Café,"{PEARL.address}",Pearl Café,+13035550143,hi@pearl.example,Pearl Café',
        ),
        (
            Layout.GOHIGHLEVEL,
            "First Name,Last Name,Email,Phone,Company,Tags",
            ",,hi@pearl.example,+13035550143,Pearl Café,Cafe",
        ),
        (
            Layout.INSTANTLY,
            "Email,Company Name,Website,Phone",
            "hi@pearl.example,Pearl Café,https://www.pearl.example/,+13035550143",
        ),
    ],
)
def test_each_importer_gets_its_columns(layout, header, row):
    assert importer_document("list.csv", [PEARL], layout).content.decode() == f"{header}\r\n{row}\r\n"


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "+13035550143+A1", "@SUM(1)", "-2", "a;=1", "x\n=1"])
def test_only_a_real_phone_goes_without_its_apostrophe(text):
    document = importer_document("list.csv", [Place(text, phone=f"{text}()=")], Layout.GOHIGHLEVEL)
    (row,) = rows_in(document.content)
    assert "'" in row["Company"] and "'" in row["Phone"] and document.fit.odd_phones == 1
    assert written(Layout.HUBSPOT, Place("+13035550143"))[0]["Company name"] == "'+13035550143"


def test_hubspot_gets_no_domain_by_which_it_would_merge_two_businesses():
    sites = {
        "https://pearl.example": "pearl.example",
        "http://www.Pearl.example/index.html": "",
        "https://facebook.com/pearl": "",
        "https://pearl.wixsite.com/": "pearl.wixsite.com",
        "https://business.site/": "",
        "https://www.starbucks.com/": "",
        "https://hospital.example/doctors/smith": "",
    }
    rows = written(Layout.HUBSPOT, *(evolve(PEARL, website=site) for site in sites))
    assert [row["Company domain name"] for row in rows] == list(sites.values())


@pytest.mark.parametrize(
    ("address", "city", "postcode", "street"),
    [
        ("80302 Boulder Rd, Boulder, CO 80302", "Boulder, CO", "80302", "80302 Boulder Rd"),
        ("Torstraße 1, 10117 Berlin, Germany", "Berlin", "10117", "Torstraße 1"),
        ("Boulder, CO 80302", "Boulder, CO", "80302", ""),
        ("1 High St", None, None, "1 High St"),
    ],
)
def test_the_street_is_the_address_before_its_town(address, city, postcode, street):
    (row,) = written(Layout.HUBSPOT, Place("A", address=address, city=city, postcode=postcode))
    assert row["Street Address"] == street


@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 2), ("MAX_BYTES", 190)])
def test_a_long_list_is_split_and_loses_only_what_is_counted(monkeypatch, limit, value):
    monkeypatch.setattr(importer_files, limit, value)
    leads = [evolve(PEARL, name=f"Shop {number}") for number in range(5)]
    document = importer_document("list.csv", [Place("No e-mail"), *leads], Layout.INSTANTLY)
    parts = [
        [row["Company Name"][-1] for row in rows_in(part)]
        for part in parts_of(document.content, document.fit)
    ]
    assert (document.name, parts) == ("list.zip", [["0", "1"], ["2", "3"], ["4"]])
    dropped, split = fit_remarks(document.fit, Texts("en"))
    assert "needs an e-mail: 1" in dropped and "3 files" in split


async def test_an_export_says_what_it_dropped_and_split(stage, leadline, monkeypatch):
    monkeypatch.setattr(importer_files, "MAX_ROWS", 2)
    await stage.add_client("acme")
    await stage.database.execute(ADD_RESULTS)
    out, second = stage.folder / "new" / "acme.csv", stage.folder / "new" / "acme.part2.csv"
    command = "export", "--client", "acme", "--layout", "gohighlevel", "--out"
    said = await leadline(*command, out)
    assert f"Wrote 3 leads to {out}, {second}." in said and "needs a phone or an e-mail: 1" in said
    assert "4 seen = 3 in this file + 1 that the importer would refuse" in said
    assert [row["Phone"] for row in rows_in(second.read_bytes())] == ["+13035550104"]
    out.unlink()
    assert "part2.csv: It already exists" in await leadline(*command, out, code=65)
    assert not out.exists()
    assert "writes a CSV file" in await leadline(*command, out.with_suffix(".xlsx"), code=65)
    assert "its own columns" in await leadline(*command, out, "--columns", "name", code=65)
    await leadline(*command, out, "--force")
    assert sorted(out.parent.iterdir()) == [out, second]
    monkeypatch.setattr(importer_files, "MAX_ROWS", 3)
    await leadline(*command, out, "--force")
    assert list(out.parent.iterdir()) == [out]


async def test_an_order_is_not_charged_for_rows_that_its_importer_would_refuse(stage, leadline):
    with_emails = (feature(name, emails=[f"hi@{name}.example"]) for name in ("one", "two"))
    await import_places(stage.database, *with_emails, feature("none"))
    words = "order", "dentists in 80302", "--layout", "instantly", "--json"
    said = json.loads((await stage.command(*words, PLACES_SOURCE="overture")).stdout)
    assert (said["verdicts"], said["layout"]["dropped"]) == ({"new": 2, "no_email": 1}, 0)
    rows = rows_in((stage.folder / "dentists-80302.csv").read_bytes())
    assert sorted(row["Email"] for row in rows) == ["hi@one.example", "hi@two.example"]

    copy = stage.folder / "copy.csv"
    for layout, first in [("instantly", "Email"), ("hubspot", "Company name"), ("plain", "\ufeffName")]:
        await leadline("orders", "file", said["order_id"], "--layout", layout, "--out", copy, "--force")
        assert [next(iter(row)) for row in rows_in(copy.read_bytes())] == [first] * 2


@pytest.mark.parametrize(
    ("stored", "first", "planned"),
    [
        (("--layout", "hubspot"), "Company name", "as CSV, for HubSpot"),
        (("--columns", "phone,name"), "\ufeffPhone", "with the columns phone and name"),
    ],
)
async def test_a_clients_stored_file_is_the_default_in_the_shell(stage, leadline, stored, first, planned):
    await stage.add_client("acme")
    await stage.database.execute(ADD_RESULTS)
    await leadline("clients", "set", "acme", *stored)
    out = stage.folder / "acme.csv"
    await leadline("export", "--client", "ACME", "--out", out)
    assert next(iter(rows_in(out.read_bytes())[0])) == first
    order = "order", "vets in 80302", "--client", "acme", "--dry-run"
    assert (await leadline(*order, "--json"))["order"].endswith(planned)
    for plain in (["as Excel"], ["--layout", "plain"], ["--out", out.with_suffix(".xlsx")]):
        assert "HubSpot" not in await leadline(*order, *plain)
    assert "Set FIND_EMAILS" in await leadline(*order, "--layout", "instantly", code=65)


async def test_a_chat_order_is_filtered_and_comes_in_the_clients_layout(chat):
    await chat.add_client("acme")
    await chat.database.transaction(set_profile, "acme", {"layout": "gohighlevel"})
    chat.provider.answer = lambda _: [
        business("Wanted", is_claimed=False, phone_number="(303) 555-0143"),
        business("Claimed", is_claimed=True, phone_number="(303) 555-0144"),
        business("No phone", is_claimed=False, phone_number=None),
    ]
    async with chat.tree(ACCESS="code"):
        await admit(chat, ANA, "acme")
        asked = await chat.ask(ANA, "unclaimed dentists in 80302")
        assert "with a phone, with an unclaimed listing, as CSV, for GoHighLevel" in asked
        await chat.tell(ANA, "START")
        while not (sent := await chat.hear(ANA)).file_bytes:
            pass
    assert [(row["Company"], row["Phone"]) for row in rows_in(sent.file_bytes)] == [
        ("Wanted", "+13035550143")
    ]

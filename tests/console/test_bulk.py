import json
from types import SimpleNamespace

import pytest
import trio

from nursery_tasks.maps_fetch import backlog, uploads
from nursery_tasks.maps_fetch.failures import cause_of
from nursery_tasks.maps_fetch.progress import read_progress
from tests.fakes.browser import expect
from tests.fakes.console import HOSTILE, Operator

ROWS = "SELECT client_tag, query, region, latitude, longitude, status FROM client_queries ORDER BY id"
MESSY = """Searches for May
Kunde ignored;Client;Keyword;City;Country;Lat;Lng
x;CLIENT_A;cafés;Boulder;United States;40,0176;-105,2797
x;client_a;dentists;Boulder;US;;
x;client_a;Dentists;Boulder;US;;
""".encode("cp1252")


async def upload(console, content, **typed):
    return await console.submit("/bulk", "Read the file", files={"file": ("may.csv", content)}, **typed)


async def rows(database):
    return list(map(tuple, await database.fetch(ROWS)))


async def fail(database, tag, **reasons):
    await database.execute(
        "INSERT INTO client_queries (client_tag, query, api_status, status, leadline_due_at) "
        "SELECT $1, unnest($2::text[]), unnest($3::text[]), 'auto_error', 'infinity'",
        *(tag, list(reasons), list(reasons.values())),
    )


@pytest.fixture
async def console(stage):
    await stage.add_client()
    return await Operator(stage, PRICE_PER_CALL="0.002").sign_in()


async def test_a_file_is_priced_queued_and_followed_and_a_cause_is_retried(tab, stage):
    await stage.add_client(HOSTILE)
    await tab.visit("/bulk")
    await tab.check_page("bulk-empty")
    content = f"query\tcity\tnote\ndentists\tBoulder\ndentists\tBoulder\nvets {HOSTILE}\tBoulder\n".encode()
    file = {"name": "may.tsv", "mimeType": "text/plain", "buffer": content}
    await tab.get_by_label("File", exact=True).set_input_files(file)
    await tab.get_by_label("Country").fill("US")
    await tab.press_button("Read the file")
    await expect(tab.get_by_label("File", exact=True)).to_have_accessible_description(
        "The file has no client column. Add one, or choose a client."
    )
    await tab.check_page("bulk-error")
    await tab.get_by_label("File", exact=True).set_input_files(file)
    await tab.get_by_label("Client", exact=True).select_option("client_a")
    await tab.press_button("Read the file")
    await expect(tab.locator(".stat .value")).to_have_text(["2", "1", "2", "0.004 USD"])
    await expect(tab.get_by_role("cell", name=f"vets {HOSTILE} in Boulder")).to_be_visible()
    await tab.check_page("bulk-upload")
    assert await rows(stage.database) == []
    await fail(
        stage.database, HOSTILE, a="API Error 500: id 1a2b3c4d", b="API Error 500: id 9f8e7d6c", c=HOSTILE
    )
    await tab.get_by_role("button", name="Queue 2 queries").dblclick()
    await expect(tab.get_by_role("status")).to_have_text("Queued 2 queries.")
    await tab.press_button("Retry 2")
    await expect(tab.get_by_role("dialog")).to_contain_text("2 paid calls: 0.004 USD")
    await tab.get_by_role("dialog").get_by_role("button", name="Retry 2").click()
    await expect(tab.get_by_role("status")).to_have_text("Queued 2 queries again.")
    async with stage.tree():
        await stage.wait_completed(4)
    await tab.reload()
    await expect(tab.locator(".client-progress")).to_contain_text(["2 of 3 done · 1 failed", "2 of 2 done"])
    await tab.check_page("bulk")
    await tab.get_by_role("link", name=HOSTILE).click()
    await expect(tab.get_by_role("row")).to_contain_text(["Query", "Completed", "Completed", HOSTILE])
    await tab.check_page("bulk-queries")


async def test_an_upload_gives_what_the_command_gives(console, stage):
    (stage.folder / "may.csv").write_bytes(MESSY)
    told = json.loads((await stage.command("queries", "import", "may.csv", "--json")).stdout)
    imported = await rows(stage.database)
    await stage.database.execute("DELETE FROM client_queries")
    page = await upload(console, MESSY)
    notes = [note.replace("give --encoding", "set the encoding") for note in told["notes"]]
    assert page.texts("//ul[@class='notes']/li") == notes and len(notes) > 3
    await console.submit(page, "Queue 2 queries")
    assert await rows(stage.database) == imported
    assert imported[0][:3] == ("client_a", "cafés in Boulder", "US")


async def test_a_file_is_queued_once_from_any_number_of_tabs(console):
    first = await upload(console, b"dentists in Boulder", client="client_a", again="true")
    second = await console.get(first.response.url.path)
    async with trio.open_nursery() as nursery:
        for page in (first, first, second):
            nursery.start_soon(console.submit, page, "Queue 1 query")
    assert len(await rows(console.database)) == 1


async def test_no_more_is_queued_than_was_priced(console, stage):
    await stage.add_queries("old one")
    content = b"query,lat,lng\nold one,40.0176,-105.2797\nnew one,,\n"
    page = await upload(console, content, client="client_a", region="US")
    await backlog.cancel(stage.database, None)
    page = await console.submit(page, "Queue 1 query")
    assert "would now add 2 queries, not 1" in page.errors[0] and len(await rows(stage.database)) == 1
    page = await console.submit(page, "Read again")
    assert (await console.submit(page, "Queue 2 queries")).flash == "Queued 2 queries."
    assert await uploads.waiting(stage.database) == []


async def test_a_repeat_is_skipped_unless_it_is_asked_for(console):
    await console.submit(await upload(console, b"vets in Boulder", client="client_a"), "Queue 1 query")
    page = await upload(console, b"vets in Boulder", client="client_a")
    assert "Nothing new" in page.text
    page = await console.submit(page, "Read again", again="true")
    assert "Queue 1 query" in page.text
    assert (await console.submit(page, "Discard")).flash == "Discarded. Nothing was queued."
    assert (await console.get(page.response.url.path)).status == 404


@pytest.mark.parametrize(
    ("content", "typed", "field", "error"),
    [
        (b"", {}, "file", "The file has no rows of data."),
        (b"vets in Boulder", {"region": "Colorado"}, "region", "'Colorado' is not a country."),
        (b"query,client\nvets,nobody", {}, "file", "Row 2: "),
        (
            b"query,lat\n" + b"vets,1\n" * 25,
            {},
            "file",
            "Row 21: Give both latitude and longitude, or neither. And 5 more.",
        ),
        (b"vets", {"encoding": "klingon"}, "file", "'klingon' is not an encoding."),
    ],
)
async def test_a_bad_file_gets_its_cause_beside_the_field(console, content, typed, field, error):
    page = await upload(console, content, client="client_a", **typed)
    assert error in page.errors[0] and page.html.xpath("//*[@aria-invalid]/@name") == [field]
    assert await uploads.waiting(console.database) == []


async def test_only_the_latest_files_are_kept(console, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_KEPT", 2)
    for name in "abc":
        await uploads.keep(console.database, name, b"vets in Boulder", uploads.Choices("client_a"))
    assert (await console.get("/bulk")).texts("//a[contains(@href, '/uploads/')]") == ["c", "b"]


async def test_a_source_with_pages_is_priced_as_a_range(stage):
    await stage.add_client()
    console = await Operator(stage, PRICE_PER_CALL="0.01", MAPS_PAGE_SIZE=20).sign_in()
    page = await upload(console, b"vets in Boulder\nbars in Boulder", client="client_a")
    assert page.texts("//dd[@class='value']")[2:] == ["2 to 14", "0.02 to 0.14 USD"]


async def test_a_retry_takes_its_cause_its_client_and_no_more_than_was_shown(console, stage):
    reasons = {f"vets in {town}": f"No match for vets in {town}" for town in ("Erie", "Niwot")}
    await fail(stage.database, "other", **reasons)
    await fail(stage.database, "client_a", **reasons, x="Timeout", y="Cancelled", z=None)
    page = await console.get("/bulk/queries", client="client_a")
    assert page.texts("//li//strong") == ["No match for …", "No reason was recorded", "Timeout"]
    await fail(stage.database, "client_a", **{"vets in Lyons": "No match for vets in Lyons"})
    assert (await console.submit(page, "Retry 2")).flash == "Queued 2 queries again."
    queued = [row[:2] for row in await rows(stage.database) if row[-1] == "auto_queued"]
    assert queued == [("client_a", query) for query in reasons]


async def test_waiting_work_says_why_it_waits_and_can_be_cancelled(console, stage):
    await stage.add_queries(*map(str, range(51)))
    await stage.add_queries("kept", tag="other")
    await stage.database.execute("INSERT INTO leadline.controls (name, value) VALUES ('paused', 'true')")
    assert "because Leadline is paused" in (await console.get("/bulk")).text
    page = await console.get("/bulk/queries", client="client_a")
    assert (await console.get(*page.html.xpath("//a[@rel='next']/@href"))).texts("//td/bdi") == ["50"]
    assert "Cancelled 51 queries." in (await console.submit(page, "Cancel waiting queries")).flash
    assert (await console.get("/bulk/queries", state="queued")).texts("//td/bdi") == ["kept"]


async def test_progress_reads_no_finished_query_and_a_client_s_list_no_other_s(stage):
    await stage.database.execute(
        "INSERT INTO client_queries (client_tag, query, status) SELECT 'c' || n % 20, n, "
        "CASE WHEN n > 4000 THEN 'auto_queued' ELSE 'auto_completed' END FROM generate_series(1, 8000) AS n;"
        "INSERT INTO client_queries (client_tag, query, status) VALUES ('new', 'q', 'auto_queued');"
        "ANALYZE client_queries"
    )
    plans = []

    async def fetch_planned(sql, *args):
        plans.append(await stage.database.fetch_planned(f"EXPLAIN (ANALYZE, COSTS off)\n{sql}", *args))
        return await stage.database.fetch_planned(sql, *args)

    database = SimpleNamespace(fetch_planned=fetch_planned)
    assert (await read_progress(database, None)).total.waiting == 4001
    assert [(one.client, one.waiting) for one in (await read_progress(database, "c7")).clients] == [
        ("c7", 200)
    ]
    assert len(await backlog.list_queries(database, "new", None, -1, 50)) == 1
    everybody, one, listed = ("\n".join(line for (line,) in plan) for plan in plans)
    assert "Bitmap Index Scan on leadline_queries_due" in everybody
    assert "Rows Removed" not in everybody + one + listed


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("API Error 503: busy", "API Error 503: busy"),
        ("The provider answered: 40501 Invalid field", "The provider answered: 40501 Invalid field"),
        ("API Error 500: request 550e8400-e29b-41d4 at 12:30:01", "API Error 500: request … at …"),
        ("91.5, -200.25 is not a latitude and a longitude", "…, … is not a latitude and a longitude"),
        ("Client 'acme-2026' has no postcodes", "Client 'acme-2026' has no postcodes"),
    ],
)
def test_a_cause_leaves_out_what_differs_between_queries(reason, cause):
    assert cause_of(reason) == cause

"""The documented tables, request, statuses, logs and counters of the bulk worker."""

import re
import signal

import pytest
import trio

from config.load import SettingsError, load_settings
from nursery_tasks.clients.territories import Territories, read_entries
from nursery_tasks.database.pool import Refused
from tests.fakes import provider as faults
from tests.fakes.harness import eventually, settings_of
from tests.fakes.provider import business

COLUMNS = """
SELECT attname, format_type(atttypid, NULL) FROM pg_attribute
WHERE attrelid = $1::text::regclass AND attnum > 0
"""
DOCUMENTED = {
    "client_details": {"text": "client_tag", "text[]": "zip_codes"},
    "client_queries": {
        "bigint": "id",
        "text": "client_tag query status api_status region",
        "numeric": "latitude longitude",
        "integer": "length",
        "timestamp with time zone": "created_at",
    },
    "client_query_results": {
        "bigint": "id client_query_id",
        "text": "client_tag name website zip_code phone_number full_address city place_link timezone",
        "text[]": "types",
        "integer": "review_count",
        "numeric": "rating",
    },
    '"google map scraped data v1"': {"text": "website"},
}


async def query_row(stage, id=1):
    return await stage.database.fetchrow("SELECT * FROM client_queries WHERE id = $1", id)


async def run_one(stage, found, zips=("80302",), region="US", **settings):
    """Run one query that finds *found*, and return its results."""
    stage.provider.answer = lambda _: found
    await stage.add_client(zips=zips)
    await stage.add_queries("dentists", region=region)
    async with stage.tree(**settings):
        await stage.wait_completed(1)
    return await stage.database.fetch("SELECT * FROM client_query_results ORDER BY name")


async def test_the_tables_have_their_documented_columns(database):
    for table, by_type in DOCUMENTED.items():
        columns = dict(map(tuple, await database.fetch(COLUMNS, table)))
        assert {
            name: kind for kind, names in by_type.items() for name in names.split()
        }.items() <= columns.items()


async def test_client_tags_and_websites_are_unique_and_results_need_their_query(database):
    for statement, sqlstate in (
        ("INSERT INTO client_details (client_tag) VALUES ('a'), ('a')", "23505"),
        ("INSERT INTO client_query_results (client_tag, website) VALUES ('a', 'w'), ('b', 'w')", "23505"),
        ("INSERT INTO client_query_results (client_query_id) VALUES (404)", "23503"),
    ):
        with pytest.raises(Refused) as raised:
            await database.execute(statement)
        assert raised.value.sqlstate == sqlstate


async def test_a_query_goes_from_queued_through_processing_to_completed(stage):
    hold = stage.provider.hold()
    await stage.add_client()
    await stage.add_queries("dentists")
    assert (await query_row(stage))["status"] == "auto_queued"
    async with stage.tree():
        await stage.provider.wait_calls(1)
        assert (await query_row(stage))["status"] == "auto_processing"
        hold.release()
        await stage.wait_completed(1)
    row = await query_row(stage)
    assert (row["status"], row["api_status"], row["length"]) == ("auto_completed", "auto_ok", 3)


def test_the_provider_is_required_and_the_supabase_pair_needs_a_connection_string():
    old = {"SUPABASE_URL": "https://abcd.supabase.co", "SUPABASE_SERVICE_KEY": "k"}
    with pytest.raises(SettingsError) as raised:
        load_settings(old, None, searching=True)
    named = [problem.split()[0] for problem in raised.value.problems]
    assert sorted(named) == ["DATABASE_URL", "EXTERNAL_API_URL", "SCRAPER_API_KEY"]
    assert settings_of(**old, DATABASE_URL="postgresql://db/x").database_url


def test_the_optional_settings_have_their_documented_defaults():
    settings = settings_of()
    assert (settings.max_concurrency, settings.call_delay, settings.debug) == (100, 0, False)
    assert settings.provider_timeout == 120


async def test_start_up_logs_the_number_of_client_tags_and_queued_rows(stage, logs):
    for tag in "ab":
        await stage.add_client(tag)
    await stage.add_queries("x", "y", "z", tag="a")
    async with stage.tree():
        await stage.wait_completed(3)
    (entry,) = (entry for entry in logs if entry["event"] == "[Worker] Client tags loaded.")
    assert (entry["client_tags"], entry["queuedInDb"]) == (2, 3)


async def test_no_more_than_max_concurrency_queries_are_ever_in_hand(stage):
    hold = stage.provider.hold()
    await stage.add_client()
    await stage.add_queries(*map(str, range(30)))
    async with stage.tree(MAX_CONCURRENCY=4):
        await stage.provider.wait_calls(4)
        hold.let_through(2)
        await stage.provider.wait_calls(6)
        processing = "SELECT count(*) FROM client_queries WHERE status = 'auto_processing'"
        assert await stage.database.fetchval(processing) == 4
        hold.release()
        await stage.wait_completed(30)
    assert (stage.provider.peak, len(stage.provider.calls)) == (4, 30)


async def test_fetch_auto_queries_takes_queued_before_errors_and_skips_locked_rows(stage):
    database = stage.database
    await stage.add_queries(*"abcde")
    await database.execute("UPDATE client_queries SET status = 'auto_error' WHERE id <= 2")
    await database.execute("UPDATE client_queries SET leadline_due_at = 'infinity' WHERE id = 2")
    locked, taken = trio.Event(), []

    async def lock_one(connection):
        await connection.execute("SELECT FROM client_queries WHERE id = 3 FOR UPDATE")
        locked.set()
        await connection.execute("SELECT pg_sleep(60)")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(database.transaction, lock_one)
        await locked.wait()
        for size in (1, 10):
            taken.append(await database.fetch("SELECT * FROM fetch_auto_queries(p_batch_size => $1)", size))
        nursery.cancel_scope.cancel()
    assert [[row["id"] for row in rows] for rows in taken] == [[4], [5, 1]]
    assert {row["status"] for rows in taken for row in rows} == {"auto_processing"}


async def test_the_daemon_too_takes_queued_rows_before_errors_and_in_order(stage):
    await stage.add_client()
    await stage.add_queries("failed before", "first", "second")
    await stage.database.execute("UPDATE client_queries SET status = 'auto_error' WHERE id = 1")
    async with stage.tree(MAX_CONCURRENCY=1):
        await stage.wait_completed(3)
    assert [call.params["query"] for call in stage.provider.calls] == ["first", "second", "failed before"]


async def test_the_call_is_a_get_with_the_documented_parameters_and_the_key_in_a_header(stage):
    await stage.add_client()
    await stage.add_queries("fish & chips?#=1")
    await stage.database.execute("INSERT INTO client_queries (client_tag, query) VALUES ('client_a', 'bare')")
    async with stage.tree(MAX_CONCURRENCY=1):
        await stage.wait_completed(2)
    full, bare = stage.provider.calls
    fixed = {"lang": "en", "limit": "0", "offset": "0", "zoom": "12"}
    assert (
        full.params
        == {"query": "fish & chips?#=1", "lat": "40.0176", "lng": "-105.2797", "country": "US"} | fixed
    )
    assert bare.params == {"query": "bare"} | fixed
    assert full.headers["scraper-key"] == stage.provider.key


async def test_only_a_body_whose_status_is_ok_is_a_success_even_an_empty_one(stage):
    stage.provider.fail(faults.failed(), when=lambda params: params["query"] == "bad")
    stage.provider.answer = lambda _: []
    await stage.add_client()
    await stage.add_queries("bad", "empty")
    async with stage.tree(MAX_ATTEMPTS=1):
        await stage.wait_for("SELECT bool_and(api_status IS NOT NULL) FROM client_queries")
    bad, empty = await query_row(stage, 1), await query_row(stage, 2)
    assert (bad["status"], bad["api_status"]) == ("auto_error", "The provider answered: status failed")
    assert (empty["status"], empty["length"]) == ("auto_completed", 0)


async def test_fields_map_by_name_and_the_zip_is_never_the_house_number(stage):
    record = business("Pearl Dental", street="10250 Pearl St", types=["Dentist", 'A "b", {c}'])
    (row,) = await run_one(stage, [record])
    for name in (
        "name",
        "website",
        "types",
        "phone_number",
        "full_address",
        "city",
        "place_link",
        "timezone",
    ):
        assert row[name] == record[name]
    assert (row["review_count"], float(row["rating"])) == (record["review_count"], record["rating"])
    assert (row["client_query_id"], row["client_tag"], row["zip_code"]) == (1, "client_a", "80302")


async def test_us_british_and_canadian_postcodes_match_lists_as_people_type_them(stage):
    inside = {
        "12345": "Albany, NY",
        "10001-2062": "New York, NY",
        "02138": "Cambridge, MA",
        "SW1A 1AA": "London",
        "E1 6AN": "London",
        "A1A 1A1": "St. John's, NL",
    }
    found = [business(code, zip=code, city=city) for code, city in (inside | {"E11 1AA": "London"}).items()]
    typed = ("12345-6789", "10001", "2138", "sw1a1aa", "E1", "a1a")
    assert {row["zip_code"] for row in await run_one(stage, found, typed, region=None)} == set(inside)


async def test_a_result_needs_a_postcode_in_the_list_and_a_website_and_the_drops_are_counted(stage):
    found = [
        business("Kept"),
        business("No website", website=None),
        business("Not a website", website="N/A"),
        business("No postcode", zip=None),
        business("Next door", zip="80301"),
        business("Abroad", full_address_array=["Hauptstraße 1", "80302 München", "Germany"]),
    ]
    assert [row["name"] for row in await run_one(stage, found)] == ["Kept"]
    row = await query_row(stage)
    assert (row["length"], row["leadline_kept"]) == (6, 1)
    assert row["leadline_dropped"] == {
        "no_website": 1,
        "bad_website": 1,
        "no_postcode": 1,
        "outside_territory": 2,
    }


async def test_a_client_added_or_edited_while_running_is_picked_up(stage):
    stage.provider.answer = lambda params: [business(params["query"], zip="80301")]
    async with stage.tree():
        await stage.add_client()
        await stage.add_queries("before the edit")
        await stage.wait_completed(1)
        assert not await stage.database.fetch("SELECT FROM client_query_results")
        await stage.database.execute("UPDATE client_details SET zip_codes = '{80301}'")

        async def kept_after_another_query():
            (id,) = await stage.add_queries("after the edit")
            await stage.wait_completed(id)
            return await stage.database.fetch("SELECT FROM client_query_results")

        await eventually(kept_after_another_query)


async def test_concurrent_misses_read_the_client_once(stage, monkeypatch):
    reads = []

    async def counting(database, tag):
        reads.append(tag)
        return await read_entries(database, tag)

    monkeypatch.setattr("nursery_tasks.clients.territories.read_entries", counting)
    await stage.add_client()
    territories = Territories(stage.database)
    async with trio.open_nursery() as nursery:
        for _ in range(50):
            nursery.start_soon(territories.of, "client_a")
    assert reads == ["client_a"]


async def test_a_client_with_no_list_gets_a_plain_reason_and_costs_no_call(stage):
    await stage.add_client("empty", zips=())
    await stage.add_queries("dentists", tag="empty")
    await stage.add_queries("dentists", tag="unknown")
    async with stage.tree(MAX_ATTEMPTS=1):
        await stage.wait_for("SELECT bool_and(status = 'auto_error') FROM client_queries")
    assert [(await query_row(stage, id))["api_status"] for id in (1, 2)] == [
        "Client 'empty' has no postcodes in client_details",
        "No row in client_details for client_tag 'unknown'",
    ]
    assert not stage.provider.calls


async def test_websites_in_the_legacy_table_are_dropped_however_they_are_written(stage):
    await stage.database.execute(
        """INSERT INTO "google map scraped data v1" (website) VALUES ('ACME.example')"""
    )
    found = [business("Old", website="https://www.acme.example/?utm_source=gmb"), business("New")]
    assert [row["name"] for row in await run_one(stage, found)] == ["New"]


async def test_a_duplicate_website_is_skipped_but_pages_and_branches_stay_apart(stage):
    websites = [
        "https://acme.example/",
        "http://www.Acme.example?utm_medium=x",
        "/url?q=https://acme.example/&opi=1",
        "https://facebook.com/one",
        "https://facebook.com/two",
        "https://chain.example/boulder",
        "https://chain.example/denver",
    ]
    rows = await run_one(stage, [business(str(n), website=website) for n, website in enumerate(websites)])
    assert [row["website"] for row in rows] == [websites[0], *websites[3:]]
    await stage.add_client("client_b")
    await stage.add_queries("dentists", tag="client_b")
    async with stage.tree():
        await stage.wait_completed(2)
    assert [(await query_row(stage, id))["leadline_dropped"] for id in (1, 2)] == [
        {"duplicate": 2},
        {"duplicate": 7},
    ]


async def test_any_other_insert_error_fails_the_query_and_stores_nothing(stage):
    await stage.database.execute("ALTER TABLE email_scraper_node ADD COLUMN needed text NOT NULL")
    await stage.add_client()
    await stage.add_queries("dentists")
    async with stage.tree(MAX_ATTEMPTS=1):
        reason = await stage.wait_for("SELECT api_status FROM client_queries WHERE status = 'auto_error'")
    assert re.match('Cannot store the results: null value in column "needed"', reason)
    assert not await stage.database.fetch("SELECT FROM client_query_results")


async def test_the_trigger_hands_over_websites_only_under_a_completed_parent_and_ignores_conflicts(stage):
    database = stage.database
    await stage.add_queries("completed", "queued")
    await database.execute("UPDATE client_queries SET status = 'auto_completed' WHERE id = 1")
    await database.execute("INSERT INTO email_scraper_node (url, status) VALUES ('known', 'done')")
    await database.execute(
        "INSERT INTO client_query_results (client_query_id, client_tag, website) "
        "VALUES (1, 'a', 'new'), (1, 'a', 'known'), (2, 'a', 'early')"
    )
    rows = await database.fetch("SELECT url, status, client_tag FROM email_scraper_node ORDER BY url")
    assert list(map(tuple, rows)) == [("known", "done", None), ("new", "auto_queued", "a")]
    assert await database.fetch(
        "SELECT FROM pg_trigger WHERE tgname = 'trg_add_website_to_email_scraper_auto'"
    )


async def test_a_failure_writes_auto_error_with_the_documented_text(stage):
    cases = {
        "Timeout": faults.hang(),
        "API Error 500: boom": faults.status(500, {"message": "boom"}),
        "API Error 502: Bad gateway": faults.status(502, "Bad\ngateway"),
        "API Error 400: bad key [secret]": faults.status(400, {"error": f"bad key {stage.provider.key}"}),
        "API Error 302: no message": faults.redirect(),
        "The provider answered: a reply that is not the expected JSON": faults.html_page(),
    }
    for text, fault in cases.items():
        stage.provider.fail(fault, when=lambda params, text=text: params["query"] == text)
    await stage.add_client()
    await stage.add_queries(*cases)
    async with stage.tree(MAX_ATTEMPTS=1, API_TIMEOUT_MS=1500):
        await stage.wait_for("SELECT bool_and(status = 'auto_error') FROM client_queries")
    assert [
        row[0] for row in await stage.database.fetch("SELECT api_status FROM client_queries ORDER BY id")
    ] == [*cases]
    assert sum(call.params["query"] in cases for call in stage.provider.calls) == len(cases)


async def test_a_failed_row_is_retried_without_intervention_and_counted(stage, logs):
    stage.provider.fail(faults.status(500), times=2)
    await stage.add_client()
    await stage.add_queries("dentists")
    async with stage.tree() as tree:
        await eventually(lambda: tree.workers.statistics().processed)
    statistics = tree.workers.statistics()
    assert (statistics.processed, statistics.errors, statistics.active) == (1, 2, 0)
    lines = [entry for entry in logs if "ClientQuery" in entry["event"]]
    assert [(line["processed"], line["errors"], line["query_id"]) for line in lines] == [
        (0, 1, 1),
        (0, 2, 1),
        (1, 2, 1),
    ]
    for line in lines:
        assert re.fullmatch(r"\[Worker\] ClientQuery 1 finished in \d+ms \(Active: 0\)", line["event"])
        assert {"active", "queuedInDb"} <= line.keys()


async def test_the_count_of_queued_rows_is_kept_fresh(stage):
    async with stage.tree(MAX_CONCURRENCY=0, LEASE_SECONDS=1) as tree:
        await stage.add_queries("a", "b")
        await eventually(lambda: tree.workers.statistics().queued_in_db == 2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_stops_fetching_finishes_active_jobs_and_says_goodbye(stage, number):
    hold = stage.provider.hold()
    await stage.add_client()
    await stage.add_queries(*"abcde")
    debug = number == signal.SIGINT
    async with stage.daemon(MAX_CONCURRENCY=2, DRAIN_SECONDS=60, DEBUG=debug) as daemon:
        await stage.provider.wait_calls(2)
        daemon.process.send_signal(number)
        await daemon.wait_logged(number.name)
        hold.release()
        assert await daemon.wait_exit() == 0
    assert daemon.entries[-1]["event"] == "Goodbye."
    statuses = [row[0] for row in await stage.database.fetch("SELECT status FROM client_queries ORDER BY id")]
    assert statuses == ["auto_completed"] * 2 + ["auto_queued"] * 3
    whole_responses = [entry for entry in daemon.entries if "working_hours" in entry.get("response", "")]
    assert len(whole_responses) == (2 if debug else 0)


async def test_the_monitoring_queries_run_as_written(stage):
    stage.provider.fail(faults.status(500), when=lambda params: params["query"] == "bad")
    await stage.add_client()
    await stage.add_queries("good", "bad")
    async with stage.tree(MAX_ATTEMPTS=1):
        await stage.wait_for("SELECT bool_and(api_status IS NOT NULL) FROM client_queries")
    fetch = stage.database.fetch
    by_status = await fetch("SELECT status, COUNT(*) FROM client_queries GROUP BY status")
    assert dict(map(tuple, by_status)) == {"auto_completed": 1, "auto_error": 1}
    errors = await fetch(
        "SELECT id, query, api_status, created_at FROM client_queries WHERE status = 'auto_error' "
        "ORDER BY created_at DESC LIMIT 10"
    )
    assert [row["query"] for row in errors] == ["bad"]
    results = await fetch(
        "SELECT client_tag, COUNT(*) as total_results FROM client_query_results GROUP BY client_tag"
    )
    assert list(map(tuple, results)) == [("client_a", 3)]

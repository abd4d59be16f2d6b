"""An existing database is adopted by additions alone, and its worker may go on running meanwhile."""

import pytest
import trio

from config.load import SettingsError
from daemon.startup import prepare
from nursery_tasks.database.pool import Refused
from nursery_tasks.maps_fetch.claims import Claims
from nursery_tasks.runtime.nurseries import open_helpers
from tests.fakes.harness import eventually, settings_of
from tests.fakes.old_install import (
    LEGACY,
    TABLES,
    OldWorker,
    as_role,
    connected,
    database_with_roles,
    own_fetch,
    own_trigger,
    snapshot,
    stage_at,
)
from tests.fakes.provider import business

HISTORY = f"""
INSERT INTO client_queries (client_tag, query, status, api_status, region, latitude, longitude) VALUES
    ('client_a', 'done', 'auto_completed', 'auto_ok', 'US', 40, -105),
    ('client_a', 'waiting', 'auto_queued', NULL, 'US', 40, -105),
    ('client_a', 'failed', 'auto_error', 'Timeout', NULL, NULL, NULL),
    ('client_a', 'in flight', 'auto_processing', NULL, 'US', 40, -105),
    ('client_a', 'by hand', 'not_used', NULL, 'US', 40, -105),
    (NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO client_details (client_tag) VALUES ('no list'), (NULL);
INSERT INTO client_query_results (client_query_id, client_tag, website) VALUES
    (1, 'client_a', 'http://www.Old.example/'), (1, 'client_a', 'https://old.example?utm_source=x'),
    (1, 'client_a', ''), (1, NULL, NULL), (NULL, NULL, NULL);
INSERT INTO email_scraper_node (url, status) VALUES ('http://www.Old.example/', 'done'), (NULL, NULL);
INSERT INTO {LEGACY} (website) VALUES ('WWW.legacy.example'), ('legacy.example/'), (NULL),
    (repeat('é ', 9000));
"""
EMAIL_HAS_WEBSITE = "ALTER TABLE email_scraper_node RENAME url TO website;"
INSTALLS = {
    "as documented": own_trigger() + own_fetch(),
    "no trigger and no function": "",
    "website for url, own trigger": EMAIL_HAS_WEBSITE + own_trigger("website"),
    "website for url, no trigger": EMAIL_HAS_WEBSITE,
    "a trigger by another name, and url not unique": own_trigger(name="trg_add_website_to_email_scraper")
    + "ALTER TABLE email_scraper_node DROP CONSTRAINT email_scraper_node_url_key",
    "own columns, and a function that returns a table": """
        ALTER TABLE client_queries ADD attempts int NOT NULL DEFAULT 7, ADD claim text, ADD kept text,
            ADD calls int, ADD tag text, ADD reason text, ADD dropped text;
        ALTER TABLE client_query_results ADD mode text, ADD key text, ADD position int;
        ALTER TABLE email_scraper_node ADD retry_count int NOT NULL DEFAULT 0;
    """
    + own_fetch("TABLE (id bigint, client_tag text, query text)", "q.id, q.client_tag, q.query"),
    "own triggers that rely on the search path": """
        CREATE TABLE audit (id serial);
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO audit DEFAULT VALUES; RETURN NEW; END';
        CREATE TRIGGER audit BEFORE INSERT ON email_scraper_node FOR EACH ROW EXECUTE FUNCTION audit();
        CREATE TRIGGER audit BEFORE UPDATE ON client_queries FOR EACH ROW EXECUTE FUNCTION audit();
    """,
    "no legacy table and no e-mail table": f"DROP TABLE {LEGACY}, email_scraper_node",
    "Website in the legacy table": f'ALTER TABLE {LEGACY} RENAME website TO "Website"',
    "columns missing": """
        ALTER TABLE client_queries DROP created_at, DROP length, DROP api_status;
        ALTER TABLE client_query_results DROP timezone, DROP types;
        ALTER TABLE email_scraper_node DROP client_tag;
    """,
    "other types": """
        ALTER TABLE client_queries ALTER id TYPE int, ALTER latitude TYPE text, ALTER longitude TYPE text,
            ALTER status TYPE varchar(30), ALTER client_tag TYPE varchar(50);
        ALTER TABLE client_query_results DROP id, ADD id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
            ALTER website TYPE varchar(500), ALTER types TYPE jsonb USING to_jsonb(types);
        ALTER TABLE email_scraper_node DROP id, ADD id uuid PRIMARY KEY DEFAULT gen_random_uuid();
        ALTER TABLE client_details ALTER zip_codes TYPE int[] USING zip_codes::int[];
    """,
}
WHOLE_ROW = """TABLE (id bigint, client_tag text, query text, status text, api_status text, region text,
    latitude numeric(10, 7), longitude numeric(10, 7), length int, created_at timestamptz)"""
BEYOND_ADOPTION = {
    "client_details has no column zip_codes": "ALTER TABLE client_details RENAME zip_codes TO locations",
    "client_details.zip_codes is jsonb": "ALTER TABLE client_details ALTER zip_codes TYPE jsonb USING '[]'",
    "client_queries.id is uuid": "ALTER TABLE client_queries DROP id CASCADE, ADD id uuid",
    "client_query_results.batch needs a value": "TRUNCATE client_query_results;"
    "ALTER TABLE client_query_results ADD batch int NOT NULL",
    "email_scraper_node.batch needs a value": "TRUNCATE email_scraper_node;"
    "ALTER TABLE email_scraper_node ADD batch int NOT NULL",
    "email_scraper_node has neither a url nor a website": "ALTER TABLE email_scraper_node RENAME url TO link",
    "google map scraped data v1 has no column website": f"ALTER TABLE {LEGACY} RENAME website TO link",
    "fetch_auto_queries would stop working": own_fetch(WHOLE_ROW),
}
WAITING_FOR_A_TABLE = """
SELECT true FROM pg_locks
WHERE NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


@pytest.fixture
async def old(empty_url, tmp_path):
    async with stage_at(empty_url, tmp_path) as stage:
        await stage.database.execute(TABLES)
        yield stage


async def column(database, sql):
    return [row[0] for row in await database.fetch(sql)]


@pytest.mark.parametrize("install", INSTALLS)
async def test_an_old_install_is_only_added_to_and_then_works(old, install):
    database = old.database
    await database.execute(HISTORY + INSTALLS[install])
    before = await snapshot(database)
    await prepare(database)
    assert before - await snapshot(database) == set()

    old.provider.answer = lambda params: [
        business(name, website=f"https://{name}.example/") for name in (params["query"], "old", "legacy")
    ]
    async with old.tree():
        await old.wait_completed(3)
    assert sorted(call.params["query"] for call in old.provider.calls) == ["failed", "waiting"]
    new = ["failed", "legacy", "waiting"] if "no legacy" in install else ["failed", "waiting"]
    expected = [f"https://{name}.example/" for name in new]
    results = "SELECT website FROM client_query_results WHERE client_query_id > 1 ORDER BY 1"
    assert await column(database, results) == expected
    emails = await database.fetch("SELECT * FROM email_scraper_node WHERE status = 'auto_queued'")
    assert sorted(row.get("url") or row["website"] for row in emails) == expected
    untouched = "SELECT status FROM client_queries WHERE id > 3 ORDER BY id"
    assert await column(database, untouched) == ["auto_processing", "not_used", None]
    assert None not in await column(database, "SELECT created_at FROM client_queries")
    await old.add_queries("later")
    assert [row["query"] for row in await OldWorker(database).take(5)] == ["later"]


@pytest.mark.parametrize("cause", BEYOND_ADOPTION)
async def test_what_cannot_be_adopted_is_refused_by_name_and_left_as_it_was(old, cause):
    await old.database.execute(HISTORY + BEYOND_ADOPTION[cause])
    before = await snapshot(old.database)
    with pytest.raises(SettingsError, match=cause):
        await prepare(old.database)
    assert await snapshot(old.database) == before


@pytest.mark.parametrize("spelling", ["website", '"Website"'])
async def test_old_and_legacy_rows_are_matched_by_index(old, spelling):
    await old.database.execute(
        f"INSERT INTO {LEGACY} (website) SELECT 'www.legacy' || generate_series(1, 2000) || '.example';"
        "INSERT INTO client_query_results (website) SELECT 'Old' || generate_series(1, 2000) || '.example';"
        + (f"ALTER TABLE {LEGACY} RENAME website TO {spelling}" if spelling != "website" else "")
    )
    old.provider.answer = lambda _: [
        business(name, website=f"https://{name}.example/") for name in ("old7", "legacy7", "new")
    ]
    await old.add_queries("dentists")
    async with old.tree():
        await old.wait_completed(1)
    dropped = await old.database.fetchval("SELECT leadline_dropped FROM client_queries")
    assert dropped == {"duplicate": 1, "in_legacy_table": 1}
    # Each index was asked, and gave the one row that matches rather than all of them.
    await old.wait_for(
        "SELECT count(*) = 2 FROM pg_stat_user_indexes WHERE idx_scan >= 2 AND idx_tup_read = 1 "
        "AND indexrelname IN ('leadline_legacy_key', 'leadline_results_without_key')"
    )


@pytest.mark.parametrize(
    "oddity",
    [
        "ALTER TABLE client_queries ADD turn int",
        "ALTER TABLE client_queries ALTER latitude TYPE text;"
        "UPDATE client_queries SET latitude = '' WHERE id = 1",
    ],
    ids=["a column named like one of our aliases", "blank text for a coordinate"],
)
async def test_an_oddity_of_their_table_does_not_stop_the_claim(old, oddity):
    await old.add_queries("dentists", "plumbers")
    await old.database.execute(oddity)
    await prepare(old.database)
    claimed = await Claims(old.database, settings_of(**old.environment())).claim(2)
    assert [query.text for query in claimed] == ["dentists", "plumbers"]


WRITES = ["UPDATE client_queries SET length = 1", "INSERT INTO client_query_results (name) VALUES ('x')"]


@pytest.mark.parametrize("writes", [WRITES, WRITES[::-1]], ids=["queries first", "results first"])
async def test_migrating_gives_way_to_a_writer_instead_of_deadlocking(old, writes):
    tries = []

    async def write(connection):
        tries.append(await connection.execute(writes[0]))
        while len(tries) == 1 and not await connection.fetchval(WAITING_FOR_A_TABLE):
            await connection.execute("SELECT pg_sleep(0.01)")
        try:
            await connection.execute(writes[1])
        except Exception as error:
            tries.append(error)

    transaction, migrations = old.database.transaction, []
    old.database.transaction = lambda work, *args: transaction(
        lambda connection: migrations.append(args) or work(connection, *args)
    )
    with trio.fail_after(20):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(transaction, write)
            await eventually(lambda: tries)
            await prepare(old.database)
    # The pool repeats the loser of a deadlock, so look for a repeat on either side.
    assert len(tries) == 1
    assert len(migrations) == 1


async def test_a_transaction_left_open_is_named_and_nothing_is_changed(old, empty_url):
    async def sit(connection):
        await connection.execute("SELECT FROM client_queries; SELECT pg_sleep(20)")

    before = await snapshot(old.database)
    async with open_helpers() as nursery, connected(f"{empty_url}&lock_timeout=300") as impatient:
        nursery.start_soon(old.database.transaction, sit)
        pid = await old.wait_for(
            "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
        )
        with pytest.raises(SettingsError, match=f"client_queries is kept locked by .*{pid}"):
            await prepare(impatient)
    assert await snapshot(old.database) == before


@pytest.mark.parametrize("own", [own_trigger() + own_fetch(), own_fetch()], ids=["own trigger", "ours"])
async def test_a_change_over_does_no_query_twice_and_stores_no_lead_twice(postgres, tmp_path, own):
    def websites(text):
        return [f"https://{text}.example/", f"https://shared{int(text[1:]) % 7}.example/"]

    theirs = []

    async def take(worker):
        try:
            return await worker.take(2)
        except Refused as refusal:  # A call that waited behind the migration was planned for the old columns.
            if refusal.sqlstate != "42804":
                raise
            return await worker.take(2)

    async def work(worker):
        while queries := await take(worker):
            for query in queries:
                theirs.append(query["query"])
                await trio.sleep(0.1)
                await worker.finish(query, websites(query["query"]))

    with database_with_roles(postgres, old_worker="") as url:
        async with stage_at(url, tmp_path) as stage, connected(as_role(url, "old_worker")) as limited:
            # It has no rights on our schema, our functions or the e-mail table.
            await stage.database.execute(
                f"{TABLES}{own} GRANT ALL ON client_queries, client_query_results, {LEGACY} TO old_worker;"
                "GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO old_worker;"
                "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC"
            )
            stage.provider.answer = lambda params: [
                business(site, website=site) for site in websites(params["query"])
            ]
            texts = [f"q{n}" for n in range(80)]
            await stage.add_queries(*texts)
            async with trio.open_nursery() as nursery:
                for _ in range(3):
                    nursery.start_soon(work, OldWorker(limited))
                await eventually(lambda: len(theirs) > 3)
                async with stage.tree(MAX_CONCURRENCY=5, LEASE_SECONDS=1):
                    taken_before_us = len(theirs)
                    await stage.wait_completed(80)
            stored = await column(stage.database, "SELECT website FROM client_query_results")
    ours = [call.params["query"] for call in stage.provider.calls]
    assert ours
    assert len(theirs) > taken_before_us
    assert sorted(ours + theirs) == sorted(texts)
    assert sorted(stored) == sorted({site for text in texts for site in websites(text)})


async def test_an_old_workers_rows_are_left_for_their_grace_and_taken_after_it(old):
    await old.database.execute(own_fetch())
    await old.add_queries("slow", "abandoned")
    worker = OldWorker(old.database)
    slow, _ = sorted(await worker.take(2), key=lambda row: row["id"])
    async with old.tree(LEASE_SECONDS=1):
        # Longer than the old worker's own time-out of two minutes.
        await old.wait_for("SELECT every(leadline_due_at > now() + '2 min') FROM client_queries")
        await old.add_queries("new")
        await old.wait_completed(1)
        await worker.finish(slow, ["https://slow.example/"])
        assert len(old.provider.calls) == 1
        await old.database.execute(
            "UPDATE client_queries SET leadline_due_at = leadline_due_at - '1 h'::interval"
        )
        await old.wait_completed(3)
    assert [call.params["query"] for call in old.provider.calls] == ["new", "abandoned"]


@pytest.mark.parametrize("function", [own_fetch(), "SELECT"], ids=["own function", "ours"])
@pytest.mark.parametrize("ending", ["rescued", "failed"])
async def test_a_row_that_an_old_worker_takes_again_gets_a_new_grace(old, function, ending):
    await old.database.execute(function)
    await prepare(old.database)
    await old.add_queries("dentists")
    worker, claims = OldWorker(old.database), Claims(old.database, settings_of(**old.environment()))
    (query,) = await worker.take(1)
    await claims.rescue([])
    await old.database.execute("UPDATE client_queries SET leadline_due_at = now()")
    await (claims.rescue([]) if ending == "rescued" else worker.fail(query))

    assert len(await worker.take(1)) == 1
    assert await claims.rescue([]) == 0
    assert await claims.claim(1) == []

"""`export` and `why` read the asker's rows, and hardly any other."""

import io

import pytest

from nursery_tasks.database.migrate import migrate
from nursery_tasks.database.pool import open_database
from nursery_tasks.reports.export import copy_results
from nursery_tasks.reports.period import Period
from nursery_tasks.reports.traces import find_asker, find_traces
from tests.fakes.crowded_results import FORGET_AND_LIST, SMALL_CLIENT, others

ADOPTED = """
    CREATE TABLE client_queries (id integer, client_tag varchar(50), query text, status text);
    CREATE TABLE client_query_results (client_query_id integer, client_tag varchar(50), website varchar(500));
"""
OTHERS_ORDERS = """
    INSERT INTO leadline.accounts DEFAULT VALUES;
    INSERT INTO leadline.orders (account_id, client_tag, instance, chat, language, request)
    SELECT 1, 'large 1', '', '', 'en', '{}' FROM generate_series(1, 1000);
    INSERT INTO leadline.order_places (order_id, place_key, verdict, place)
    SELECT id, 'a', 'new', '{}' FROM leadline.orders;
    INSERT INTO leadline.ledger (account_id, key, order_id) SELECT 1, 'site:a.test', id FROM leadline.orders;
    INSERT INTO leadline.bulk_usage (client_tag, calls) SELECT 'large 1', 1 FROM generate_series(1, 1000);
"""
READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relnamespace IN ('public'::regnamespace, 'leadline'::regnamespace)
"""


async def export(connection):
    return (await copy_results(connection, "small", Period(None, None, "UTC"), io.BytesIO())).leads


async def why(connection, sought):
    traces = await find_traces(connection, await find_asker(connection, "small"), sought)
    return {(row["name"], row["client_tag"]) for row in traces.bulk}


async def counted(url, report, *arguments):
    """On a connection of its own, whose counts begin at nothing."""

    async def work(connection):
        return await report(connection, *arguments), await connection.fetchval(READ)

    async with open_database(url) as database:
        await database.connect()
        found, read = await database.transaction(work)
    assert 50 < read < 600
    return found


@pytest.mark.parametrize("schema", ["SELECT", ADOPTED], ids=["ours", "adopted"])
async def test_other_clients_rows_are_not_read(postgres, empty_url, schema):
    postgres.psql(schema, empty_url)
    async with open_database(empty_url) as database:
        await database.connect()
        await migrate(database)
    postgres.psql(SMALL_CLIENT + FORGET_AND_LIST + others(1, 20_000) + OTHERS_ORDERS, empty_url)
    for statistics in ("SELECT", "ANALYZE"):
        postgres.psql(statistics, empty_url)
        assert await counted(empty_url, export) == 98
        assert await counted(empty_url, why, "dentist 99") == {("Dentist 99", "small")}
        assert await counted(empty_url, why, "shop-100.test") == {("Shop 100", "large 0")}


@pytest.mark.parametrize(
    ("sought", "found"),
    [("acme.test", "abcdi"), ("shop.acme.test", "b"), ("facebook.com/acme", "g"), ("bit.ly/AbC", "j")],
)
async def test_a_domain_finds_what_it_covers_and_nothing_beside_it(database, sought, found):
    sites = {
        "a": "HTTP://www.Acme.test/?utm_source=x",
        "b": "https://shop.acme.test/a/b?page=2",
        "c": "acme.test:8080/c",
        "d": "https://www.google.com/url?q=https%3A%2F%2Facme.test%2Fd",
        "e": "notacme.test",
        "f": "acme.test.example/acme.test",
        "g": "https://m.facebook.com/acme/",
        "h": "facebook.com/acme2",
        "i": "https://acme.test/#/stores/7",
        "j": "https://bit.ly/AbC",
    }
    await database.execute(SMALL_CLIENT)
    await database.execute(
        "INSERT INTO client_query_results (client_tag, name, website) "
        "SELECT 'other', unnest($1::text[]), unnest($2::text[])",
        list(sites),
        list(sites.values()),
    )
    assert await why(database, sought) == {(name, "other") for name in found}

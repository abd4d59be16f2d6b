"""Which causes write which events, and what those say."""

from datetime import timedelta

import orjson
import pytest
import trio
from attrs import evolve

from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.clients.credit import add_credit
from nursery_tasks.clients.renaming import rename_client
from nursery_tasks.database import backup
from nursery_tasks.database.pruning import prune
from nursery_tasks.ledger import book
from nursery_tasks.ledger.forgetting import forget
from nursery_tasks.orders import lifecycle
from nursery_tasks.schedules.registry import remove_schedule
from nursery_tasks.schedules.runs import run_if_due
from nursery_tasks.webhooks import sender
from nursery_tasks.webhooks.endpoints import add_endpoint, list_endpoints, remove_endpoint
from nursery_tasks.webhooks.events import Event, SitesUnread, body_of, sample_body
from nursery_tasks.webhooks.failures import failed_events, retry_endpoint
from nursery_tasks.webhooks.options import Options
from tests.fakes import schedules
from tests.fakes.harness import eventually, settings_of
from tests.fakes.orders import begin, deliver, finish
from tests.orders.test_search import DENTISTS, Listings

SETTINGS = settings_of(WEBHOOKS_ALLOW_HOSTS="127.0.0.1")
BLOCKED = "SELECT true FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


@pytest.fixture
async def database(database):
    await database.execute(
        "INSERT INTO client_details (client_tag, zip_codes) VALUES ('acme', '{80302}'), ('bolt', '{80302}')"
    )
    return database


async def add(database, client="acme", path="hook", **options):
    """No sender runs here, so nothing is ever posted to it."""
    saved = await add_endpoint(database, SETTINGS, client, Options(f"http://127.0.0.1/{path}", **options))
    return saved.endpoint.id


async def events_of(database, id):
    due = sender.SQL["next"].replace("LIMIT 1", "")
    return [Event(**row) for row in await database.fetch(due, id)]


async def said(database, id):
    bodies = [await body_of(event, database, SETTINGS) for event in await events_of(database, id)]
    return [(body["type"], body["data"]) for body in map(orjson.loads, filter(None, bodies))]


async def start(database, trade, client="acme"):
    return await begin(database, evolve(DENTISTS, trades=(trade,)), Listings(), client=client)


async def add_results(connection, numbers):
    """As another worker would."""
    await connection.execute(
        "WITH asked AS (INSERT INTO client_queries (client_tag, query) VALUES ('acme', 'q') RETURNING id) "
        "INSERT INTO client_query_results (client_query_id, client_tag, name, website) "
        "SELECT id, 'acme', 'Shop ' || n, 'https://shop' || n || '.example' "
        "FROM asked, unnest($1::int[]) AS n",
        list(numbers),
    )


async def test_an_order_tells_its_own_client_and_the_agency_and_its_leads_follow_its_delivery(database):
    own, other = await add(database, batch=3), await add(database, "bolt")
    agency = await add(database, None, "all", events=["order.finished"])
    search = await start(database, "a")
    await finish(database, search)
    ((kind, order),) = await said(database, own)
    assert kind == "order.finished"
    assert order.items() >= {"id": search.order.id, "client": "acme", "status": "done", "leads": 4}.items()

    for _ in range(2):
        await lifecycle.mark_delivered(database, [search.order.id])
    _, *batches = await said(database, own)
    assert [(kind, len(data["leads"])) for kind, data in batches] == [("leads.added", 3), ("leads.added", 1)]
    assert len({lead["id"] for _, data in batches for lead in data["leads"]}) == 4
    assert await said(database, agency) == [(kind, order)]
    assert await said(database, other) == []

    for kind, data in [("order.finished", order), batches[0]]:
        assert orjson.loads(sample_body(kind, "acme", flat=False))["data"].keys() == {"test", *data}


async def test_refunded_leads_are_not_given_away_unless_their_file_arrives_after_all(database):
    id, search = await add(database, events=["leads.added"]), await start(database, "a")
    await finish(database, search)
    await database.execute("UPDATE leadline.orders SET watched_until = NULL")
    await database.transaction(book.settle)
    assert await said(database, id) == []
    await lifecycle.mark_delivered(database, [search.order.id])
    await database.transaction(book.settle)
    assert [len(data["leads"]) for _, data in await said(database, id)] == [4]


async def test_a_failed_and_a_cancelled_order(database):
    id = await add(database)
    for end in (lifecycle.fail_order, lifecycle.cancel_order):
        await database.transaction(end, (await start(database, "a")).order.id, notifiers())
    assert [(kind, data["status"]) for kind, data in await said(database, id)] == [
        ("order.failed", "failed"),
        ("order.finished", "cancelled"),
    ]


async def test_each_skipped_run_of_a_schedule_tells_its_own_client_why(database):
    own, other = await add(database), await add(database, "bolt")
    first, second = [await schedules.add(database, trade) for trade in ("dentists", "vets")]
    await database.execute("UPDATE client_details SET zip_codes = '{10001}'")
    for id in (first, second, first):
        await schedules.make_due(database)
        await database.transaction(run_if_due, id, SETTINGS, {})
    told = await said(database, own)
    assert [(kind, data["schedule_id"], data["skipped"]) for kind, data in told] == [
        ("schedule.skipped", id, "outside_territory") for id in (first, second, first)
    ]
    assert await said(database, other) == []
    kind, data = told[0]
    assert orjson.loads(sample_body(kind, "acme", flat=False))["data"].keys() == {"test", *data}

    await database.transaction(remove_schedule, first)
    assert await said(database, own) == [told[1]]


async def test_a_low_balance_is_told_once_for_each_fall(database):
    id = await add(database, events=["balance.low"])
    await database.transaction(add_credit, "acme", 20)
    for numbers in (range(17), [17], [18]):
        await add_results(database, numbers)
    await database.transaction(add_credit, "acme", 3)
    await deliver(database, await start(database, "a"))
    assert await said(database, id) == [
        ("balance.low", {"client": "acme", "balance": left}) for left in (2, 0)
    ]


async def test_bulk_leads_commit_with_their_events_and_follow_forgetting_renaming_and_pruning(database):
    await add_results(database, [0])
    id = await add(database, each=True)

    async def rolled_back(connection):
        await add_results(connection, [9])
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        await database.transaction(rolled_back)
    await add_results(database, [1, 2, 3])
    await forget(database, "shop2.example")
    await database.transaction(rename_client, "acme", "apex")
    assert [(data["client"], data["name"]) for _, data in await said(database, id)] == [
        ("apex", "Shop 1"),
        ("apex", "Shop 3"),
    ]

    await database.execute(
        "UPDATE leadline.webhook_events SET created_at = now() - interval '31 days', "
        "due_at = CASE WHEN id = (SELECT min(id) FROM leadline.webhook_events) THEN now() END"
    )
    await prune(database)
    assert [(one.waiting, one.given_up) for one in await list_endpoints(database, "apex")] == [(1, 0)]


async def test_bulk_leads_wait_a_while_for_their_e_mail_addresses(database):
    id, settings = await add(database), evolve(SETTINGS, find_emails=True)
    await add_results(database, [1])
    (event,) = await events_of(database, id)
    with pytest.raises(SitesUnread):
        await body_of(event, database, settings)
    assert await body_of(evolve(event, age=timedelta(minutes=11)), database, settings)
    await database.execute("INSERT INTO leadline.site_findings VALUES ('shop1.example', '{}')")
    assert orjson.loads(await body_of(event, database, settings))["data"]["leads"][0]["email_note"]


async def test_what_waited_in_a_backup_is_sent_only_when_retried(database):
    id = await add(database)
    await add_results(database, [1])
    await database.execute(backup.SQL["hold_webhook_events"])
    assert await said(database, id) == []
    assert "restored backup" in (await failed_events(database, 10))[0].error
    await database.transaction(retry_endpoint, id)
    assert len(await said(database, id)) == 1


async def test_removing_an_endpoint_does_not_fail_a_write_that_is_under_way(database):
    id = await add(database)

    async def remove_slowly(connection):
        await remove_endpoint(connection, id)
        while not await connection.fetchval(BLOCKED):
            await connection.execute("SELECT pg_sleep(0.01), pg_stat_clear_snapshot()")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(database.transaction, remove_slowly)
        await eventually(lambda: database.fetchval("SELECT xmax::text <> '0' FROM leadline.webhooks"))
        await add_results(database, [1])
    assert await database.fetchval("SELECT count(*) FROM leadline.book") == 1

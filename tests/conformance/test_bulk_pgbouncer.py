"""Behind a real PgBouncer, on a port that gives nothing away."""

import pytest
import trio
import trio.testing

from daemon.startup import prepare
from nursery_tasks.database import listener
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.migrate import pending_migrations
from nursery_tasks.runtime.nurseries import open_helpers
from tests.fakes.harness import eventually, rows_of
from tests.fakes.old_install import TABLES, connected, own_fetch, stage_at
from tests.fakes.pgbouncer import pgbouncer
from tests.fakes.waha import fake_waha

PERSON = "15555550101"


def deaf_warnings(logs):
    return [entry for entry in logs if "LISTEN hears nothing" in entry["event"]]


@pytest.mark.parametrize("before", ["SELECT", TABLES + own_fetch()], ids=["fresh", "adopted"])
async def test_daemons_that_start_together_migrate_once(empty_url, before):
    applied = []

    async def start(url):
        async with connected(url) as database:
            applied.extend(await prepare(database))

    async with pgbouncer(empty_url) as url, connected(url) as database:
        await database.execute(before)
        expected = [file.stem for file in await pending_migrations(database)]
        async with trio.open_nursery() as nursery:
            for _ in range(3):
                nursery.start_soon(start, url)
    assert sorted(applied) == expected


async def test_bulk_work_and_a_chat_order_go_through_transaction_mode(empty_url, tmp_path, logs):
    async with (
        pgbouncer(empty_url) as url,
        stage_at(f"{url}?pgbouncer=true", tmp_path) as stage,
        fake_waha() as stage.waha,
        stage.tree(MAX_CONCURRENCY=20) as branches,
    ):
        await stage.add_client()
        await stage.add_queries(*(f"trade {n}" for n in range(100)))
        await stage.order(PERSON)
        assert len(rows_of((await stage.hear(PERSON)).file_bytes)) == 3
        await stage.wait_completed(100)
        assert await stage.database.fetchval("SELECT count(*) FROM email_scraper_node") == 300
        assert not branches.listener.hearing
    assert sum(call.params["query"].startswith("trade") for call in stage.provider.calls) == 100
    assert [entry for entry in logs if entry["level"] in ("warning", "error")] == deaf_warnings(logs)


@pytest.mark.parametrize("recognised", [True, False], ids=["pooler recognised", "pooler not recognised"])
async def test_a_deaf_listen_is_noticed_and_said_once(database_url, logs, monkeypatch, recognised):
    monkeypatch.setattr(listener, "_PROOF_SECONDS", 0.05)
    monkeypatch.setattr(listener, "_PROVE_EVERY_SECONDS", 0.01)
    async with pgbouncer(database_url) as url, connected(url) as database, open_helpers() as nursery:
        assert database.behind_pooler
        database.behind_pooler = recognised
        tries, listen = [], database.listen
        database.listen = lambda *args: tries.append(args) or listen(*args)
        deaf = Listener(database)
        nursery.start_soon(deaf.run)
        await eventually(lambda: deaf_warnings(logs))
        if recognised:
            await trio.testing.wait_all_tasks_blocked(0.05)
            assert len(tries) == 1
        else:
            await eventually(lambda: len(tries) > 3)
        assert not deaf.hearing
        assert deaf.poll_seconds < 1
    assert len(deaf_warnings(logs)) == 1


async def test_listen_is_used_in_session_mode(database_url, logs):
    async with (
        pgbouncer(database_url, "session") as url,
        connected(url) as database,
        open_helpers() as nursery,
    ):
        hearing = Listener(database)
        nursery.start_soon(hearing.run)
        await eventually(lambda: hearing.hearing)
    assert not deaf_warnings(logs)

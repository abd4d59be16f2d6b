import threading

import asyncpg
import pytest
import trio

from nursery_tasks.database.listener import Listener, notify
from nursery_tasks.database.migrate import migrate
from nursery_tasks.database.pool import POOL_SIZE, DatabaseAway, Refused, in_thread, open_database, patiently
from tests.fakes.harness import eventually

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


async def test_cancelled_transactions_leak_no_connection_and_write_nothing(database):
    await database.execute("CREATE TABLE notes (n integer)")
    for _ in range(POOL_SIZE + 2):
        inside = trio.Event()

        async def half_done(connection, inside=inside):
            await connection.execute("INSERT INTO notes VALUES (1)")
            inside.set()
            await connection.execute("SELECT pg_sleep(0.2)")

        async with trio.open_nursery() as nursery:
            nursery.start_soon(database.transaction, half_done)
            await inside.wait()
            nursery.cancel_scope.cancel()
    assert await database.fetchval("SELECT count(*) FROM notes") == 0
    await eventually(lambda: database.fetchval(f"SELECT count(*) = 0 {OTHERS} AND state <> 'idle'"))


async def test_an_error_rolls_back_and_is_not_taken_for_an_outage(database):
    await database.execute("CREATE TABLE notes (n integer PRIMARY KEY)")

    async def twice(connection):
        for _ in range(2):
            await connection.execute("INSERT INTO notes VALUES (1)")

    with pytest.raises(Refused) as raised:
        await database.transaction(twice)
    assert raised.value.sqlstate == "23505"
    with pytest.raises(Refused):
        await database.execute("INSERT INTO notes VALUES ($1)", "not a number")
    assert await database.fetchval("SELECT count(*) FROM notes") == 0


async def test_a_lost_connection_is_an_outage_and_the_pool_recovers(database):
    with pytest.raises(DatabaseAway):
        await database.execute("SELECT pg_terminate_backend(pg_backend_pid())")
    assert await patiently(database.fetchval, "SELECT 1") == 1
    assert not database.away


async def test_the_listener_reconnects_and_wakes_everyone_after_the_gap(database, nursery):
    listener = Listener(database)
    wakeup = listener.subscribe("topic")
    nursery.start_soon(listener.run)
    await eventually(lambda: listener.hearing)
    await wakeup.wait(0)
    await database.execute(f"SELECT pg_terminate_backend(pid) {OTHERS}")
    assert await wakeup.wait(20)
    await eventually(lambda: listener.hearing)
    await wakeup.wait(0)
    await patiently(notify, database, "topic")
    assert await wakeup.wait(20)


async def test_daemons_that_start_together_migrate_once(empty_url):
    applied = []

    async def start():
        async with open_database(empty_url) as database:
            await database.connect()
            applied.extend(await migrate(database))

    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(start)
    assert len(applied) == len(set(applied)) >= 3


async def test_a_wrong_number_of_arguments_is_no_outage(database):
    with pytest.raises(Refused, match="expects 2 arguments"):
        await database.fetch("SELECT $1::int, $2::int", 1)
    assert not database.away


async def test_long_work_leaves_the_loop_inside_a_transaction_and_outside(database):
    async def thread_of_work(_connection):
        return await in_thread(threading.get_ident)

    assert await thread_of_work(database) != threading.get_ident()
    assert await database.transaction(thread_of_work) != threading.get_ident()


async def test_a_call_that_outlives_the_bridge_meets_an_outage():
    """As a request to the API does when the daemon stops while Postgres is silent."""
    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    url = f"postgresql://nobody@127.0.0.1:{listener.socket.getsockname()[1]}/none"

    async def connect(database):
        with pytest.raises(DatabaseAway, match="stopping"):
            await database.connect()

    async with listener, trio.open_nursery() as requests:
        async with open_database(url) as database:
            requests.start_soon(connect, database)
            silent = await listener.accept()
        await connect(database)
    await silent.aclose()


async def test_a_connection_that_ends_once_its_statement_is_prepared_is_an_outage(database, monkeypatch):
    prepare = asyncpg.Connection._get_statement

    async def prepare_and_end(connection, *args, **options):
        statement = await prepare(connection, *args, **options)
        connection.terminate()
        return statement

    monkeypatch.setattr(asyncpg.Connection, "_get_statement", prepare_and_end)
    with pytest.raises(DatabaseAway):
        await database.fetchval("SELECT 1")

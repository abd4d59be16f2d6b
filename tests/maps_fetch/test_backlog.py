import pytest
import trio

from nursery_tasks.clients import registry
from nursery_tasks.maps_fetch import adding_queries, backlog
from nursery_tasks.maps_fetch.backlog import Counts
from nursery_tasks.maps_fetch.query_entries import NewQuery
from nursery_tasks.runtime.bad_input import BadInput, Notes


def new(text, tag="client_a", region="US", latitude=40.0176):
    return NewQuery("Row 2", tag, text, region, latitude, -105.2797)


async def add(stage, *queries, again=False):
    return len(await stage.database.transaction(adding_queries.add, queries, again, Notes()))


async def test_a_search_is_queued_once_unless_asked(stage):
    await stage.add_client()
    await stage.add_queries("By SQL", region="us")
    assert await add(stage, new("by sql"), new("x"), new("X", "CLIENT_A"), new("x", latitude=41)) == 2
    assert await add(stage, new("x")) == 0
    assert await add(stage, new("x"), new("x"), again=True) == 1
    await backlog.cancel(stage.database, None)
    assert await add(stage, new("x")) == 1


async def test_imports_at_the_same_time_queue_each_search_once(stage):
    await stage.add_client()
    async with trio.open_nursery() as nursery:
        for _ in range(4):
            nursery.start_soon(add, stage, *(new(f"q{n}") for n in range(500)))
    assert await backlog.counts(stage.database, None) == Counts(queued=500)


async def test_nothing_is_queued_if_any_query_could_give_no_lead(stage):
    await stage.add_client()
    await stage.add_client("empty", ["tbd"])
    with pytest.raises(BadInput) as refusal:
        await add(stage, new("fine"), new("x", "client_b"), new("x", "empty"), new("x", region="CA"))
    unknown, empty, abroad = refusal.value.args
    assert "Did you mean 'client_a'" in unknown
    assert "no postcodes" in empty
    assert "not a state" in abroad
    assert await backlog.counts(stage.database, None) == Counts()


async def test_cancelling_lets_a_running_query_finish_and_is_undone_only_on_request(stage):
    await stage.add_client()
    await stage.add_queries("a", "b", "c")
    hold = stage.provider.hold()
    async with stage.tree(MAX_CONCURRENCY=1):
        await stage.provider.wait_calls(1)
        assert await backlog.cancel(stage.database, "client_a") == 2
        hold.release()
        await stage.wait_completed(1)
        assert await backlog.counts(stage.database, None) == Counts(completed=1, cancelled=2, leads_kept=3)
        assert await backlog.failed(stage.database, None, 10) == []
        assert await backlog.retry(stage.database, None) == 0
        assert await backlog.retry(stage.database, None, cancelled_too=True) == 2
        await stage.wait_completed(3)
    assert len(stage.provider.calls) == 3


async def test_an_adopted_client_table_keeps_its_other_columns(database):
    await database.execute(
        "DROP TABLE client_details;"
        "CREATE TABLE public.client_details (id serial PRIMARY KEY, client_tag varchar(50) UNIQUE,"
        " zip_codes varchar[], owner text DEFAULT 'nobody');"
        "INSERT INTO client_details (client_tag, zip_codes, owner) VALUES ('Acme', NULL, 'sales')"
    )
    await database.transaction(registry.save, {"acme": ["80302"], "b": ["1", "2", "1"]}, False, Notes())
    await database.transaction(registry.save, {"Acme": ["80303", "80302"]}, False, Notes())
    saved = await database.transaction(registry.save, {"b": ["2", "3"]}, True, Notes())
    assert saved == [registry.Saved("b", new=False, added=1, removed=1, postcodes=2)]
    rows = await database.fetch("SELECT client_tag, zip_codes, owner FROM client_details ORDER BY id")
    assert list(map(tuple, rows)) == [("Acme", ["80302", "80303"], "sales"), ("b", ["2", "3"], "nobody")]

import pytest

from nursery_tasks.maps_fetch.website_scope import read_scope, switch_scope
from nursery_tasks.runtime.bad_input import BadInput

DROP = "ALTER TABLE client_query_results DROP CONSTRAINT client_query_results_website_key;"
INDEXES = "SELECT indexdef FROM pg_indexes WHERE tablename = 'client_query_results' ORDER BY 1"


@pytest.mark.parametrize(
    "table",
    [
        "SELECT",
        DROP + 'ALTER TABLE client_query_results ADD CONSTRAINT "One Site" UNIQUE (website)',
        DROP + "CREATE UNIQUE INDEX sites ON client_query_results (lower(website)) WHERE website <> ''",
    ],
    ids=["ours", "constraint", "index"],
)
async def test_the_running_worker_follows_the_scope(stage, table):
    database = stage.database
    await database.execute(table)
    indexes = await database.fetch(INDEXES)
    await stage.add_client("a")
    await stage.add_client("b")

    async def kept(tag):
        (id,) = await stage.add_queries("dentists", tag=tag)
        await stage.wait_for("SELECT status = 'auto_completed' FROM client_queries WHERE id = $1", id)
        return await database.fetchval("SELECT leadline_kept FROM client_queries WHERE id = $1", id)

    async with stage.tree():
        assert [await kept("a"), await kept("b")] == [3, 0]
        assert await database.transaction(switch_scope, "per-client")
        assert not await database.transaction(switch_scope, "per-client")
        assert [await kept("b"), await kept("b"), await kept("a")] == [3, 0, 0]

        with pytest.raises(BadInput, match=r"\(3 in all\): https://site-.* 'a' and 'b'"):
            await database.transaction(switch_scope, "global")
        assert await read_scope(database) == "per-client"

        await database.execute("DELETE FROM client_query_results WHERE client_tag = 'b'")
        assert await database.transaction(switch_scope, "global")
        assert await kept("b") == 0
    assert await database.fetch(INDEXES) == indexes

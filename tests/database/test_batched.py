import trio

from nursery_tasks.database.batched import Batched
from nursery_tasks.database.pool import Refused

DIVIDE = """
    SELECT number, 60 / by AS answer, jsonb_array_length($1) AS among
    FROM jsonb_to_recordset($1) AS given(number integer, by integer) WHERE by >= 0
"""


async def gather(database, divisors):
    batched, rows = Batched(database, DIVIDE), {}

    async def ask(by):
        try:
            rows[by] = await batched.run(by=by)
        except Refused:
            rows[by] = "refused"

    async with trio.open_nursery() as nursery:
        for by in divisors:
            nursery.start_soon(ask, by)
    return rows


async def test_each_task_gets_its_own_row_from_one_statement(database):
    rows = await gather(database, [-1, 1, 2, 3])
    assert rows.pop(-1) is None
    assert {by: (row["answer"], row["among"]) for by, row in rows.items()} == {
        1: (60, 4),
        2: (30, 4),
        3: (20, 4),
    }


async def test_only_the_task_whose_values_are_refused_fails(database):
    rows = await gather(database, [1, 0, 2])
    assert (rows[0], rows[1]["answer"], rows[2]["answer"]) == ("refused", 60, 30)

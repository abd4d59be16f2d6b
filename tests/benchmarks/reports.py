"""`export` and `why` for a client with 100 leads, as other clients' results grow."""

import io
import time
from statistics import median

from nursery_tasks.database.pool import open_database
from nursery_tasks.reports.export import copy_results
from nursery_tasks.reports.period import Period
from nursery_tasks.reports.traces import find_asker, find_traces
from tests.benchmarks.bench import CannotMeasure
from tests.fakes.crowded_results import FORGET_AND_LIST, SMALL_CLIENT, others

_ROUNDS = 9
_STEP = 200_000


async def run(bench):
    rows, built = [], 0
    with bench.postgres.scratch("migrated") as url:
        bench.postgres.psql(SMALL_CLIENT, url)
        for size in (0, 20_000) if bench.quick else (0, 200_000, 2_000_000):
            for first in range(built, size, _STEP):
                bench.postgres.psql(others(first + 1, min(first + _STEP, size)), url)
            bench.postgres.psql("ANALYZE", url)
            built = size
            rows.append({"Other results": f"{size:,}", **await _measure(url)})
    return [rows]


async def _measure(url):
    async def export():
        return (
            await database.transaction(copy_results, "small", Period(None, None, "UTC"), io.BytesIO())
        ).leads

    async def why(sought):
        return len((await find_traces(database, await find_asker(database, "small"), sought)).bulk)

    async with open_database(url) as database:
        await database.connect()
        row = {"Export, ms": await _time(100, export)}
        await database.execute(FORGET_AND_LIST)
        row["After a forget and a list"] = await _time(98, export)
        row["Why, by name"] = await _time(1, why, "dentist 100")
        row["Why, by domain"] = await _time(1, why, "dentist-100.test")
        await database.execute("TRUNCATE leadline.forgotten, leadline.suppression_lists CASCADE")
    return row


async def _time(expected, report, *arguments):
    times = []
    for _ in range(_ROUNDS):
        began = time.perf_counter()
        if (found := await report(*arguments)) != expected:
            raise CannotMeasure(f"{report.__name__} gave {found} rows, not {expected}.")
        times.append(1000 * (time.perf_counter() - began))
    return f"{median(times):.1f}"

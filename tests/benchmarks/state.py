"""One order for a simulated state, at two sizes: the share found, and how time and memory grow.

Each size runs in a process of its own, from the first call to the finished file, and the small one once more.
"""

import json
import sys
import time

import psutil
import structlog
import trio

from nursery_tasks.database.pool import open_database
from nursery_tasks.orders.request import Request
from tests.benchmarks.bench import ROOT, CannotMeasure
from tests.fakes.orders import begin, deliver
from tests.fakes.state import State, StateMap

NO_LIMITS = {"ORDER_MAX_CALLS": 10_000, "ORDER_SECONDS": 3600}
NAMES = """
SELECT split_part(place->>'name', ' ', 1), count(*) FROM leadline.order_places
WHERE verdict = 'new' GROUP BY 1
"""


async def run(bench):
    sizes, results = (500, 2000) if bench.quick else (12_500, 50_000), {}

    async def order(count):
        with bench.postgres.scratch("migrated") as url:
            command = [sys.executable, "-m", __name__, url, str(count), str(1 + (count == sizes[0]))]
            done = await trio.run_process(command, cwd=ROOT, capture_stdout=True, check=False)
        if done.returncode:
            raise CannotMeasure("The order failed.")
        results[count] = json.loads(done.stdout.splitlines()[-1])

    # Side by side, since no figure is wall time.
    async with trio.open_nursery() as nursery:
        for count in sizes:
            nursery.start_soon(order, count)
    small, large = map(results.get, sizes)
    return [[_row(title, small[title], large.get(title)) for title in small]]


def _row(title, small, large):
    return {
        "": title,
        "Small": f"{small:,.6g}",
        "Large": "" if large is None else f"{large:,.6g}",
        "Ratio": f"{large / small:.1f}" if small and large else "",
    }


async def measure(url, count, times):
    state, me = State(count), psutil.Process()
    source, request = StateMap(state), Request(("shops",), (state.area,), include_sent=True)
    before = peak = me.memory_info().rss

    async def watch_memory():
        nonlocal peak
        while True:
            peak = max(peak, me.memory_info().rss)
            await trio.sleep(0.1)

    async with open_database(url) as database, trio.open_nursery() as nursery:
        await database.connect()
        nursery.start_soon(watch_memory)
        cpu = time.process_time()
        receipt = await deliver(database, await begin(database, request, source, **NO_LIMITS))
        cpu = time.process_time() - cpu
        nursery.cancel_scope.cancel()
        with trio.CancelScope(shield=True):
            names = dict(map(tuple, await database.fetch(NAMES)))
            repeats = [
                await deliver(database, await begin(database, request, source, **NO_LIMITS))
                for _ in range(times - 1)
            ]
    assert receipt.complete
    assert all(again.leads == receipt.leads for again in repeats)
    return {
        "Businesses in the state": count,
        "Businesses over its border": len(state.beyond),
        "Found, %": round(100 * names["In"] / count, 2),
        "Leads from over the border": names.get("Over", 0),
        "Calls": receipt.calls,
        "CPU seconds, without Postgres": round(cpu, 1),
        "Memory added, MB": round((peak - before) / 2**20),
        **({"Calls for the same order again": repeats[0].calls} if repeats else {}),
    }


if __name__ == "__main__":
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    print(json.dumps(trio.run(measure, sys.argv[1], *map(int, sys.argv[2:]))))

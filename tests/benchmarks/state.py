"""One order for a simulated state, at two sizes: the share found, and how time and memory grow.

Each size runs in a process of its own, from the first call to the finished file, and then once more.
"""

import json
import sys
import time

import psutil
import structlog
import trio

from nursery_tasks.database.pool import open_database
from nursery_tasks.orders.request import Request
from tests.benchmarks.bench import ROOT, CannotMeasure, print_table
from tests.fakes.orders import begin, deliver
from tests.fakes.state import State, StateMap

NO_LIMITS = {"ORDER_MAX_CALLS": 10_000, "ORDER_SECONDS": 3600}
NAMES = """
SELECT split_part(place->>'name', ' ', 1), count(*) FROM leadline.order_places
WHERE verdict = 'new' GROUP BY 1
"""


async def run(bench):
    results = []
    for count in (500, 2000) if bench.quick else (12_500, 50_000):
        with bench.postgres.scratch("migrated") as url:
            command = [sys.executable, "-m", __name__, url, str(count)]
            done = await trio.run_process(command, cwd=ROOT, capture_stdout=True, check=False)
        if done.returncode:
            raise CannotMeasure("The order failed.")
        results.append(json.loads(done.stdout.splitlines()[-1]))
    small, large = results
    print_table(
        [
            {
                "": title,
                "Small": format(small[title], ",.6g"),
                "Large": format(large[title], ",.6g"),
                "Ratio": f"{large[title] / small[title]:.1f}" if small[title] else "",
            }
            for title in small
        ]
    )


async def measure(url, count):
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
        began, cpu = time.monotonic(), time.process_time()
        receipt = await deliver(database, await begin(database, request, source, **NO_LIMITS))
        seconds, cpu = time.monotonic() - began, time.process_time() - cpu
        nursery.cancel_scope.cancel()
        with trio.CancelScope(shield=True):
            names, began = dict(map(tuple, await database.fetch(NAMES))), time.monotonic()
            again = await deliver(database, await begin(database, request, source, **NO_LIMITS))
    assert receipt.complete
    assert again.leads == receipt.leads
    return {
        "Businesses in the state": count,
        "Businesses over its border": len(state.beyond),
        "Found, %": round(100 * names["In"] / count, 2),
        "Leads from over the border": names.get("Over", 0),
        "Calls": receipt.calls,
        "Seconds": round(seconds, 1),
        "CPU seconds, without Postgres": round(cpu, 1),
        "Memory added, MB": round((peak - before) / 2**20),
        "The same order again: calls": again.calls,
        "The same order again: seconds": round(time.monotonic() - began, 1),
    }


if __name__ == "__main__":
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    print(json.dumps(trio.run(measure, sys.argv[1], int(sys.argv[2]))))

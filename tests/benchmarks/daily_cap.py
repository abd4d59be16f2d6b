"""What API_CALLS_PER_DAY costs bulk work when the database is 50 ms away."""

from statistics import median

from tests.benchmarks.provider import cheap_provider
from tests.benchmarks.running import environment, load, running_worker
from tests.fakes.latency import distant_postgres

_QUEUED = 10_000


async def run(bench):
    rounds, seconds = (1, 1) if bench.quick else (3, 3)
    async with cheap_provider() as provider_url:
        laps = [
            [await _rate(bench, provider_url, seconds, cap) for cap in ({}, {"API_CALLS_PER_DAY": "1000000"})]
            for _ in range(rounds)
        ]
    ratio = median(capped / free for free, capped in laps)
    row = {
        "Queries a second, no cap": f"{median(free for free, _ in laps):.0f}",
        "With a cap": f"{median(capped for _, capped in laps):.0f}",
        "Times": f"{ratio:.2f}",
    }
    return [[row]]


async def _rate(bench, provider_url, seconds, cap):
    with bench.postgres.scratch("migrated") as url:
        bench.postgres.psql(load(_QUEUED), url)
        async with (
            distant_postgres(url) as distant,
            running_worker(bench, environment(bench, distant.url, provider_url, 100) | cap) as worker,
        ):
            await worker.wait_until(finished=300)
            return await worker.rate_until(finished=_QUEUED * 0.9, seconds=seconds)

"""How long `Claims.claim` takes, commit included, as the table of queries grows."""

import time
from statistics import median, quantiles

from attrs import frozen

from nursery_tasks.database.pool import open_database
from nursery_tasks.maps_fetch.claims import Claims
from tests.benchmarks.bench import CannotMeasure, print_table, verdict
from tests.fakes.harness import settings_of

_TARGET_MS = 5
_SIZES = (100, 1)
# Postgres plans a prepared statement afresh five times before it may keep a plan.
_WARM_UP = 10

_ADD = """
    INSERT INTO client_queries (client_tag, query, status, region, latitude, longitude)
    SELECT 'client_' || n % {clients}, 'dentists-' || n, '{status}', 'US', 40.0176, -105.2797
    FROM generate_series(1, {count}) AS n;
"""
_ANALYSE_FOR_THE_LAST_TIME = "ALTER TABLE client_queries SET (autovacuum_enabled = off); VACUUM ANALYZE"


@frozen
class Case:
    finished: int
    queued: int
    clients: int = 1
    stale: bool = False  # analysed, and the claim planned, while the table was empty


async def run(bench):
    finished, queued, samples = (50_000, 10_000, 30) if bench.quick else (1_000_000, 100_000, 200)
    cases = [
        Case(0, queued),
        Case(finished, queued),
        Case(finished, queued, clients=1000),
        Case(finished, queued, stale=True),
        Case(finished, queued, clients=1000, stale=True),
    ]
    rows = []
    for case in cases:
        times = await _measure(bench.postgres, case, samples)
        slowest = max(median(each) for each in times.values())
        rows.append(
            {
                "Finished": f"{case.finished:,}",
                "Queued": f"{case.queued:,}",
                "Clients": f"{case.clients:,}",
                "Statistics": "stale" if case.stale else "fresh",
                **{
                    f"Claim {size}, ms (p95)": f"{median(each):.2f} ({quantiles(each, n=20)[-1]:.2f})"
                    for size, each in times.items()
                },
                "Target": f"{_TARGET_MS} ms: {verdict(slowest < _TARGET_MS)}",
            }
        )
    print_table(rows)


async def _measure(postgres, case, samples):
    with postgres.scratch("migrated") as url:
        async with open_database(url) as database:
            await database.connect()
            claims = Claims(database, settings_of())
            if case.stale:
                postgres.psql(_ANALYSE_FOR_THE_LAST_TIME, url)
                for _ in range(_WARM_UP):
                    await claims.claim(max(_SIZES))
            postgres.psql(
                _ADD.format(count=case.finished, status="auto_completed", clients=case.clients)
                + _ADD.format(count=case.queued, status="auto_queued", clients=case.clients)
                + ("" if case.stale else "VACUUM ANALYZE client_queries;")
                + "CHECKPOINT",
                url,
            )
            times = {size: [] for size in _SIZES}
            for _ in range(_WARM_UP + samples):
                for size in _SIZES:
                    times[size].append(await _time_claim(claims, size))
            return {size: each[_WARM_UP:] for size, each in times.items()}


async def _time_claim(claims, size):
    began = time.perf_counter()
    queries = await claims.claim(size)
    milliseconds = 1000 * (time.perf_counter() - began)
    if len(queries) != size:
        raise CannotMeasure(f"A claim of {size} took {len(queries)} queries.")
    return milliseconds

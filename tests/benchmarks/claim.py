"""How long `Claims.claim` takes, commit included, as the table of queries grows."""

import time
from statistics import median, quantiles

from nursery_tasks.database.pool import open_database
from nursery_tasks.maps_fetch.claims import Claims
from tests.benchmarks.bench import CannotMeasure
from tests.fakes.harness import settings_of

_SIZES = (100, 1)
# Postgres plans a prepared statement afresh five times before it may keep a plan.
_WARM_UP = 10

_ADD = """
    INSERT INTO client_queries (client_tag, query, status, region, latitude, longitude)
    SELECT 'client_' || n % {clients}, 'dentists-' || n, '{status}', 'US', 40.0176, -105.2797
    FROM generate_series(1, {count}) AS n;
"""
_ANALYSE_FOR_THE_LAST_TIME = "ALTER TABLE client_queries SET (autovacuum_enabled = off); VACUUM ANALYZE"


async def run(bench):
    finished, queued, samples = (50_000, 10_000, 30) if bench.quick else (1_000_000, 100_000, 200)
    cases = [(0, 1), (finished, 1), (finished, 1000)]
    return [[row for case in cases for row in await _measure(bench.postgres, *case, queued, samples)]]


async def _measure(postgres, finished, clients, queued, samples):
    with postgres.scratch("migrated") as url:
        async with open_database(url) as database:
            await database.connect()
            claims = Claims(database, settings_of())
            postgres.psql(_ANALYSE_FOR_THE_LAST_TIME, url)
            for _ in range(_WARM_UP):
                await claims.claim(max(_SIZES))
            postgres.psql(
                _ADD.format(count=finished, status="auto_completed", clients=clients)
                + _ADD.format(count=queued, status="auto_queued", clients=clients)
                + "CHECKPOINT",
                url,
            )
            stale = await _time_claims(claims, samples)
            postgres.psql("VACUUM ANALYZE client_queries; CHECKPOINT", url)
            fresh = await _time_claims(claims, samples)
    case = {"Finished": f"{finished:,}", "Queued": f"{queued:,}", "Clients": f"{clients:,}"}
    return [case | {"Statistics": "stale"} | stale, case | {"Statistics": "fresh"} | fresh]


async def _time_claims(claims, samples):
    times = {size: [] for size in _SIZES}
    for number in range(_WARM_UP + samples):
        for size in _SIZES:
            took = await _time_claim(claims, size)
            if number >= _WARM_UP:
                times[size].append(took)
    return {
        f"Claim {size}, ms": f"{median(each):.2f} ({quantiles(each, n=20)[-1]:.2f})"
        for size, each in times.items()
    }


async def _time_claim(claims, size):
    began = time.perf_counter()
    queries = await claims.claim(size)
    milliseconds = 1000 * (time.perf_counter() - began)
    if len(queries) != size:
        raise CannotMeasure(f"A claim of {size} took {len(queries)} queries.")
    return milliseconds

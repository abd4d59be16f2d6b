"""Queries a second: `leadline run` beside other workers that do the same job."""

from statistics import median

import trio
from attrs import frozen

from tests.benchmarks.bench import CannotMeasure, cpu_seconds
from tests.benchmarks.contenders import contenders
from tests.benchmarks.provider import FOUND, KEPT, cheap_provider
from tests.benchmarks.running import environment, load, running_worker

_QUEUED = 10_000
_CONCURRENCY = 100

_STORED = """
    SELECT query, concat_ws(' ', queries.status, api_status, length, count(results.id), count(emails.id)),
           md5(string_agg((results.client_tag, name, website, types, zip_code, phone_number, full_address,
                           city, place_link, timezone, review_count, rating, emails.client_tag,
                           emails.status)::text, '' ORDER BY website))
    FROM client_queries AS queries
    LEFT JOIN client_query_results AS results ON client_query_id = queries.id
    LEFT JOIN email_scraper_node AS emails ON url = website
    WHERE queries.status <> 'auto_queued'
    GROUP BY queries.id
"""
_NOT_IN_BOOK = "SELECT (SELECT count(*) FROM client_query_results) - count(*) FROM leadline.book"
_EXPECTED = f"auto_completed auto_ok {FOUND} {KEPT} {KEPT}"


@frozen
class Lap:
    rate: float
    worker_ms: float
    postgres_ms: float


async def run(bench):
    field = await contenders()
    rounds, seconds = 1 if bench.quick else len(field), 2
    laps = {contender.name: [] for contender in field}
    digests = {}
    async with cheap_provider() as provider_url:
        for number in range(rounds):
            first = number % len(field)
            for contender in field[first:] + field[:first]:
                with bench.postgres.scratch(contender.template) as url:
                    bench.postgres.psql(contender.schema + load(_QUEUED), url)
                    laps[contender.name].append(await _lap(bench, contender, url, provider_url, seconds))
                    _check(contender, bench.postgres.psql(_STORED, url), digests)
                    if contender is field[0] and int(bench.postgres.psql(_NOT_IN_BOOK, url)):
                        raise CannotMeasure("Some results did not enter the client's book.")
            rates = ", ".join(f"{name} {its[-1].rate:.0f}" for name, its in laps.items())
            print(f"Round {number + 1}, queries a second: {rates}", flush=True)
    ours = laps[field[0].name]
    return [[_summary(contender, laps[contender.name], ours) for contender in field]]


async def _lap(bench, contender, url, provider_url, seconds):
    settings = environment(bench, url, provider_url, _CONCURRENCY)
    if contender.prepare:
        await trio.run_process(contender.prepare, env=settings)
    async with running_worker(bench, settings, contender.command) as worker:

        async def reading_when(**limits):
            return (
                *await worker.wait_until(**limits),
                cpu_seconds(worker.process),
                cpu_seconds(bench.postmaster),
            )

        # The warm-up opens the connections and lets Node compile. The end stays clear of an empty queue.
        before = await reading_when(finished=200 if bench.quick else 500)
        after = await reading_when(finished=_QUEUED * 0.9, seconds=seconds)
    count, elapsed, worker_cpu, postgres_cpu = (end - start for start, end in zip(before, after, strict=True))
    if not count:
        raise CannotMeasure(f"{contender.name} finished no query in {seconds} s.")
    return Lap(count / elapsed, 1000 * worker_cpu / count, 1000 * postgres_cpu / count)


def _check(contender, stored, digests):
    """Every query that was begun is complete, with the rows that any earlier lap stored for it."""
    for line in stored.split("\n"):
        query, outcome, digest = line.split("|")
        if outcome != _EXPECTED:
            raise CannotMeasure(f"{contender.name} left {query} as {outcome!r}, not {_EXPECTED!r}.")
        if digests.setdefault(query, digest) != digest:
            raise CannotMeasure(f"{contender.name} stored other rows for {query} than an earlier lap did.")


def _summary(contender, laps, ours):
    ratios = [our.rate / lap.rate for our, lap in zip(ours, laps, strict=True)]
    return {
        "Worker": contender.name,
        "Queries a second": _spread([lap.rate for lap in laps], ".0f"),
        "Worker CPU, ms a query": f"{median(lap.worker_ms for lap in laps):.2f}",
        "Postgres CPU, ms a query": f"{median(lap.postgres_ms for lap in laps):.2f}",
        "Leadline's rate, times": "" if laps is ours else _spread(ratios, ".1f"),
    }


def _spread(values, form):
    return f"{median(values):{form}} ({min(values):{form}}-{max(values):{form}})"

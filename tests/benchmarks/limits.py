"""How one daemon behaves at its limits: latency, idleness, memory, a long run, chat under load, start-up."""

import math
from contextlib import asynccontextmanager
from statistics import median

import trio

from nursery_tasks.database.pool import open_database
from tests.benchmarks.bench import CannotMeasure, p99
from tests.benchmarks.bot import phone, running_bot
from tests.benchmarks.figures import measures
from tests.benchmarks.provider import cheap_provider
from tests.benchmarks.reply import time_reply
from tests.benchmarks.running import environment, load, peak_megabytes, running_worker
from tests.fakes.harness import Stage
from tests.fakes.process import run_command
from tests.fakes.provider import business, fake_provider

_LATENCY = 0.5


@asynccontextmanager
async def _loaded(bench, queued, concurrency, latency=0):
    with bench.postgres.scratch("migrated") as url:
        bench.postgres.psql(load(queued), url)
        async with (
            cheap_provider(latency) as provider_url,
            running_worker(bench, environment(bench, url, provider_url, concurrency)) as worker,
        ):
            yield worker


async def _share(bench):
    async with _loaded(bench, 5000, 100, _LATENCY) as worker:
        # Whole waves of answers, or the window's edges would count for more than the daemon does.
        await worker.wait_until(finished=600)
        rate = await worker.rate_until(finished=1000 if bench.quick else 2600)
    return {"Share of 200 a second, at concurrency 100 and 500 ms": f"{rate * _LATENCY / 100:.1%}"}


async def _memory(bench):
    figures, count = {}, 1000 if bench.quick else 4000
    for concurrency in (100, 1000):
        async with _loaded(bench, 10_000, concurrency) as worker:
            await worker.wait_until(finished=count)
            peak = peak_megabytes(worker.process)
        figures[f"Peak memory at concurrency {concurrency:,}, over {count:,} queries"] = f"{peak:.0f} MB"
    return figures


async def _idle(bench):
    waits = []
    with bench.postgres.scratch("migrated") as url:
        # A run of empty answers would pause the provider.
        async with open_database(url) as database, fake_provider(lambda _: [business("Ash")]) as provider:
            await database.connect()
            stage = Stage(database, bench.folder, provider)
            await stage.add_client()
            async with stage.daemon():
                for number in range(20 if bench.quick else 101):
                    await trio.sleep(0.05)
                    before, began = len(provider.calls), trio.current_time()
                    await stage.add_queries(f"dentists {number}")
                    waits.append(1000 * ((await provider.wait_calls(before + 1))[before].time - began))
                    await stage.wait_completed(number + 1)
    measure = f"INSERT to provider request on an idle daemon, p99 of {len(waits) - 1}"
    return {measure: f"{p99(waits[1:]):.1f} ms"}


async def _chat_under_load(bench):
    async with cheap_provider() as url, running_bot(bench, EXTERNAL_API_URL=url) as bot:
        bench.postgres.psql(load(30_000), bot.stage.database.url)
        await bot.stage.wait_completed(500)
        times = []
        for number in range(20 if bench.quick else 150):
            await trio.sleep(0.05)
            times.append(
                await time_reply(
                    bot.stage.waha, phone(number), ("hi", "dentists in 80302", "STATUS")[number % 3]
                )
            )
        if not await bot.stage.database.fetchval(
            "SELECT count(*) FROM client_queries WHERE status = 'auto_queued'"
        ):
            raise CannotMeasure("The bulk queue ran dry.")
    return {f"Chat reply with the bulk worker flat out, p99 of {len(times)}": f"{p99(times):.0f} ms"}


async def _start_up(bench):
    helps, starts = [], []
    with bench.postgres.scratch("migrated") as url:
        async with open_database(url) as database, fake_provider(lambda _params: []) as provider:
            for _ in range(1 if bench.quick else 5):
                began = trio.current_time()
                await run_command("--help", environment={}, folder=bench.folder)
                helps.append((helped := trio.current_time()) - began)
                async with Stage(database, bench.folder, provider).daemon():
                    starts.append(trio.current_time() - helped)
    return {
        f"`leadline --help`, median of {len(helps)}": f"{median(helps):.2f} s",
        f"`run` to ready on an existing database, median of {len(starts)}": f"{median(starts):.2f} s",
    }


async def run(bench):
    figures = {}
    for part in (_share, _idle, _memory, _chat_under_load, _start_up):
        figures |= await part(bench)
    return [measures(figures)]


async def endure(bench):
    """Each rate is taken over the 15,000 queries before its mark."""
    marks, rows = (400, 1200) if bench.quick else (20_000, 200_000), []
    async with _loaded(bench, marks[1] + 5000, 100) as worker:
        for mark in marks:
            await worker.wait_until(finished=mark - marks[0] * 3 // 4, seconds=math.inf)
            rate = await worker.rate_until(finished=mark, seconds=math.inf)
            rows.append((mark, rate, worker.process.memory_info().rss / 1e6))
    return [
        [
            {
                "After": f"{mark:,}",
                "Queries a second": f"{rate:.0f} ({rate / rows[0][1] - 1:+.0%})",
                "Memory, MB": f"{memory:.0f} ({memory / rows[0][2] - 1:+.0%})",
            }
            for mark, rate, memory in rows
        ]
    ]

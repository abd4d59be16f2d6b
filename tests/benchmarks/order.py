"""One order for a dense city, from START in a chat to the file at the gateway, with a slow provider."""

import math

import trio

from tests.benchmarks.bench import CannotMeasure, cpu_seconds
from tests.benchmarks.bot import phone, running_bot
from tests.fakes.city import BOULDER, City, clustered, offset_km
from tests.fakes.harness import rows_of

_CALL_SECONDS = 1.5
_RADIUS_KM = 6
_PATIENCE = 300
# The stage's own values would hurry the daemon. An empty setting takes its default.
_DEFAULTS = dict.fromkeys(
    (
        "RETRY_DELAY_MS",
        "RATE_LIMIT_MESSAGE_DELAY_MS",
        "RATE_LIMIT_MESSAGES_PER_MINUTE",
        "RATE_LIMIT_INITIAL_BACKOFF_MS",
    ),
    "",
)


async def run(bench):
    count, seeds, call_seconds = (200, 1, 0.05) if bench.quick else (3000, 3, _CALL_SECONDS)
    rows = {}

    async def measure(seed):
        city = City(clustered(count, 200 + seed), seed=seed)
        rows[seed] = {"City": seed + 1, **await _order(bench, city, call_seconds)}

    # Side by side, since each daemon mostly waits for its provider.
    async with trio.open_nursery() as nursery:
        for seed in range(seeds):
            nursery.start_soon(measure, seed)
    return [[rows[seed] for seed in range(seeds)]]


async def _order(bench, city, call_seconds):
    async with running_bot(bench, answer=city.answer, **_DEFAULTS) as bot:
        waha, provider, customer = bot.stage.waha, bot.stage.provider, phone(1)
        provider.latency = call_seconds
        await bot.stage.ask(customer, f"dentists within {_RADIUS_KM} km of {BOULDER[0]},{BOULDER[1]}")
        began, cpu_before = trio.current_time(), cpu_seconds(bot.process)
        await waha.say(customer, "START")
        await waha.wait_until(lambda: any(sent.file_bytes for sent in waha.sent), "the file", _PATIENCE)
        cpu = cpu_seconds(bot.process) - cpu_before
    (file,) = (sent for sent in waha.sent if sent.file_bytes)
    names = [row["Name"] for row in await trio.to_thread.run_sync(rows_of, file.file_bytes)]
    if len(names) != len(set(names)):
        raise CannotMeasure("The file holds a business twice.")
    there = {f"dentists {n}" for n, at in city.points if math.hypot(*offset_km(BOULDER, at)) <= _RADIUS_KM}
    return {
        "Seconds": f"{file.time - began:.1f}",
        "Calls": len(provider.calls),
        "Most at once": provider.peak,
        "Leads": f"{len(names):,}",
        "Found": f"{math.floor(1000 * len(there.intersection(names)) / len(there)) / 10:g}%",
        "Daemon CPU, s": f"{cpu:.1f}",
    }

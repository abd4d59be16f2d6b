"""Sites a second through email_scraper_node in a real daemon, with its memory and chat replies."""

from statistics import median

import trio

from tests.benchmarks.bench import CannotMeasure, cpu_seconds, p99
from tests.benchmarks.bot import phone, running_bot
from tests.benchmarks.figures import measures
from tests.benchmarks.reply import time_reply
from tests.benchmarks.running import peak_megabytes
from tests.benchmarks.sites import stand_in_sites

_DONE = "SELECT count(*) FROM email_scraper_node WHERE status = 'auto_completed'"


async def run(bench):
    async with stand_in_sites(bench) as sites, running_bot(bench, **sites) as bot:
        database, waha = bot.stage.database, bot.stage.waha
        await time_reply(waha, phone(0), "dentists in 80302")
        await database.execute(
            "INSERT INTO email_scraper_node (url) "
            "SELECT 'http://shop' || n || '.example/' FROM generate_series(1, 20000) AS n"
        )
        await bot.stage.wait_for(f"SELECT ({_DONE}) > 300")
        before = await database.fetchval(_DONE), trio.current_time(), cpu_seconds(bot.process)
        times = []
        while len(times) < 2 or trio.current_time() < before[1] + (3 if bench.quick else 15):
            await trio.sleep(0.05)
            text = ("hi", "dentists in 80302", "STATUS")[len(times) % 3]
            times.append(await time_reply(waha, phone(len(times) + 1), text))
        after = await database.fetchval(_DONE), trio.current_time(), cpu_seconds(bot.process)
        memory = peak_megabytes(bot.process)
        if await database.fetchval(
            f"{_DONE} AND leadline_email IS DISTINCT FROM 'info@' || split_part(url, '/', 3)"
        ):
            raise CannotMeasure("Some sites were completed without their address.")
    count, seconds, cpu = (end - start for start, end in zip(before, after, strict=True))
    figures = {
        "Sites a second": f"{count / seconds:.0f}",
        "Daemon CPU, ms a site": f"{1000 * cpu / count:.1f}",
        "Peak memory, MB": f"{memory:.0f}",
        "Chat reply meanwhile, median ms": f"{median(times):.0f}",
        f"The same, p99 of {len(times)}": f"{p99(times):.0f}",
    }
    return [measures(figures)]

"""Sites a second through email_scraper_node in a real daemon, with its memory and chat replies."""

import asyncio
import gzip
import re
import subprocess
import sys
from statistics import median

import trio

from tests.benchmarks.bench import ROOT, CannotMeasure, child, cpu_seconds, p99
from tests.benchmarks.bot import phone, running_bot
from tests.benchmarks.figures import measures
from tests.benchmarks.reply import time_reply
from tests.benchmarks.running import peak_megabytes

_LATENCY = 0.2
_MARK = b"~HOST~"
_BLOCK = (
    '<div class="section col-md-6"><h2>Our work</h2><p>We have looked after families in this town for many '
    'years, with <a href="/services">a full range of services</a> and friendly staff.</p>'
    '<img src="/a@2x.png"></div>'
)
_STYLE = "<style>" + ".button-primary:hover{color:#336699;margin:0 auto;padding:4px}" * 400 + "</style>"
_PAGES = {
    b"/robots.txt": "User-agent: *\nDisallow: /wp-admin/\n",
    b"/": f'<title>Shop</title>{_STYLE}<a href="/contact">Contact</a><a href=/about>About</a>{_BLOCK * 160}',
    b"/contact": f'<title>Contact</title>{_STYLE}{_BLOCK * 40}<a href="mailto:info@~HOST~">Write to us</a>',
    b"/about": f"<title>About</title>{_STYLE}{_BLOCK * 80}",
}
# The daemon's look-ups all lead to the stand-in, still through a thread as real ones do.
_RESOLVER = """
import socket
real = socket.getaddrinfo
def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
    if flags & socket.AI_NUMERICHOST or host in ("127.0.0.1", b"127.0.0.1"):
        return real(host, port, family, type, proto, flags)
    return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", %d))]
socket.getaddrinfo = getaddrinfo
"""
_DONE = "SELECT count(*) FROM email_scraper_node WHERE status = 'auto_completed'"


class _Connection(asyncio.Protocol):
    def __init__(self, loop):
        self._loop = loop

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, request):
        host = re.search(rb"(?i)host: (\S+)", request)[1]
        page = _PAGES.get(request.split()[1], "").encode().replace(_MARK, host)
        body = gzip.compress(page, 1)
        head = b"HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-encoding: gzip\r\n"
        head += b"content-length: %d\r\n\r\n"
        self._loop.call_later(_LATENCY, self._transport.write, head % len(body) + body)


async def _serve():
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: _Connection(loop), "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)  # ends when the parent does


async def run(bench):
    command = [sys.executable, "-m", __name__]
    async with child(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        (folder := bench.folder / "resolver").mkdir(exist_ok=True)
        (folder / "sitecustomize.py").write_text(_RESOLVER % int(await server.stdout.receive_some()))
        async with running_bot(
            bench, FIND_EMAILS="true", EMAILS_ALLOW_HOSTS="*.example", PYTHONPATH=folder
        ) as bot:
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


if __name__ == "__main__":
    asyncio.run(_serve())

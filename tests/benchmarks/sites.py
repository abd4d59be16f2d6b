"""Websites that cost next to nothing, in a process of their own. Every name leads to them."""

import asyncio
import gzip
import re
import subprocess
import sys
from contextlib import asynccontextmanager

from tests.benchmarks.bench import ROOT, child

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
# Home pages of nearly 2 MB, by the first part of the host's name.
LARGE_PAGES = {
    "markup": _BLOCK * 9500,
    "script": "<script>" + 'var a={"b":"c@d","e":[1,2]};' * 65_000 + "</script>",
    "json": '<script type="application/ld+json">['
    + '{"@type":"Thing","name":"a"},' * 65_000
    + "{}]</script>",
    "text": "<p>" + "Write to us at the shop, or dot com &amp; so on. " * 38_000,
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


class _Connection(asyncio.Protocol):
    def __init__(self, loop):
        self._loop = loop

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, request):
        host = re.search(rb"(?i)host: (\S+)", request)[1]
        path = request.split()[1]
        large = LARGE_PAGES.get(host.decode().partition(".")[0], "") if path == b"/" else ""
        body = gzip.compress((_PAGES.get(path, "") + large).encode().replace(_MARK, host), 1)
        head = b"HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-encoding: gzip\r\n"
        head += b"content-length: %d\r\n\r\n"
        self._loop.call_later(_LATENCY, self._transport.write, head % len(body) + body)


async def _serve():
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: _Connection(loop), "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)  # ends when the parent does


@asynccontextmanager
async def stand_in_sites(bench, start_up=""):
    """Gives the settings of a daemon that reads them. It runs the Python in *start_up* first."""
    command = [sys.executable, "-m", __name__]
    async with child(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        (folder := bench.folder / "resolver").mkdir(exist_ok=True)
        (folder / "sitecustomize.py").write_text(
            _RESOLVER % int(await server.stdout.receive_some()) + start_up
        )
        yield {"FIND_EMAILS": "true", "EMAILS_ALLOW_HOSTS": "*.example", "PYTHONPATH": folder}


if __name__ == "__main__":
    asyncio.run(_serve())

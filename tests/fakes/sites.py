"""Many small websites on loopback, with latency, faults and a request log.

    async with fake_sites(latency=0.2) as sites:
        url = sites.add("acme-dental.com", {"/": "<a href=/contact>Contact</a>", "/contact": status(503)})
        reader = Reader(Settings(emails_allow_hosts=sites.allow_hosts))

While it is open, every name look-up of this Trio run is answered here: a site's name leads to this server,
whatever the port, and any other name does not exist. For another process, ``add_on_port`` gives a site an
address that needs no look-up.

A page is text, bytes, an ``Answer``, a list of those (one for each request, the last for ever), or an async
function of the stream. Any other path gives 404.
"""

import gzip
import socket
from collections import Counter
from contextlib import asynccontextmanager, suppress
from functools import partial

import trio
from attrs import Factory, frozen

from nursery_tasks.runtime.nurseries import open_helpers


@frozen
class Answer:
    body: str | bytes = ""
    status: int = 200
    headers: dict = Factory(dict)
    close: bool = False  # afterwards, without saying so

    def encode(self):
        body = self.body.encode() if isinstance(self.body, str) else self.body
        headers = {"Content-Type": "text/html", "Content-Length": len(body), **self.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {self.status} Fake\r\n{lines}\r\n".encode() + body


@frozen
class Request:
    host: str
    target: str
    headers: dict


def status(code, body="", **headers):
    return Answer(body, code, {name.replace("_", "-"): value for name, value in headers.items()})


def redirect(location, code=302):
    return status(code, Location=location)


def gzipped(body):
    packed = gzip.compress(body.encode() if isinstance(body, str) else body)
    return Answer(packed, headers={"Content-Encoding": "gzip"})


async def hang(stream):
    """Says nothing until the client leaves."""
    await stream.receive_some()


async def drop(stream):
    """Closes without a word."""


def drip(start="", seconds=1):
    """*start*, then one byte every *seconds* for ever."""

    async def answer(stream):
        await stream.send_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + start.encode())
        while True:
            await trio.sleep(seconds)
            await stream.send_all(b" ")

    return answer


def held(event, page):
    """*page*, once *event* is set."""

    async def answer(stream):
        await event.wait()
        await stream.send_all(Answer(page, headers={"Connection": "close"}).encode())

    return answer


class Sites(trio.abc.HostnameResolver):
    def __init__(self, nursery, latency):
        self.latency = latency
        self.requests = []
        self.connections = 0
        self.look_ups = []
        self.most_at_once = Counter()  # by host, without www.
        self.port = self.tls_port = None
        self._nursery = nursery
        self._pages = {}
        self._at_once = Counter()
        self._requested = trio.Event()

    @property
    def allow_hosts(self):
        return tuple(self._pages)

    def add(self, host, pages):
        """Serves *pages*, a dictionary by path or one front page, at *host* and www.*host*. Gives the URL."""
        self._pages[host] = self._pages[f"www.{host}"] = pages if isinstance(pages, dict) else {"/": pages}
        return f"http://{host}/"

    async def add_on_port(self, pages):
        host = f"127.0.0.1:{await self.listen()}"
        self._pages[host] = pages if isinstance(pages, dict) else {"/": pages}
        return f"http://{host}/"

    def targets(self, host):
        return [request.target for request in self.requests if request.host.removeprefix("www.") == host]

    async def wait_requested(self, host, target):
        with trio.fail_after(30):
            while target not in self.targets(host):
                await self._requested.wait()

    async def listen(self, tls=None):
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        await self._nursery.start(trio.serve_listeners, partial(self._serve, tls), listeners)
        return listeners[0].socket.getsockname()[1]

    async def getaddrinfo(self, host, port, family=0, type=0, proto=0, flags=0):
        name = host.decode()
        self.look_ups.append(name)
        if name not in self._pages:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        ours = self.tls_port if port == 443 and self.tls_port else self.port
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", ("127.0.0.1", ours))]

    async def getnameinfo(self, sockaddr, flags):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    async def _serve(self, tls, stream):
        self.connections += 1
        if tls:
            stream = trio.SSLStream(stream, tls, server_side=True, https_compatible=True)
        with suppress(trio.BrokenResourceError):
            while (request := await _receive(stream)) and await self._answer(request, stream):
                pass

    async def _answer(self, request, stream):
        """Whether the connection stays open."""
        self.requests.append(request)
        self._requested.set()
        self._requested = trio.Event()
        pages = self._pages.get(request.host) or self._pages.get(request.host.partition(":")[0], {})
        page = pages.get(request.target, pages.get(request.target.partition("?")[0], status(404)))
        if isinstance(page, list):
            page = page.pop(0) if len(page) > 1 else page[0]
        site = request.host.removeprefix("www.")
        self._at_once[site] += 1
        self.most_at_once[site] = max(self.most_at_once[site], self._at_once[site])
        try:
            await trio.sleep(self.latency)
            if callable(page):
                await page(stream)
                return False
        finally:
            self._at_once[site] -= 1
        answer = page if isinstance(page, Answer) else Answer(page)
        await stream.send_all(answer.encode())
        return not answer.close


async def _receive(stream):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        data = await stream.receive_some()
        head += data
        if not data or not head.startswith(b"G"):  # such as a TLS greeting on the plain port
            return None
    first, *lines = head.decode().strip().split("\r\n")
    headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
    return Request(headers["host"], first.split()[1], headers)


@asynccontextmanager
async def fake_sites(latency=0, tls=None):
    """With *tls*, a server's SSL context, the sites also answer by https."""
    async with open_helpers() as nursery:
        sites = Sites(nursery, latency)
        sites.port = await sites.listen()
        sites.tls_port = await sites.listen(tls) if tls else None
        earlier = trio.socket.set_custom_hostname_resolver(sites)
        try:
            yield sites
        finally:
            trio.socket.set_custom_hostname_resolver(earlier)

"""Loads the model-written sites and serves them on loopback. email_sites/README.md has the format."""

import base64
import gzip
import mimetypes
import random
import re
import socket
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import hypercorn.trio
import trio
from attrs import frozen
from hypercorn.config import Config
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

TUNED_ON = Path(__file__).with_name("email_sites")
HELD_OUT = Path(__file__).with_name("email_sites_fresh")


@frozen
class Page:
    text: str
    status: int = 200
    location: str = ""


@frozen
class Site:
    url: str
    note: str
    fields: dict[str, str]
    pages: dict[tuple[str, str], Page]  # by host and path

    @property
    def best(self):
        return set(self.fields.get("best", "").split())

    @property
    def own(self):
        return self.best | set(self.fields.get("also", "").split())

    @property
    def hosts(self):
        return {host for host, _ in self.pages}

    def localised(self, text, port):
        """*text* with its links to this site pointed at the loopback server, which has no TLS."""
        for host in self.hosts:
            text = re.sub(rf"https?://{re.escape(host)}(?![\w.-])", f"http://{host}:{port}", text)
        return text


def _sections(text, mark):
    """What precedes the first line that starts with *mark*, then each such line with the text under it."""
    before, *rest = re.split(rf"^{mark} (.*)\n?", text, flags=re.MULTILINE)
    return before, [(line, body.strip()) for line, body in zip(rest[::2], rest[1::2], strict=True)]


def _site(heading, text, parts):
    url, note = heading.split(" ", 1)
    labels, sections = _sections(text, "---")
    bodies = dict(sections)
    layout = bodies.pop("layout", "{{page}}")
    pages = {}
    for line, body in bodies.items():
        place, *answer = line.split()
        host, path = re.fullmatch(r"([^/*]*)(.+)", place).groups()
        if not body.lower().startswith(("<!doctype", "<html")):
            body = layout.replace("{{page}}", body)
        body = re.sub(r"\{\{([a-z-]+)\}\}", lambda match: parts[match[1]], body)
        pages[host or urlsplit(url).hostname, path] = Page(body, *map(int, answer[:1]), *answer[1:])
    return Site(url, note, dict(line.split(": ", 1) for line in labels.splitlines()), pages)


def load_sites(folder=TUNED_ON):
    parts = dict(_sections((folder / "platforms.parts").read_text("utf-8"), "---")[1])
    parts["filler"] = base64.b64encode(random.Random(0).randbytes(300_000)).decode()
    return [
        _site(heading, text, parts)
        for file in sorted(folder.glob("*.sites"))
        for heading, text in _sections(file.read_text("utf-8"), "===")[1]
    ]


async def _answer(sites_by_host, port, request):
    host, path, query = request.url.hostname, request.scope["path"], request.url.query
    site = sites_by_host[host]
    places = [(host, f"{path}?{query}"), (host, path), (host, "*")]
    place = next((place for place in places if place in site.pages), None)
    if place is None:
        return Response("<h1>Not Found</h1>", 404, media_type="text/html")
    page = site.pages[place]
    if page.location:
        return Response(status_code=page.status, headers={"location": site.localised(page.location, port)})
    body = site.localised(page.text, port).encode(site.fields.get("encoding", "utf-8"))
    html = "text/html" if "encoding" in site.fields else "text/html; charset=utf-8"
    headers = {"content-type": site.fields.get("content-type", html)}
    if place[1].endswith((".txt", ".js", ".json", ".pdf")):
        headers["content-type"] = mimetypes.guess_type(place[1])[0]
    if "content-encoding" in site.fields and "gzip" in request.headers.get("accept-encoding", ""):
        body, headers["content-encoding"] = gzip.compress(body), "gzip"
    return Response(body, page.status, headers)


@frozen
class _Resolver(trio.abc.HostnameResolver):
    """Knows the sites' names at the server's port and nothing else, so no look-up leaves the process."""

    hosts: frozenset[str]
    port: int

    async def getaddrinfo(self, host, port, family=0, type=0, proto=0, flags=0):
        if host.decode() not in self.hosts or port != self.port:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", ("127.0.0.1", port))]

    async def getnameinfo(self, sockaddr, flags):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")


@asynccontextmanager
async def serving(sites):
    """Yields the port at which all of *sites* answer."""
    sites_by_host = {host: site for site in sites for host in site.hosts}
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    config = Config.from_mapping(bind=[f"fd://{listener.detach()}"], loglevel="ERROR")
    app = Starlette(routes=[Route("/{path:path}", partial(_answer, sites_by_host, port))])
    previous = trio.socket.set_custom_hostname_resolver(_Resolver(frozenset(sites_by_host), port))
    try:
        async with trio.open_nursery() as nursery:
            await nursery.start(hypercorn.trio.serve, app, config)
            yield port
            nursery.cancel_scope.cancel()
    finally:
        trio.socket.set_custom_hostname_resolver(previous)

"""The requests of one visit: GETs on a kept-alive connection, made only while it is our turn at the host.

A turn lasts until the visit ends or moves to another host, so of many visits to one chain the first ones
finish rather than all running late.
"""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from weakref import WeakValueDictionary

import trio
from attrs import frozen

from nursery_tasks.emails.dialler import Dialler
from nursery_tasks.emails.failure import Failure
from nursery_tasks.emails.findings import Blank
from nursery_tasks.emails.urls import Url
from nursery_tasks.net.http_connection import BrokenReply, HttpConnection, request_head

USER_AGENT = "Leadline/0.1 (reads a business's contact pages; obeys robots.txt)"
MAX_BYTES = 2 * 2**20
# Few pages are larger than this while still compressed. Only so many of those are in memory at once.
_LARGE_BYTES = 2**17
_LARGE_AT_ONCE = 16
_HEADERS = [
    ("User-Agent", USER_AGENT),
    ("Accept", "text/html,application/xhtml+xml,text/plain;q=0.8,*/*;q=0.1"),
    ("Accept-Encoding", "gzip"),
]


@frozen
class Limits:
    """In seconds. A visit takes at most `site` and `waiting` together."""

    request: float = 15
    site: float = 40
    waiting: float = 60


@frozen
class Reply:
    status: int
    headers: Mapping[str, str]
    raw: bytes  # as sent, so perhaps compressed
    cut_short: bool = False  # by the site or the clock, not by our cap

    @property
    def compressed(self) -> bool:
        return self.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")

    @property
    def is_text(self) -> bool:
        return _is_text(self.headers)

    def body(self, limit: int = MAX_BYTES) -> bytes:
        if not self.compressed:
            return self.raw[:limit]
        for framing in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):  # gzip or zlib, then bare deflate
            try:
                return zlib.decompressobj(framing).decompress(self.raw, limit)
            except zlib.error:
                continue
        raise Failure(Blank.UNREACHABLE, "The reply cannot be decompressed")


def _is_text(headers: Mapping[str, str]) -> bool:
    kind = headers.get("content-type", "text/").lower()
    return kind.startswith(("text/", "application/xhtml")) or "javascript" in kind


class Commons:
    """What all visits share."""

    def __init__(self, dialler: Dialler, limits: Limits) -> None:
        self.dialler = dialler
        self.limits = limits
        self.turns: WeakValueDictionary[str, trio.Lock] = WeakValueDictionary()
        self.large_bodies = trio.Semaphore(_LARGE_AT_ONCE)


class Client:
    """Belongs to one task. Close it with ``aclose``."""

    def __init__(self, commons: Commons) -> None:
        self._commons = commons
        self._deadline = trio.current_time() + commons.limits.site
        self._patience = commons.limits.waiting
        self._turn: trio.Lock | None = None
        self._holds_large_body = False
        self._origin = ""
        self._http: HttpConnection | None = None
        self._head: tuple[int, dict[str, str]] | None = None
        self._body = bytearray()

    async def wait_turn(self, url: Url) -> None:
        self._drop_large_body()
        turn = self._commons.turns.setdefault(url.site, trio.Lock())
        if turn is self._turn:
            return
        await self.aclose()  # Holding one turn while waiting for another could deadlock.
        began = trio.current_time()
        with trio.move_on_after(max(self._patience, 0.1)):
            await turn.acquire()
            self._turn = turn
        waited = trio.current_time() - began
        self._patience -= waited
        self._deadline += waited
        if self._turn is None:
            raise Failure(Blank.NOT_READ, "The host was busy with other listings", temporary=True)

    async def get(self, url: Url, *, any_type: bool = False) -> Reply:
        """Any status is a reply. A body that is no text is left unread, unless *any_type*."""
        await self.wait_turn(url)
        self._head, self._body = None, bytearray()
        problem = "Timed out"
        with trio.move_on_at(min(self._deadline, trio.current_time() + self._commons.limits.request)):
            try:
                await self._exchange(url, any_type)
                problem = ""
            except (BrokenReply, OSError):
                problem = "The reply is broken"
        if problem or not (self._http and self._http.reusable):
            await self._hang_up()
        raw, self._body = bytes(self._body), bytearray()
        if self._head is None:
            raise Failure(Blank.UNREACHABLE, problem, temporary=True)
        return Reply(*self._head, raw, cut_short=bool(problem))

    async def aclose(self) -> None:
        self._drop_large_body()
        try:
            await self._hang_up()
        finally:
            if self._turn:
                self._turn.release()
                self._turn = None

    async def _exchange(self, url: Url, any_type: bool) -> None:
        request = request_head("GET", url.target, [("Host", url.authority), *_HEADERS])
        if self._http and self._origin == url.origin:
            with suppress(BrokenReply):  # The server may have closed the idle connection.
                self._head = await self._http.ask(request)
        if not (self._http and self._head):
            await self._hang_up()
            self._http, self._origin = HttpConnection(await self._commons.dialler.dial(url)), url.origin
            self._head = await self._http.ask(request)
        if not (any_type or _is_text(self._head[1])):
            return
        while len(self._body) < MAX_BYTES and (piece := await self._http.receive_some()):
            self._body += piece
            if len(self._body) > _LARGE_BYTES and not self._holds_large_body:
                await self._commons.large_bodies.acquire()
                self._holds_large_body = True

    def _drop_large_body(self) -> None:
        if self._holds_large_body:
            self._holds_large_body = False
            self._commons.large_bodies.release()

    async def _hang_up(self) -> None:
        http, self._http = self._http, None
        if http:
            await http.aclose()

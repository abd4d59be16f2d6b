"""The requests of one visit: GETs on a kept-alive connection, made only while it is our turn at the host.

A turn lasts until the visit ends or moves to another host, so of many visits to one chain the first ones
finish rather than all running late.
"""

import zlib
from collections.abc import Mapping
from weakref import WeakValueDictionary

import httpx
import trio
from attrs import frozen

from nursery_tasks.emails.failure import Failure, NoConnection
from nursery_tasks.emails.findings import Blank
from nursery_tasks.net.bodies import decompress, is_compressed, read_up_to
from nursery_tasks.net.dialler import (
    BadCertificate,
    CannotConnect,
    DialError,
    Dialler,
    GuardedConnection,
    NotPublic,
)
from nursery_tasks.net.urls import Url

USER_AGENT = "Leadline/0.2 (reads a business's contact pages; obeys robots.txt)"
MAX_BYTES = 2 * 2**20
# Few pages are larger than this while still compressed. Only so many of those are in memory at once.
_LARGE_BYTES = 2**17
_LARGE_AT_ONCE = 16
_HEADERS = {
    "User-Agent": USER_AGENT,
    "Accept": "text/html,application/xhtml+xml,text/plain;q=0.8,*/*;q=0.1",
    "Accept-Encoding": "gzip",
}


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
    def is_text(self) -> bool:
        return _is_text(self.headers)

    def body(self, limit: int = MAX_BYTES) -> bytes:
        try:
            return decompress(self.raw, limit)[0] if is_compressed(self.headers) else self.raw[:limit]
        except zlib.error:
            raise Failure(Blank.UNREACHABLE, "The reply cannot be decompressed") from None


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
        self._connection = GuardedConnection(commons.dialler)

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
        status, headers, body, problem = 0, {}, bytearray(), "Timed out"
        with trio.move_on_at(min(self._deadline, trio.current_time() + self._commons.limits.request)):
            try:
                response = await self._send(url)
                status, headers = response.status_code, dict(response.headers.multi_items())
                if any_type or _is_text(headers):
                    await self._read(response, body)
                await response.aclose()
                problem = ""
            except httpx.TransportError:
                problem = "The reply is broken"
            except DialError as error:
                raise _failure(error) from None
        if problem:
            await self._connection.aclose()
        if not status:
            raise Failure(Blank.UNREACHABLE, problem, temporary=True)
        return Reply(status, headers, bytes(body), cut_short=bool(problem))

    async def aclose(self) -> None:
        self._drop_large_body()
        try:
            await self._connection.aclose()
        finally:
            if self._turn:
                self._turn.release()
                self._turn = None

    async def _send(self, url: Url) -> httpx.Response:
        if self._connection.origin == url.origin:
            try:
                return await self._connection.send("GET", url, _HEADERS)
            except httpx.TransportError:  # The server may have closed the idle connection.
                await self._connection.aclose()
        return await self._connection.send("GET", url, _HEADERS)

    async def _read(self, response: httpx.Response, body: bytearray) -> None:
        pieces = response.aiter_raw()
        await read_up_to(_LARGE_BYTES, pieces, body)
        if len(body) >= _LARGE_BYTES:
            await self._commons.large_bodies.acquire()
            self._holds_large_body = True
            await read_up_to(MAX_BYTES, pieces, body)

    def _drop_large_body(self) -> None:
        if self._holds_large_body:
            self._holds_large_body = False
            self._commons.large_bodies.release()


def _failure(error: DialError) -> Failure:
    if isinstance(error, CannotConnect):
        return NoConnection(Blank.UNREACHABLE, str(error), temporary=not isinstance(error, BadCertificate))
    if isinstance(error, NotPublic):
        return Failure(Blank.NOT_PUBLIC, str(error))
    return Failure(Blank.UNREACHABLE, str(error), temporary=True)

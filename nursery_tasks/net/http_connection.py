"""One HTTP/1.1 connection as a client, on a stream that the caller has dialled. httptools does the parsing.

httpx would spend more CPU on each call than all the rest of a bulk query takes, and dials for itself.
"""

from collections.abc import Iterable
from contextlib import suppress

import httptools
import trio

_READ_BYTES = 2**17
# Of a head, and of whatever else brings no body: chunk framing, interim replies, trailers.
_MAX_OVERHEAD = 2**18


class BrokenReply(Exception):
    """The text never quotes the server's bytes, which may echo our request."""


def request_head(method: str, target: str, headers: Iterable[tuple[str, str]]) -> bytes:
    lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers)]
    if " " in target or not all(map(str.isprintable, lines)):
        raise ValueError("A request's target or header holds a stray space or line break")
    return "\r\n".join([*lines, "", ""]).encode("ascii")


class _Reply:
    """What the parser has made of the current reply so far."""

    def __init__(self) -> None:
        self.parser = httptools.HttpResponseParser(self)
        # Small sites' servers are sloppy, and nothing is passed on that could be smuggled in.
        self.parser.set_dangerous_leniencies(lenient_headers=True, lenient_optional_cr_before_lf=True)
        self.expect_another()

    def expect_another(self) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}
        self.pieces: list[bytes] = []
        self.complete = self.keeps_alive = False
        self.overhead = 0

    def on_message_begin(self) -> None:
        if self.complete:
            raise BrokenReply
        self.headers = {}

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self.headers[name.decode("latin-1").lower()] = value.decode(errors="replace").strip()

    def on_headers_complete(self) -> None:
        if (status := self.parser.get_status_code()) >= 200:
            self.status = status

    def on_body(self, piece: bytes) -> None:
        self.pieces.append(piece)
        self.overhead -= len(piece)

    def on_message_complete(self) -> None:
        self.complete, self.keeps_alive = bool(self.status), self.parser.should_keep_alive()

    def feed(self, data: bytes | bytearray) -> None:
        if not data:
            framed = "content-length" in self.headers or "transfer-encoding" in self.headers
            if framed or not self.status:
                raise BrokenReply("the server hung up")
            self.complete = True
            return
        self.overhead += len(data)
        try:
            self.parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.keeps_alive = False
            if not self.complete:
                raise BrokenReply("it is not valid HTTP") from None
        if self.overhead > _MAX_OVERHEAD:
            raise BrokenReply("its head is too long")


class HttpConnection:
    """Every method fails with ``BrokenReply``. The caller bounds the time and the body."""

    def __init__(self, stream: trio.abc.Stream) -> None:
        self.stream = stream
        self._reply = _Reply()

    @property
    def reusable(self) -> bool:
        return self._reply.complete and self._reply.keeps_alive

    async def ask(self, request: bytes) -> tuple[int, dict[str, str]]:
        """Return the status, and the headers by their names in lower case."""
        reply = self._reply
        reply.expect_another()
        with suppress(trio.BrokenResourceError):  # It may have refused a long body early, and said why.
            await self.stream.send_all(request)
        while not reply.status:
            await self._read(reply)
        return reply.status, reply.headers

    async def receive_some(self) -> bytes:
        """The next part of the body as it was sent; empty at its end."""
        reply = self._reply
        while not reply.pieces and not reply.complete:
            await self._read(reply)
        pieces, reply.pieces = reply.pieces, []
        return b"".join(pieces)

    async def aclose(self) -> None:
        await trio.aclose_forcefully(self.stream)

    async def _read(self, reply: _Reply) -> None:
        try:
            reply.feed(await self.stream.receive_some(_READ_BYTES))
        except trio.BrokenResourceError:
            raise BrokenReply("the connection was cut") from None

"""HTTP calls with a total deadline and a size cap, for the provider and the gateways.

Redirects are never followed: they would carry our keys to another host.
"""

import base64
import ssl
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import SplitResult, quote, unquote, urlencode, urlsplit

import trio
from attrs import frozen

from nursery_tasks.net.http_connection import BrokenReply, HttpConnection, request_head
from nursery_tasks.runtime.payloads import parse_json

_HEADERS = {"user-agent": "Leadline", "accept": "application/json", "accept-encoding": "gzip"}
_CONNECT_SECONDS = 10
# Node closes an idle connection after 5 s. A request that crossed with that would have an unknown outcome.
_IDLE_SECONDS = 4
_PLAIN_IN_A_TARGET = "%/?:@!$&'()*+,;=~"


class HttpFailure(Exception):
    """No complete reply came. The text never holds the URL, which may carry a key."""

    def __init__(self, reason: str, *, maybe_received: bool) -> None:
        super().__init__(reason)
        self.maybe_received = maybe_received


@frozen
class Reply:
    status: int
    headers: Mapping[str, str]  # names in lower case
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> Any:
        """The parsed body, or None when it is not JSON."""
        return parse_json(self.body)


@cache
def shared_ssl_context() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()


@frozen
class _Line:
    http: HttpConnection
    socket: trio.socket.SocketType


class HttpClient:
    """Calls to one server. Close it with ``aclose``."""

    def __init__(
        self, base_url: str, headers: Mapping[str, str], *, seconds: float, max_bytes: int = 16 * 2**20
    ) -> None:
        self._url = url = urlsplit(base_url)
        self._proxy = proxy_for(url)
        self._headers = {"host": _authority(url), **_HEADERS} | {
            name.lower(): headers[name] for name in headers
        }
        self._root = quote(url.path, _PLAIN_IN_A_TARGET)
        self._query = quote(url.query, _PLAIN_IN_A_TARGET)
        self._origin = ""
        if self._proxy and url.scheme == "http":
            self._origin = f"http://{_authority(url)}"
            self._headers |= _proxy_login(self._proxy)
        self._unsendable = [name for name, value in headers.items() if not _is_sendable(value)]
        self._seconds = seconds
        self._max_bytes = max_bytes
        self._idle: list[tuple[_Line, float]] = []  # with the time since when

    async def request(
        self,
        method: str,
        path: str = "",
        *,
        params: Mapping[str, str | int | float] | None = None,
        json: object = None,
        form: Mapping[str, str] | None = None,
        files: Mapping[str, tuple[str, bytes, str]] | None = None,  # name, content, media type
    ) -> Reply:
        """Call ``base_url + path``. Any status is a reply; anything less raises ``HttpFailure``."""
        if self._unsendable:
            reason = f"The {self._unsendable[0]} header has a stray space or a character that is not ASCII"
            raise HttpFailure(reason, maybe_received=False)
        query = "&".join(filter(None, [self._query, urlencode(params or {})]))
        target = (
            self._origin + (self._root + quote(path, _PLAIN_IN_A_TARGET) or "/") + (query and f"?{query}")
        )
        about_body, body = _encode(json, form, files) if method != "GET" else ({}, b"")
        request = request_head(method, target, (self._headers | about_body).items()) + body
        deadline = trio.current_time() + self._seconds
        line = await self._take_idle() or await self._connect()
        try:
            with trio.move_on_at(deadline):
                return await self._exchange(line.http, request)
            raise HttpFailure("Timeout", maybe_received=True)
        except (BrokenReply, zlib.error) as error:
            raise HttpFailure(f"Broken reply: {error}", maybe_received=True) from None
        finally:
            if line.http.reusable:
                self._idle.append((line, trio.current_time()))
            else:
                await line.http.aclose()

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop()[0].http.aclose()

    async def _take_idle(self) -> _Line | None:
        while self._idle and self._idle[0][1] < trio.current_time() - _IDLE_SECONDS:
            await self._idle.pop(0)[0].http.aclose()
        while self._idle:
            line, _ = self._idle.pop()
            if not line.socket.is_readable():  # Otherwise the server has closed it.
                return line
            await line.http.aclose()
        return None

    async def _connect(self) -> _Line:
        """It has its own, shorter deadline: only until it is over do we know that nothing was received."""
        url, proxy = self._url, self._proxy
        first = proxy or url
        try:
            with trio.fail_after(min(_CONNECT_SECONDS, self._seconds * 0.9)):
                tcp = await trio.open_tcp_stream(first.hostname or "", port_of(first))
                try:
                    stream = await _secured(tcp, first)
                    if proxy and url.scheme == "https":
                        await _tunnel(stream, url, proxy)
                        stream = await _secured(stream, url)
                except BaseException:
                    tcp.socket.close()
                    raise
        except (OSError, UnicodeError, trio.TooSlowError, trio.BrokenResourceError, BrokenReply) as error:
            raise HttpFailure(f"Cannot connect: {_cause(error)}", maybe_received=False) from None
        return _Line(HttpConnection(stream), tcp.socket)

    async def _exchange(self, http: HttpConnection, request: bytes) -> Reply:
        status, headers = await http.ask(request)
        unzip = (
            zlib.decompressobj(wbits=31) if headers.get("content-encoding", "").lower() == "gzip" else None
        )
        pieces, size = [], 0
        while piece := await http.receive_some():
            pieces.append(unzip.decompress(piece, self._max_bytes + 1 - size) if unzip else piece)
            size += len(pieces[-1])
            if size > self._max_bytes or (unzip and len(unzip.unused_data) > self._max_bytes):
                raise HttpFailure(f"Reply larger than {self._max_bytes} bytes", maybe_received=True)
        if unzip and pieces and not unzip.eof:
            raise zlib.error("the compressed body is cut short")
        return Reply(status, headers, b"".join(pieces))


def proxy_for(url: SplitResult) -> SplitResult | None:
    if url.hostname in ("localhost", "127.0.0.1", "::1"):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxy = None if proxy_bypass(url.hostname or "") else getproxies().get(url.scheme)
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def port_of(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _authority(url: SplitResult, *, with_port: bool = False) -> str:
    host = url.hostname or ""
    host = f"[{host}]" if ":" in host else host if host.isascii() else host.encode("idna").decode()
    return f"{host}:{port_of(url)}" if url.port or with_port else host


def _proxy_login(proxy: SplitResult) -> dict[str, str]:
    login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
    return {"proxy-authorization": f"Basic {login}"} if proxy.username else {}


async def _secured(stream: trio.abc.Stream, url: SplitResult) -> trio.abc.Stream:
    if url.scheme != "https":
        return stream
    secured = trio.SSLStream(
        stream, shared_ssl_context(), server_hostname=url.hostname, https_compatible=True
    )
    await secured.do_handshake()
    return secured


async def _tunnel(stream: trio.abc.Stream, url: SplitResult, proxy: SplitResult) -> None:
    server = _authority(url, with_port=True)
    request = request_head("CONNECT", server, {"host": server, **_proxy_login(proxy)}.items())
    status, _ = await HttpConnection(stream).ask(request)
    if status != 200:
        raise BrokenReply(f"the proxy answered {status}")


def _encode(json: Any, form: Any, files: Any) -> tuple[dict[str, str], bytes]:
    import httpx

    encoded = httpx.Request("POST", "/", json=json, data=form, files=files)
    body = encoded.read()
    kind = {"content-type": encoded.headers["content-type"]} if body else {}
    return kind | {"content-length": str(len(body))}, body


def _is_sendable(value: str) -> bool:
    return value.isascii() and value.isprintable() and value == value.strip()


def _cause(error: BaseException) -> str:
    """Trio wraps the refusal of each address, and each TLS failure."""
    while inner := error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__:
        error = inner
    if isinstance(error, trio.TooSlowError | trio.Cancelled):
        return "no answer"
    return (error.strerror if isinstance(error, OSError) else None) or str(error) or type(error).__name__

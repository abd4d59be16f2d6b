"""HTTP calls with a total deadline and a size cap, for the provider and the gateways.

Each call borrows a transport of its own. One shared httpx pool rescans all its connections for every
request, which costs over ten times the CPU at 100 calls in flight. Redirects are never followed: they
would carry our keys to another host.
"""

import ssl
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlencode
from urllib.request import getproxies, proxy_bypass

import httpx
import orjson
import trio
from attrs import frozen

_HEADERS = {"user-agent": "Leadline", "accept": "application/json", "accept-encoding": "gzip"}
_CONNECT_SECONDS = 10
# Node closes an idle connection after 5 s. A request that crossed with that would have an unknown outcome.
_LIMITS = httpx.Limits(keepalive_expiry=4)


class HttpFailure(Exception):
    """No complete reply came. The text never holds the URL, which may carry a key."""

    def __init__(self, reason: str, *, maybe_received: bool) -> None:
        super().__init__(reason)
        self.maybe_received = maybe_received


@frozen
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> Any:
        """The parsed body, or None when it is not JSON."""
        return parse_json(self.body)


def parse_json(raw: bytes | str) -> Any:
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        pass
    # orjson refuses a whole document for one bad byte or lone surrogate; the rest of it is still good.
    import json

    try:
        return json.loads(raw.decode("utf-8-sig", errors="replace") if isinstance(raw, bytes) else raw)
    except (ValueError, RecursionError):
        return None


@cache
def shared_ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class HttpClient:
    """Calls to one server. Close it with ``aclose``."""

    def __init__(
        self, base_url: str, headers: Mapping[str, str], *, seconds: float, max_bytes: int = 16 * 2**20
    ) -> None:
        self._base_url = base_url
        self._parsed_base_url = httpx.URL(base_url)
        self._headers = {**_HEADERS, **headers}
        self._unsendable = [name for name, value in headers.items() if not _is_sendable(value)]
        self._seconds = seconds
        # Connecting has its own, shorter deadline: only then do we know that nothing was received.
        self._extensions = {"timeout": {"connect": min(_CONNECT_SECONDS, seconds * 0.9)}}
        self._max_bytes = max_bytes
        self._proxy = proxy_for(self._parsed_base_url)
        self._idle: list[httpx.AsyncHTTPTransport] = []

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
            # The library's own error would quote the value, which is a key.
            reason = f"The {self._unsendable[0]} header has a stray space or a character that is not ASCII"
            raise HttpFailure(reason, maybe_received=False)
        url = httpx.URL(self._base_url + path) if path else self._parsed_base_url
        if params:
            url = url.copy_with(query=b"&".join(filter(None, [url.query, urlencode(params).encode()])))
        request = httpx.Request(
            method, url, headers=self._headers, json=json, data=form, files=files, extensions=self._extensions
        )
        transport = self._idle.pop() if self._idle else self._new_transport()
        try:
            with trio.move_on_after(self._seconds):
                return await self._exchange(transport, request)
            raise HttpFailure("Timeout", maybe_received=True)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise HttpFailure(f"Cannot connect: {_brief(error)}", maybe_received=False) from None
        except (httpx.HTTPError, OSError, zlib.error) as error:
            raise HttpFailure(f"Broken reply: {_brief(error)}", maybe_received=True) from None
        finally:
            self._idle.append(transport)

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    def _new_transport(self) -> httpx.AsyncHTTPTransport:
        return httpx.AsyncHTTPTransport(verify=shared_ssl_context(), proxy=self._proxy, limits=_LIMITS)

    async def _exchange(self, transport: httpx.AsyncHTTPTransport, request: httpx.Request) -> Reply:
        response = await transport.handle_async_request(request)
        gzipped = response.headers.get("content-encoding", "").lower() == "gzip"
        unzip = zlib.decompressobj(wbits=31) if gzipped else None
        body = bytearray()
        chunks = response.aiter_raw()
        try:
            async for chunk in chunks:
                body += unzip.decompress(chunk, self._max_bytes + 1 - len(body)) if unzip else chunk
                if len(body) > self._max_bytes:
                    raise HttpFailure(f"Reply larger than {self._max_bytes} bytes", maybe_received=True)
        finally:
            await response.aclose()
            # httpx nests generators that only unwind by being read, which now soon fails.
            with suppress(httpx.HTTPError):
                async for _ in chunks:
                    pass
        if unzip and body and not unzip.eof:
            raise zlib.error("the compressed body is cut short")
        return Reply(response.status_code, response.headers, bytes(body))


def _is_sendable(value: str) -> bool:
    return value.isascii() and value.isprintable() and value == value.strip()


def _brief(error: Exception) -> str:
    """A protocol error ends by quoting the server's bytes, which may echo our request."""
    text = str(error).partition(":")[0] if isinstance(error, httpx.ProtocolError) else str(error)
    return text or type(error).__name__


def proxy_for(url: httpx.URL) -> str | None:
    if url.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.host):
        return None
    return getproxies().get(url.scheme)

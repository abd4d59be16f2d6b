"""HTTP calls with a total deadline and a size cap, for the provider and the gateways.

Each call borrows a transport of its own. One shared httpx pool rescans all its connections for every
request, which costs over ten times the CPU at 100 calls in flight. Redirects are never followed: they
would carry our keys to another host.
"""

import ssl
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx
import orjson
import trio
from attrs import frozen

_HEADERS = {"user-agent": "Leadline", "accept": "application/json", "accept-encoding": "gzip"}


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
        self._headers = {**_HEADERS, **headers}
        self._seconds = seconds
        self._max_bytes = max_bytes
        self._proxy = _proxy_for(httpx.URL(base_url))
        self._idle: list[httpx.AsyncHTTPTransport] = []

    async def request(
        self,
        method: str,
        path: str = "",
        *,
        params: Mapping[str, str | int | float] | None = None,
        json: object = None,
    ) -> Reply:
        """Call ``base_url + path``. Any status is a reply; anything less raises ``HttpFailure``."""
        url = httpx.URL(self._base_url + path)
        request = httpx.Request(
            method, url.copy_merge_params(params) if params else url, headers=self._headers, json=json
        )
        transport = self._idle.pop() if self._idle else self._new_transport()
        try:
            with trio.fail_after(self._seconds):
                return await self._exchange(transport, request)
        except trio.TooSlowError:
            raise HttpFailure("Timeout", maybe_received=True) from None
        except (httpx.ConnectError, httpx.ProxyError) as error:
            raise HttpFailure(f"Cannot connect: {error}", maybe_received=False) from None
        except (httpx.HTTPError, OSError, zlib.error) as error:
            raise HttpFailure(f"Broken reply: {error or type(error).__name__}", maybe_received=True) from None
        finally:
            self._idle.append(transport)

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    def _new_transport(self) -> httpx.AsyncHTTPTransport:
        return httpx.AsyncHTTPTransport(verify=shared_ssl_context(), proxy=self._proxy)

    async def _exchange(self, transport: httpx.AsyncHTTPTransport, request: httpx.Request) -> Reply:
        response = await transport.handle_async_request(request)
        gzipped = response.headers.get("content-encoding", "").lower() == "gzip"
        unzip = zlib.decompressobj(wbits=31) if gzipped else None
        body = bytearray()
        try:
            async for chunk in response.aiter_raw():
                body += unzip.decompress(chunk, self._max_bytes + 1 - len(body)) if unzip else chunk
                if len(body) > self._max_bytes:
                    raise HttpFailure(f"Reply larger than {self._max_bytes} bytes", maybe_received=True)
        finally:
            await response.aclose()
        return Reply(response.status_code, response.headers, bytes(body))


def _proxy_for(url: httpx.URL) -> str | None:
    if url.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.host):
        return None
    return getproxies().get(url.scheme)

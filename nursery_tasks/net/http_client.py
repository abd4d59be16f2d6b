"""HTTP calls with a total deadline and a size cap, for the provider and the gateways.

They use httpx's transports without its client, which would log URLs and keep cookies. Redirects are never
followed: they would carry our keys to another host.
"""

import logging
import re
import ssl
import zlib
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx
import trio
from attrs import frozen

from nursery_tasks.net.bodies import decompress, is_compressed, read_up_to
from nursery_tasks.net.causes import cause_of
from nursery_tasks.net.endpoints import login, proxy_for, target_of
from nursery_tasks.runtime.payloads import parse_json

_HEADERS = {"user-agent": "Leadline", "accept": "application/json", "accept-encoding": "gzip"}
_CONNECT_SECONDS = 10
_MAX_RETRY_AFTER = 3600
# Node closes an idle connection after 5 s. A request that crossed with that would have an unknown outcome.
_IDLE_SECONDS = 4
_ONE_CONNECTION = httpx.Limits(max_connections=1, keepalive_expiry=_IDLE_SECONDS)

_NOTHING_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL)

_parsed = cache(httpx.URL)

# httpcore's debug lines quote what servers send, which may echo our keys.
logging.getLogger("httpcore").setLevel(logging.INFO)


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
    return httpx.create_ssl_context()


class HttpClient:
    """Calls to one server. Close it with ``aclose``."""

    def __init__(
        self, base_url: str, headers: Mapping[str, str], *, seconds: float, max_bytes: int = 16 * 2**20
    ) -> None:
        self._url = url = urlsplit(base_url)
        self._proxy = proxy_for(url)
        self._origin = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
        self._headers = _HEADERS | login(url) | {name.lower(): value for name, value in headers.items()}
        self._unsendable = [name for name, value in headers.items() if not _is_sendable(value)]
        self._seconds = seconds
        self._max_bytes = max_bytes
        # A transport for each concurrent call, as a shared pool scans all its connections for every request.
        self._idle: deque[tuple[httpx.AsyncHTTPTransport, float]] = deque()  # with the time since when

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
        target = target_of(self._url, path, params)
        connected = not self._proxy  # Without one, the kind of error tells, and a trace would only cost time.

        async def trace(event: str, details: Mapping[str, Any]) -> None:
            nonlocal connected
            connected |= (
                event == "http11.send_request_headers.started" and details["request"].method != b"CONNECT"
            )

        try:
            # Parsing a whole URL is an eighth of a call's CPU, but httpx misapplies "target" to a proxy.
            url = self._origin + target if self._proxy else _parsed(self._origin)
            request = httpx.Request(method, url, headers=self._headers, json=json, data=form, files=files)
            request.extensions = {"trace": trace} if self._proxy else {"target": target}
            # TCP and TLS each get this long, so both end before the whole call's deadline.
            request.extensions["timeout"] = {"connect": min(_CONNECT_SECONDS, self._seconds * 0.45)}
            with trio.move_on_after(self._seconds):
                return await self._send(request)
            reason = "Timeout" if connected else "Cannot connect: no answer"
        except (httpx.TransportError, httpx.InvalidURL, zlib.error) as error:
            connected &= not isinstance(error, _NOTHING_SENT)
            reason = f"{'Broken reply' if connected else 'Cannot connect'}: {cause_of(error)}"
        raise HttpFailure(reason, maybe_received=connected)

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop()[0].aclose()

    async def _send(self, request: httpx.Request) -> Reply:
        while self._idle and self._idle[0][1] < trio.current_time() - _IDLE_SECONDS:
            await self._idle.popleft()[0].aclose()
        transport = self._idle.pop()[0] if self._idle else self._new_transport()
        try:
            reply = await self._read(await transport.handle_async_request(request))
        except BaseException:
            await transport.aclose()
            raise
        self._idle.append((transport, trio.current_time()))
        return reply

    def _new_transport(self) -> httpx.AsyncHTTPTransport:
        if self._proxy and self._proxy.scheme not in ("http", "https"):
            raise HttpFailure("Cannot connect: the proxy is not http or https", maybe_received=False)
        proxy = self._proxy.geturl() if self._proxy else None
        return httpx.AsyncHTTPTransport(shared_ssl_context(), limits=_ONE_CONNECTION, proxy=proxy)

    async def _read(self, response: httpx.Response) -> Reply:
        headers, raw, too_many = dict(response.headers.items()), bytearray(), self._max_bytes + 1
        await read_up_to(too_many, response.aiter_raw(), raw)
        body, whole = decompress(raw, too_many) if raw and is_compressed(headers) else (bytes(raw), True)
        if max(len(raw), len(body)) >= too_many:
            raise HttpFailure(f"Reply larger than {self._max_bytes} bytes", maybe_received=True)
        if not whole:
            raise HttpFailure("Broken reply: the compressed body is cut short", maybe_received=True)
        return Reply(response.status_code, headers, body)


def read_retry_after(header: str, now: float) -> float:
    wait = 0.0
    with suppress(ValueError, OverflowError):
        is_seconds = re.fullmatch(r"[0-9]+(\.[0-9]+)?", header)
        wait = float(header) if is_seconds else parsedate_to_datetime(header).timestamp() - now
    return min(max(wait, 0), _MAX_RETRY_AFTER)


def _is_sendable(value: str) -> bool:
    return value.isascii() and value.isprintable() and value == value.strip()

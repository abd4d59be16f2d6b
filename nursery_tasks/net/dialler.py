"""Requests to URLs that strangers chose. A name is looked up once, and httpx is given the checked address.

No proxy is ever used: it would look the name up again, out of the guard's sight. httpx's bare transport
keeps no cookies and follows no redirects.
"""

import socket
import ssl
from collections.abc import Mapping
from itertools import chain, zip_longest
from typing import Any

import httpx
import trio

from nursery_tasks.net.causes import root_cause
from nursery_tasks.net.guard import Guard
from nursery_tasks.net.http_client import shared_ssl_context
from nursery_tasks.net.urls import Url

_LOOK_UPS_AT_ONCE = 24  # of Trio's 40 threads, which calls to the gateway and the provider need too
_MAX_ADDRESSES = 3
_CONNECT_SECONDS = 4  # for each address, and as much again for TLS


class DialError(Exception):
    """Nothing was sent. The text never quotes the server, or more of the URL than its host and port."""


class NotPublic(DialError):
    """The guard refuses the port, or every address."""


class UnknownHost(DialError):
    """Perhaps only for now: a machine that is offline may also say that there is no such name."""


class CannotConnect(DialError):
    """The host exists, but not by this scheme."""


class BadCertificate(CannotConnect):
    pass


class Dialler:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._look_ups = trio.Semaphore(_LOOK_UPS_AT_ONCE)

    async def addresses(self, url: Url) -> list[httpx.URL]:
        """The origins, by address, at which *url* may be asked for."""
        if not self._guard.permits_port(url):
            raise NotPublic(f"Port {url.port} is not 80 or 443")
        found = [entry[4] for entry in await self._look_up(url) if self._guard.permits(url, entry[4][0])]
        if not found:
            raise NotPublic(f"{url.host} is not at a public address")
        # The families take turns, as one of them is often broken.
        by_family = ([address for address in found if (":" in address[0]) == v6] for v6 in (False, True))
        chosen = list(filter(None, chain(*zip_longest(*by_family))))[:_MAX_ADDRESSES]
        return [httpx.URL(scheme=url.scheme, host=host, port=port) for host, port, *_ in chosen]

    async def _look_up(self, url: Url) -> list[Any]:
        found: list[Any] = []
        problem = "The name could not be looked up"
        done = trio.Event()

        async def ask() -> None:
            nonlocal problem
            try:
                found.extend(
                    await trio.socket.getaddrinfo(url.host.encode(), url.port, type=socket.SOCK_STREAM)
                )
            except Exception as error:
                if getattr(error, "errno", None) == socket.EAI_NONAME:
                    problem = "No such host"
            finally:
                self._look_ups.release()
                done.set()

        await self._look_ups.acquire()
        # A look-up's thread cannot be stopped, so it must keep its place after its caller has given up.
        trio.lowlevel.spawn_system_task(ask)
        await done.wait()
        if not found:
            raise UnknownHost(problem)
        return found


class GuardedConnection:
    """One request at a time, kept alive while the origin stays the same. Close it with ``aclose``."""

    def __init__(self, dialler: Dialler) -> None:
        self._dialler = dialler
        self._transport = httpx.AsyncHTTPTransport(shared_ssl_context())
        self.origin: str | None = None  # of the last reply
        self._addresses: list[httpx.URL] = []

    async def send(
        self, method: str, url: Url, headers: Mapping[str, str], content: bytes | None = None
    ) -> httpx.Response:
        """The body is unread, and the caller bounds the time.

        Raises ``DialError``, or ``httpx.TransportError``, whose text may quote the server.
        """
        if url.origin != self.origin:
            await self.aclose()  # Two names may share an address, but each needs its certificate checked.
            self._addresses = await self._dialler.addresses(url)
        headers = {"Host": url.authority, **headers}
        options = {"target": url.target, "sni_hostname": url.host, "timeout": {"connect": _CONNECT_SECONDS}}
        for address in self._addresses:
            request = httpx.Request(method, address, headers=headers, content=content, extensions=options)
            try:
                response = await self._transport.handle_async_request(request)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                failure = _explain(root_cause(error))
            else:
                self.origin, self._addresses = url.origin, [address]
                return response
        raise failure

    async def aclose(self) -> None:
        """A later request looks its name up again."""
        self.origin = None
        await self._transport.aclose()


def _explain(cause: BaseException) -> CannotConnect:
    match cause:
        case ssl.SSLCertVerificationError():
            return BadCertificate("The certificate is not valid")
        case ssl.SSLError():
            return CannotConnect("The TLS handshake failed")
        case ConnectionRefusedError():
            return CannotConnect("Cannot connect: refused")
    return CannotConnect("Cannot connect: no answer")

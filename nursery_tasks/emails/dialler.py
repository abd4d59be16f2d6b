"""The reader's only way to a socket. A name is looked up once, and the address checked is the one dialled.

No proxy is ever used: it would look the name up again, out of the guard's sight.
"""

import errno
import socket
import ssl
from contextlib import suppress
from itertools import chain, zip_longest
from typing import Any

import trio

from nursery_tasks.emails.failure import Failure, NoConnection
from nursery_tasks.emails.findings import Blank
from nursery_tasks.emails.guard import Guard
from nursery_tasks.emails.urls import Url
from nursery_tasks.net.http_client import shared_ssl_context

_LOOK_UPS_AT_ONCE = 24  # of Trio's 40 threads, which calls to the gateway and the provider need too
_MAX_ADDRESSES = 3
_SECONDS_PER_ADDRESS = 4


class Dialler:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._look_ups = trio.Semaphore(_LOOK_UPS_AT_ONCE)

    async def dial(self, url: Url) -> trio.abc.Stream:
        if not self._guard.permits_port(url):
            raise Failure(Blank.NOT_PUBLIC, f"Port {url.port} is not 80 or 443")
        found = [entry for entry in await self._look_up(url) if self._guard.permits(url, entry[4][0])]
        if not found:
            raise Failure(Blank.NOT_PUBLIC, f"{url.host} is not at a public address")
        # The families take turns, as one of them is often broken.
        by_family = (
            [entry for entry in found if entry[0] == family] for family in (socket.AF_INET, socket.AF_INET6)
        )
        cause = "no answer"
        for family, *_, address in list(filter(None, chain(*zip_longest(*by_family))))[:_MAX_ADDRESSES]:
            try:
                with trio.move_on_after(_SECONDS_PER_ADDRESS):
                    stream = await _connect(family, address)
                    break
            except OSError as error:
                cause = (
                    "refused"
                    if error.errno == errno.ECONNREFUSED
                    else errno.errorcode.get(error.errno or 0, cause)
                )
        else:
            raise NoConnection(f"Cannot connect: {cause}", temporary=True)
        return await _secure(stream, url.host) if url.scheme == "https" else stream

    async def _look_up(self, url: Url) -> list[Any]:
        found: list[Any] = []
        errors: list[Exception] = []
        done = trio.Event()

        async def ask() -> None:
            try:
                found.extend(
                    await trio.socket.getaddrinfo(url.host.encode(), url.port, type=socket.SOCK_STREAM)
                )
            except Exception as error:
                errors.append(error)
            finally:
                self._look_ups.release()
                done.set()

        await self._look_ups.acquire()
        # A look-up's thread cannot be stopped, so it must keep its place after its caller has given up.
        trio.lowlevel.spawn_system_task(ask)
        await done.wait()
        if not found:
            # A machine that is offline may also say that there is no such name.
            unknown = any(getattr(error, "errno", None) == socket.EAI_NONAME for error in errors)
            detail = "No such host" if unknown else "The name could not be looked up"
            raise Failure(Blank.UNREACHABLE, detail, temporary=True)
        return found


async def _connect(family: int, address: Any) -> trio.SocketStream:
    sock = trio.socket.socket(family, socket.SOCK_STREAM)
    try:
        await sock.connect(address)
        return trio.SocketStream(sock)
    except BaseException:
        sock.close()
        raise


async def _secure(stream: trio.SocketStream, host: str) -> trio.abc.Stream:
    try:
        secured = trio.SSLStream(stream, shared_ssl_context(), server_hostname=host, https_compatible=True)
        await secured.do_handshake()
    except BaseException as error:
        with suppress(OSError):
            stream.socket.close()
        if isinstance(error.__cause__, ssl.SSLCertVerificationError):
            raise NoConnection("The certificate is not valid", temporary=False) from None
        if isinstance(error, trio.BrokenResourceError):
            raise NoConnection("The TLS handshake failed", temporary=True) from None
        raise
    return secured

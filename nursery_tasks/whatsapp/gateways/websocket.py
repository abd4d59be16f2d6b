"""One WebSocket connection to a gateway: bounded, watched for silence, and failing as ``GatewayError``."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import httpx
import trio
from trio_websocket import ConnectionClosed, ConnectionRejected, WebSocketConnection, wrap_client_stream

from nursery_tasks.net.http_client import shared_ssl_context
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.whatsapp.gateway import Fault, GatewayError, KeyRejected

MAX_FRAME = 2**20  # larger frames are not worth parsing
MAX_BUFFERED = 16 * 2**20  # the library cannot drop a frame, so one larger than this costs the connection
_POLICY_VIOLATION = 1008
_TOO_BIG = 1009


class FrameTooLarge(GatewayError):
    def __init__(self) -> None:
        super().__init__(Fault.OFFLINE, f"the gateway sent a frame of over {MAX_BUFFERED} bytes")


class UpgradeRefused(GatewayError):
    def __init__(self, status: int) -> None:
        super().__init__(Fault.OFFLINE, f"the gateway answered HTTP {status} instead of opening a WebSocket")
        self.status = status


class WebSocket:
    def __init__(self, connection: WebSocketConnection) -> None:
        self._connection = connection
        self._waiting_since = math.inf

    async def receive(self, deadline: float = math.inf) -> str | bytes | None:
        """The next frame, or None when *deadline* comes first."""
        self._waiting_since = min(self._waiting_since, trio.current_time())
        with trio.move_on_at(deadline):
            try:
                frame = await self._connection.get_message()
            except ConnectionClosed as closed:
                raise _closed_error(closed.reason.code if closed.reason else 1006) from None
            self._waiting_since = math.inf
            return frame
        return None

    async def send(self, frame: str) -> None:
        # receive() reports a closed connection, after the frames that came before.
        with suppress(ConnectionClosed):
            await self._connection.send_message(frame)

    async def watch(self, ping_seconds: float, pong_seconds: float) -> None:
        """Fail when a ping goes unanswered."""
        while True:
            await trio.sleep(ping_seconds)
            asked_at = trio.current_time()
            with trio.move_on_after(pong_seconds) as wait:
                try:
                    await self._connection.ping()
                except ConnectionClosed:
                    return  # receive() reports it, after the frames that came before
            # A pong queues behind the frames that we have not taken, so our own slowness proves nothing.
            if wait.cancelled_caught and self._waiting_since <= asked_at:
                raise GatewayError(Fault.OFFLINE, "the gateway's socket is open but does not answer")


@asynccontextmanager
async def open_socket(
    url: httpx.URL, *, ping_seconds: float, answer_seconds: float, over: trio.SocketStream | None = None
) -> AsyncIterator[WebSocket]:
    """Connect to an ``http`` or ``https`` *url*. *answer_seconds* bounds the handshake and each pong.

    *over* is a connection that is already made, such as one to a Unix socket.
    """
    stream = over or await _connect(url, answer_seconds)
    try:
        async with open_helpers() as nursery:
            # The library's usual openers log the URL, and with it the key. This one does not.
            with trio.move_on_after(answer_seconds) as handshake:
                connection = await wrap_client_stream(
                    nursery,
                    stream,
                    url.netloc.decode(),
                    url.raw_path.decode(),
                    max_message_size=MAX_BUFFERED,
                    receive_buffer_size=2**16,
                )
            if handshake.cancelled_caught:
                raise GatewayError(Fault.OFFLINE, "the gateway did not complete the WebSocket handshake")
            socket = WebSocket(connection)
            nursery.start_soon(socket.watch, ping_seconds, answer_seconds)
            yield socket
    except ConnectionRejected as rejected:
        if rejected.status_code in (401, 403):
            raise KeyRejected from None
        raise UpgradeRefused(rejected.status_code) from None
    finally:
        await trio.aclose_forcefully(stream)


async def _connect(url: httpx.URL, seconds: float) -> trio.SocketStream | trio.SSLStream[trio.SocketStream]:
    host = url.raw_host.decode()
    try:
        with trio.fail_after(seconds):
            if url.scheme != "https":
                return await trio.open_tcp_stream(host, url.port or 80)
            stream = await trio.open_ssl_over_tcp_stream(
                host, url.port or 443, https_compatible=True, ssl_context=shared_ssl_context()
            )
            try:
                # Left to the library, a bad certificate would look like a silent server.
                await stream.do_handshake()
            except BaseException:
                await trio.aclose_forcefully(stream)
                raise
            return stream
    except trio.TooSlowError:
        cause = "Timeout"
    except trio.BrokenResourceError as error:
        cause = str(error.__cause__ or "the TLS handshake failed")
    except OSError as error:
        cause = str(error)
    raise GatewayError(Fault.OFFLINE, f"Cannot connect: {cause}")


def _closed_error(code: int) -> GatewayError:
    if code == _POLICY_VIOLATION:
        return KeyRejected()
    if code == _TOO_BIG:
        return FrameTooLarge()
    return GatewayError(Fault.OFFLINE, f"the gateway's socket closed (code {code})")

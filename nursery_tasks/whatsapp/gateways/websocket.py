"""One WebSocket connection to a gateway: bounded, watched for silence, and failing as ``GatewayError``."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import h11
import trio
from attrs import frozen
from trio_websocket import ConnectionClosed, ConnectionRejected, WebSocketConnection, wrap_client_stream

from nursery_tasks.net.endpoints import login, target_of
from nursery_tasks.net.http_client import HttpFailure
from nursery_tasks.net.tunnel import open_stream
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.whatsapp.gateway import Emit, Event, Fault, GatewayError, KeyRejected, LinkChange, Skipped

MAX_FRAME = 2**20  # larger frames are not worth parsing
MAX_BUFFERED = 16 * 2**20  # the library cannot drop a frame, so one larger than this costs the connection
_POLICY_VIOLATION = 1008
_TOO_BIG = 1009
_NO_HANDSHAKE = "the gateway did not complete the WebSocket handshake"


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


@frozen
class _Reading:
    """Runs the library's reader. The library goes on waiting for a handshake after the peer has hung up."""

    nursery: trio.Nursery
    handshake: trio.CancelScope

    def start_soon(self, reader: Callable[[], Awaitable[None]]) -> None:
        async def read() -> None:
            await reader()
            self.handshake.cancel()

        self.nursery.start_soon(read)


@asynccontextmanager
async def open_socket(
    url: str,
    path: str,
    query: Mapping[str, str] | None = None,
    *,
    ping_seconds: float,
    answer_seconds: float,
    unix_socket: str | None = None,
) -> AsyncIterator[WebSocket]:
    """Connect to ``url + path``, which is http or https. *answer_seconds* bounds the handshake and a pong."""
    parts = urlsplit(url)
    try:
        stream = (
            await trio.open_unix_socket(unix_socket)
            if unix_socket
            else await open_stream(parts, answer_seconds)
        )
    except HttpFailure as failure:
        raise GatewayError(Fault.OFFLINE, str(failure)) from None
    try:
        async with open_helpers() as nursery:
            # The library's usual openers log the URL, and with it the key. This one does not.
            with trio.move_on_after(answer_seconds) as handshake:
                connection = await wrap_client_stream(
                    _Reading(nursery, handshake),  # type: ignore[arg-type]  # It only starts a task.
                    stream,  # type: ignore[arg-type]  # It uses no more than any stream has.
                    parts.netloc.rpartition("@")[2],
                    target_of(parts, path, query),
                    extra_headers=[(name.encode(), value.encode()) for name, value in login(parts).items()],
                    max_message_size=MAX_BUFFERED,
                    receive_buffer_size=2**16,
                )
            if handshake.cancelled_caught:
                raise GatewayError(Fault.OFFLINE, _NO_HANDSHAKE)
            socket = WebSocket(connection)
            nursery.start_soon(socket.watch, ping_seconds, answer_seconds)
            yield socket
    except ConnectionRejected as rejected:
        if rejected.status_code in (401, 403):
            raise KeyRejected from None
        raise UpgradeRefused(rejected.status_code) from None
    except h11.LocalProtocolError:  # The library answers a malformed handshake as a server would, and fails.
        raise GatewayError(Fault.OFFLINE, _NO_HANDSHAKE) from None
    finally:
        await trio.aclose_forcefully(stream)


async def relay_events(
    next_event: Callable[[float], Awaitable[Event | None]],
    read_link: Callable[[], Awaitable[LinkChange]],
    status_seconds: float,
    emit: Emit,
) -> None:
    """Emit a socket's events until it fails. *next_event* gives None at the deadline that it is given."""
    reported = None
    while True:
        # Gateways replay nothing, and an open socket proves neither the key nor the link.
        if (link := await read_link()) != reported:
            await emit(reported := link)
        next_read = trio.current_time() + status_seconds
        try:
            while event := await next_event(next_read):
                reported = event if isinstance(event, LinkChange) else reported
                await emit(event)
        except FrameTooLarge:
            await emit(Skipped("oversized"))
            raise


def _closed_error(code: int) -> GatewayError:
    if code == _POLICY_VIOLATION:
        return KeyRejected()
    if code == _TOO_BIG:
        return FrameTooLarge()
    return GatewayError(Fault.OFFLINE, f"the gateway's socket closed (code {code})")

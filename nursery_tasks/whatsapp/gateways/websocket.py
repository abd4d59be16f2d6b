"""One WebSocket connection to a gateway: bounded, watched for silence, and failing as ``GatewayError``."""

import math
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress

import httpcore
import trio
from wsproto import events
from wsproto.connection import CLIENT, Connection, ConnectionState
from wsproto.utilities import generate_accept_token, generate_nonce

from nursery_tasks.net.http_client import HttpClient, HttpFailure
from nursery_tasks.whatsapp.gateway import Fault, GatewayError, KeyRejected

MAX_FRAME = 2**20  # larger frames are not worth parsing
MAX_BUFFERED = 16 * 2**20  # a larger one costs the connection
_POLICY_VIOLATION = 1008
_UPGRADE = {"connection": "Upgrade", "upgrade": "websocket", "sec-websocket-version": "13"}


class FrameTooLarge(GatewayError):
    def __init__(self) -> None:
        super().__init__(Fault.OFFLINE, f"the gateway sent a frame of over {MAX_BUFFERED} bytes")


class UpgradeRefused(GatewayError):
    def __init__(self, status: int) -> None:
        who = "proxy" if status == 407 else "gateway"
        super().__init__(Fault.OFFLINE, f"the {who} answered HTTP {status} instead of opening a WebSocket")
        self.status = status


class WebSocket:
    """For one task. Silence counts only while we wait, so our own slowness never ends the connection."""

    def __init__(
        self, stream: httpcore.AsyncNetworkStream, ping_seconds: float, answer_seconds: float
    ) -> None:
        self._stream = stream
        self._protocol = Connection(CLIENT)
        self._ping_seconds = ping_seconds
        self._answer_seconds = answer_seconds
        self._patience, self._pinged = ping_seconds, False
        self._message = bytearray()

    async def receive(self, deadline: float = math.inf) -> str | bytes | None:
        """The next frame, or None when *deadline* comes first."""
        while trio.current_time() < deadline:
            await trio.lowlevel.checkpoint()
            match event := next(self._protocol.events(), None):
                case None:
                    await self._read(deadline)
                case events.Ping():
                    await self._write(event.response())
                case events.CloseConnection(code=code):
                    await self._write(event.response())
                    closed = GatewayError(Fault.OFFLINE, f"the gateway's socket closed (code {code:d})")
                    raise KeyRejected() if code == _POLICY_VIOLATION else closed
                case events.Message(data=data):
                    self._message += data.encode() if isinstance(data, str) else data
                    if len(self._message) > MAX_BUFFERED:
                        raise FrameTooLarge
                    if event.message_finished:
                        whole, self._message = self._message, bytearray()
                        return whole.decode() if isinstance(data, str) else bytes(whole)
        return None

    async def send(self, frame: str) -> None:
        await self._write(events.TextMessage(frame))

    async def _read(self, deadline: float) -> None:
        began, data = trio.current_time(), b""
        with trio.move_on_at(min(deadline, began + self._patience)) as wait, suppress(httpcore.NetworkError):
            data = await self._stream.read(2**16)
        if not wait.cancelled_caught:
            self._protocol.receive_data(data or None)
            self._patience, self._pinged = self._ping_seconds, False
        elif deadline < began + self._patience:
            self._patience -= deadline - began
        elif self._pinged:
            raise GatewayError(Fault.OFFLINE, "the gateway's socket is open but does not answer")
        else:
            self._patience, self._pinged = self._answer_seconds, True
            await self._write(events.Ping())

    async def _write(self, event: events.Event) -> None:
        # receive() reports a broken connection, after the frames that came before.
        if self._protocol.state is not ConnectionState.CLOSED:
            with suppress(httpcore.NetworkError), trio.move_on_after(self._answer_seconds):
                await self._stream.write(self._protocol.send(event))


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
    """Upgrade a call to ``url + path``. *answer_seconds* bounds the handshake, each write and each pong."""
    nonce = generate_nonce()
    headers = _UPGRADE | {"sec-websocket-key": nonce.decode()}
    try:
        async with aclosing(
            HttpClient(url, headers, seconds=answer_seconds, unix_socket=unix_socket)
        ) as http:
            reply = await http.request("GET", path, params=query)
    except HttpFailure as failure:
        raise GatewayError(Fault.OFFLINE, str(failure)) from None
    if not reply.upgraded:
        raise KeyRejected() if reply.status in (401, 403) else UpgradeRefused(reply.status)
    try:
        if reply.headers.get("sec-websocket-accept") != generate_accept_token(nonce).decode():
            raise GatewayError(Fault.OFFLINE, "the gateway did not complete the WebSocket handshake")
        yield WebSocket(reply.upgraded, ping_seconds, answer_seconds)
    finally:
        with trio.CancelScope(deadline=-math.inf):  # At once: a goodbye in TLS would wait for a dead peer.
            await reply.upgraded.aclose()

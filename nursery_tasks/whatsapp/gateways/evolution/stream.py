"""One instance's Socket.IO connection, which gives each event once however Evolution is set up.

Evolution emits on the root namespace when WEBSOCKET_GLOBAL_EVENTS is on, and then on the instance's own.
We join both, and after any event on the root we listen to the root alone.
"""

import math

import trio

from nursery_tasks.whatsapp.gateway import Fault, GatewayError
from nursery_tasks.whatsapp.gateways.evolution.packets import PONG, ROOT, Kind, Packet, Parser, join
from nursery_tasks.whatsapp.gateways.websocket import WebSocket


class Stream:
    def __init__(self, socket: WebSocket, instance: str, rejoin_seconds: float) -> None:
        self._socket = socket
        self._namespace = f"/{instance}"
        self._rejoin_seconds = rejoin_seconds
        self._rejoin_at = math.inf
        self._parser = Parser()
        self._root_has_all = False

    async def greet(self, seconds: float) -> None:
        """Return once both joins are answered. What comes before that is left to the catch-up."""
        unanswered = {ROOT, self._namespace}
        with trio.move_on_after(seconds):
            while unanswered:
                match await self._read(math.inf):
                    case Packet(Kind.OPENED):
                        # The root always exists, and the server drops a client that is in no namespace.
                        await self._socket.send(join(ROOT))
                        await self._socket.send(join(self._namespace))
                    case Packet(Kind.JOINED | Kind.REFUSED, namespace):
                        unanswered.discard(namespace)
        if unanswered:
            raise GatewayError(Fault.OFFLINE, "Evolution did not complete the Socket.IO handshake")

    async def receive(self, deadline: float) -> Packet | None:
        """An event, a bad frame, or ``JOINED`` when the namespace appears late. None at *deadline*."""
        while trio.current_time() < deadline:
            if trio.current_time() >= self._rejoin_at:
                # Only ever after a refusal: a second join of the same namespace ends the connection.
                self._rejoin_at = math.inf
                if not self._root_has_all:
                    await self._socket.send(join(self._namespace))
            match packet := await self._read(min(deadline, self._rejoin_at)):
                case Packet(Kind.EVENT, namespace):
                    self._root_has_all |= namespace == ROOT
                    if namespace == ROOT or not self._root_has_all:
                        return packet
                case Packet(Kind.JOINED | Kind.MALFORMED | Kind.OVERSIZED):
                    return packet
        return None

    async def _read(self, deadline: float) -> Packet | None:
        frame = await self._socket.receive(deadline)
        match packet := None if frame is None else self._parser.read(frame):
            case Packet(Kind.PING):
                # A client that sends such a ping itself is disconnected. WebSocket pings are allowed.
                await self._socket.send(PONG)
            case Packet(Kind.REFUSED, self._namespace):
                # It exists only after its first event since Evolution started.
                self._rejoin_at = trio.current_time() + self._rejoin_seconds
            case Packet(Kind.CLOSED | Kind.LEFT):
                raise GatewayError(Fault.OFFLINE, "Evolution closed the socket")
        return packet

"""The contract's driver for the built-in gateway: the real bridge and library, before the stand-in.

Faults of the socket are made between the gateway and the bridge, and faults of a send at WhatsApp.
"""

import secrets
import socket
import tempfile
from contextlib import asynccontextmanager, nullcontext, suppress

import trio
from wsproto.frame_protocol import FrameProtocol

from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.whatsapp.gateway import GatewayError
from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin
from nursery_tasks.whatsapp.gateways.builtin.process import Bridge
from nursery_tasks.whatsapp.gateways.pairing import Step
from tests.fakes.harness import eventually, settings_of
from tests.fakes.whatsapp_web import GROUP, WhatsAppWeb, require_node, whatsapp_web
from tests.fakes.wire import Line

_SEND_FAULTS = {
    "throttle": 429,
    "463": 463,
    "475": 475,
    "no_lid": 404,
    "not_ready": 503,
    "not_connected": "drop_before",
}


async def wait_step(gateway, step=Step.LINKED):
    async def reached():
        with suppress(GatewayError):
            return await gateway.pairing_step() is step

    await eventually(reached, step)


class Server(WhatsAppWeb):
    def __init__(self, *given):
        super().__init__(*given)
        self.phones, self.groups = {}, {GROUP: "Sales"}
        self.lines = {}  # each with its stream to the gateway
        self.down = False

    auto_ack = property(fset=lambda self, on: self.plan(autoAck=on))

    def fail_sends(self, *faults):
        self.plan(sends=[_SEND_FAULTS.get(fault, fault) for fault in faults])

    async def ack(self, sent, level):
        self.answer("ack", sent, error=400 if level < 0 else None)

    async def push_raw(self, frame):
        for stream in self.lines.values():
            await stream.send_all(FrameProtocol(client=False, extensions=[]).send_data(frame))

    def deafen_sockets(self):
        for line in self.lines:
            line.deaf = True

    async def go_down(self):
        self.down = True
        for line in list(self.lines):
            await line.cut()

    async def come_up(self):
        self.down = False


class RelayedBridge(Bridge):
    def __init__(self, settings, instance, server, nursery):
        super().__init__(settings, instance)
        self._server = server
        # An abstract address, which needs no file.
        self._address = f"\0leadline-test-{secrets.token_hex(8)}"
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(self._address)
        listener.listen()
        listeners = [trio.SocketListener(trio.socket.from_stdlib_socket(listener))]
        nursery.start_soon(trio.serve_listeners, self._relay, listeners)

    def address(self):
        if self._server.down:
            raise ConnectionRefusedError
        return nullcontext(self._address)

    async def _relay(self, gateway):
        try:
            with super().address() as address:
                bridge = await trio.open_unix_socket(address)
        except OSError:
            return
        line = Line()

        async def copy(source, sink):
            with suppress(trio.BrokenResourceError):
                async for chunk in source:
                    if chunk.startswith(b"GET /events"):
                        self._server.lines[line] = gateway
                    if not line.deaf:
                        await sink.send_all(chunk)
            line.scope.cancel()

        async with gateway, bridge:
            with line.scope:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(copy, gateway, bridge)
                    nursery.start_soon(copy, bridge, gateway)
        self._server.lines.pop(line, None)
        line.closed.set()


class Informed(Builtin):
    """Passes on the contract's phones and groups in the ways that WhatsApp has."""

    async def phone_id(self, lid):
        for hidden, phone in self.server.phones.items():
            await self.server.say(hidden, "hi", alias=phone)
        return await super().phone_id(lid)

    async def group_name(self, chat):
        self.server.plan(groups=self.server.groups)
        return await super().group_name(chat)


class BuiltinDriver:
    shows_aliases = True
    finds_own_messages = False  # only those that WhatsApp has acknowledged

    def __init__(self, server, folder, nursery):
        self.server = server
        self._settings = settings_of(**server.settings, STATE_DIRECTORY=folder)
        self._nursery = nursery
        self._bridges = {}

    @asynccontextmanager
    async def gateway(self, *, instance="default", quick_pings=False, quick_sends=False):
        if not (bridge := self._bridges.get(instance)):
            bridge = self._bridges[instance] = RelayedBridge(
                self._settings, instance, self.server, self._nursery
            )
            self.server.link(bridge)
            self._nursery.start_soon(bridge.run)
            await wait_step(Builtin(bridge))
        options = {"ping_seconds": 0.01, "answer_seconds": 2} if quick_pings else {}
        options |= {"send_seconds": 2} if quick_sends else {}
        gateway = Informed(bridge, start_seconds=0, **options)
        gateway.server = self.server
        yield gateway

    async def log_out(self):
        self.server.do("close", code=401)

    async def push_unknown_event(self):
        await self.server.push_raw('{"event": "poll"}')


@asynccontextmanager
async def builtin_driver():
    with whatsapp_web(Server) as server, tempfile.TemporaryDirectory() as folder:
        async with open_helpers() as nursery:
            yield BuiltinDriver(server, folder, nursery)


builtin_driver.lacks = {"key": "the bridge's socket is private, and takes no key"}
builtin_driver.require = require_node

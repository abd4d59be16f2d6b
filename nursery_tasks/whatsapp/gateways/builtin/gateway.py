"""The built-in gateway's side of the bridge's socket: one connection for events, and one for each call."""

import math
from base64 import b64encode
from contextlib import AsyncExitStack, suppress
from typing import Any, Self

import orjson
import trio
from attrs import define

from config.settings import Settings
from nursery_tasks.runtime.finding import Finding
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.runtime.payloads import (
    parse_json,
    structure,
    structure_or_empty,
)
from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import (
    MAX_NAME,
    Emit,
    Fault,
    GatewayError,
    GatewayService,
    Inbound,
    LinkState,
    NotLinked,
    Outbound,
    Screen,
    SetupError,
    Skipped,
    Wiring,
)
from nursery_tasks.whatsapp.gateways.baileys import jid, read_inbound
from nursery_tasks.whatsapp.gateways.builtin import wire
from nursery_tasks.whatsapp.gateways.builtin.process import POLL_SECONDS, Bridge
from nursery_tasks.whatsapp.gateways.builtin.wire import Frame, Problem
from nursery_tasks.whatsapp.gateways.pairing import CodesExpired, Companion, Step
from nursery_tasks.whatsapp.gateways.websocket import MAX_FRAME, WebSocket

_POLL_SECONDS = 0.1
_SETTLE_SECONDS = 45.0
# A phone goes on sending keys to a device that it has just linked.
LINGER_SECONDS = 10.0
_NOT_A_MEMBER = (403, 404)


@define(eq=False, slots=False)
class Builtin(Companion):
    bridge: Bridge
    _ping_seconds: float = 20
    _answer_seconds: float = 20
    _send_seconds: float = 90
    _start_seconds: float = 30  # a bridge that takes longer to start counts as an outage

    def __attrs_post_init__(self) -> None:
        self.instance = self.bridge.instance
        self._tickets: dict[str, set[str]] = {}  # by message id: what the spool holds until it is stored

    @classmethod
    def from_settings(cls, settings: Settings, instance: str) -> Self:
        return cls(Bridge(settings, instance), send_seconds=settings.gateway_timeout)

    def services(self, wiring: Wiring) -> list[GatewayService]:
        return [GatewayService("bridge", self.bridge.keep_running)]

    async def listen(self, emit: Emit) -> None:
        with suppress(SetupError):  # The bridge's own task reports it.
            while not (self.bridge.packages.installed or self.bridge.has_login):
                await emit(wire.NOT_PAIRED)
                await trio.sleep(1)
        async with AsyncExitStack() as stack:
            socket = await self._connect_patiently(stack)
            while (raw := await socket.receive()) is not None:
                frame = structure_or_empty(parse_json(raw), Frame) if len(raw) <= MAX_FRAME else Frame()
                event = wire.read_event(frame) if len(raw) <= MAX_FRAME else Skipped("oversized")
                if ticket := frame.ticket:
                    if isinstance(event, Inbound):
                        self._tickets.setdefault(event.id, set()).add(ticket)
                    else:
                        await self._call("confirm", ticket=ticket)
                await emit(event)

    async def confirm(self, message: Inbound) -> None:
        for ticket in self._tickets.pop(message.id, ()):
            await self._call("confirm", ticket=ticket)

    async def history(self, since: float) -> list[Inbound]:
        """The oldest of the unconfirmed messages. ``listen`` repeats them all."""
        entries = structure(await self._call("history"), list[Frame]) or []
        found = (read_inbound(entry.message) for entry in entries)
        recent = (message for message in found if isinstance(message, Inbound) and message.sent_at >= since)
        return sorted(recent, key=lambda message: message.sent_at)

    async def send(self, message: Outbound) -> str:
        text = clean(message.text)
        request: dict[str, object] = {"id": message.id, "chat": jid(message.chat), "text": text}
        if document := message.document:
            request["document"] = {
                "name": clean(document.name),
                "type": document.media_type,
                "base64": b64encode(document.content).decode(),
            }
        if problem := (await self._exchange({"call": "send", **request}, self._send_seconds)).problem:
            raise wire.read_problem(problem, text)
        return message.id

    async def was_sent(self, message: Outbound) -> bool | None:
        return structure(await self._call("was_sent", id=message.id), bool)

    async def show_typing(self, chat: str) -> None:
        await self._call("typing", chat=jid(chat))

    async def phone_id(self, lid: str) -> str | None:
        found = ids.canonical(structure(await self._call("phone_id", lid=jid(lid)), str) or "")
        return found if found and ids.phone_of(found) else None

    async def group_name(self, chat: str) -> str | None:
        name = structure(await self._call("group_name", _NOT_A_MEMBER, chat=jid(chat)), str)
        return one_line(name or "", MAX_NAME) or None

    async def status(self) -> Frame:
        return structure_or_empty(await self._call("status"), Frame)

    async def start_session(self) -> None:
        await self._call("start")

    async def pairing_step(self) -> Step:
        return wire.read_step(await self.status())

    async def qr_code(self) -> str | None:
        return (await self.status()).qr or None

    async def pairing_code(self, phone: str) -> str | None:
        code = structure(await self._call("pairing_code", phone=phone), str)
        return f"{code[:4]}-{code[4:]}" if code else None

    async def check(self) -> Finding:
        """It starts no bridge, which would log in to WhatsApp."""
        pair = f"Run `leadline pair --instance {self.instance}`."
        try:
            node, has_login = await self.bridge.host.check_node(), self.bridge.has_login
        except SetupError as error:
            return Finding("fail", f"{error.cause}.", f"{error.fix}.")
        try:
            link = wire.read_link(await self.status())
        except GatewayError:
            if not has_login:
                return Finding("fail", "No phone is linked.", pair)
            return Finding(
                "warn", "A login is saved, but no bridge is running to try it.", "Start the daemon."
            )
        if link.state is LinkState.WORKING:
            return Finding("ok", f"A phone is linked. Node is {node}.")
        fix = (
            pair if link.state is LinkState.UNPAIRED else "Try again soon, and check this machine's network."
        )
        return Finding("fail", f"Not working: {link.detail.partition(';')[0]}.", fix)

    async def pair(self, phone: str | None, show: Screen) -> None:
        """Through the daemon's bridge, or else one of our own."""
        bridge = self.bridge
        if not bridge.packages.installed:
            await bridge.host.check_node()
            show(f"Installing Baileys from npm into {bridge.host.folder}. One of its packages is GPL-3.0.")
            await bridge.packages.install()
            # A waiting daemon goes first, which spares the new link a change of bridges.
            await trio.sleep(4 * POLL_SECONDS)
        async with open_helpers() as helpers:
            helpers.start_soon(bridge.run)
            was_linked = await self._settled_step() is Step.LINKED
            try:
                await super().pair(phone, show)
            except GatewayError as error:
                raise SetupError(f"The bridge failed: {error}") from None
            except NotLinked as error:
                # Codes that run out close the connection as a time-out does.
                if isinstance(error, CodesExpired) or not (why := await self._why_closed()):
                    raise
                raise NotLinked(f"No phone was linked: {why}.") from None
            if bridge.ours and not was_linked:
                show("Letting the phone finish ...")
                await trio.sleep(LINGER_SECONDS)

    async def _settled_step(self) -> Step:
        """Only WhatsApp's answer shows whether a saved login still works."""
        with trio.move_on_after(_SETTLE_SECONDS):
            while True:
                with suppress(GatewayError):
                    if (step := await self.pairing_step()) is not Step.STARTING:
                        return step
                await trio.sleep(_POLL_SECONDS)
        raise SetupError(await self._why_closed() or f"The bridge did not answer in {_SETTLE_SECONDS:g} s")

    async def _why_closed(self) -> str:
        with suppress(GatewayError):
            return wire.why_closed(await self.status())
        return ""

    async def _call(self, name: str, missing: tuple[int, ...] = (), **arguments: object) -> Any:
        """The result; None when WhatsApp answers with one of the *missing* codes."""
        answer = await self._exchange({"call": name, **arguments}, self._answer_seconds)
        if answer.problem and structure_or_empty(answer.problem, Problem).code not in missing:
            raise wire.read_problem(answer.problem)
        return answer.result

    async def _exchange(self, request: dict[str, object], seconds: float) -> Frame:
        answer = None
        async with AsyncExitStack() as stack:
            # A call has a time limit of its own, so it needs no pings.
            socket = await self.bridge.connect(stack, "/call", math.inf, self._answer_seconds)
            with suppress(GatewayError), trio.move_on_after(seconds):
                await socket.send(orjson.dumps(request).decode())
                answer = structure(parse_json(await socket.receive() or ""), Frame)
        if answer is None:
            raise GatewayError(Fault.UNKNOWN, "the bridge did not answer")
        return answer

    async def _connect_patiently(self, stack: AsyncExitStack) -> WebSocket:
        deadline = trio.current_time() + self._start_seconds
        while True:
            try:
                return await self.bridge.connect(stack, "/events", self._ping_seconds, self._answer_seconds)
            except GatewayError:
                if self.bridge.problem or trio.current_time() >= deadline:
                    raise
            await trio.sleep(_POLL_SECONDS)

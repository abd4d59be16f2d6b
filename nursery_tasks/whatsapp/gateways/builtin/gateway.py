"""The built-in gateway's side of the bridge's socket: one connection for events, and one for each call."""

from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

import httpx
import orjson
import trio

from nursery_tasks.runtime.payloads import parse_json
from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import (
    MAX_NAME,
    Emit,
    Fault,
    Gateway,
    GatewayError,
    Inbound,
    Outbound,
    Skipped,
)
from nursery_tasks.whatsapp.gateways.baileys import jid
from nursery_tasks.whatsapp.gateways.builtin import wire
from nursery_tasks.whatsapp.gateways.builtin.host import BridgeError
from nursery_tasks.whatsapp.gateways.builtin.process import Bridge
from nursery_tasks.whatsapp.gateways.loose_json import dig, number_at, text_at
from nursery_tasks.whatsapp.gateways.pairing import Step
from nursery_tasks.whatsapp.gateways.websocket import MAX_FRAME, WebSocket, open_socket

_POLL_SECONDS = 0.1
_NOT_A_MEMBER = (403, 404)


class Builtin(Gateway):
    """*start_seconds* is how long a bridge may take to start before that counts as an outage."""

    def __init__(
        self,
        bridge: Bridge,
        *,
        ping_seconds: float = 20,
        answer_seconds: float = 20,
        send_seconds: float = 90,
        start_seconds: float = 30,
    ) -> None:
        self.bridge = bridge
        self._ping_seconds = ping_seconds
        self._answer_seconds = answer_seconds
        self._send_seconds = send_seconds
        self._start_seconds = start_seconds
        self._tickets: dict[str, set[str]] = {}  # by message id: what the spool holds until it is stored

    async def listen(self, emit: Emit) -> None:
        with suppress(BridgeError):  # The bridge's own task reports it.
            while not (self.bridge.packages.installed or self.bridge.has_login):
                await emit(wire.NOT_PAIRED)
                await trio.sleep(1)
        async with self._open("/events", await self._connect_patiently()) as socket:
            while (raw := await socket.receive()) is not None:
                frame = parse_json(raw) if len(raw) <= MAX_FRAME else None
                event = wire.read_event(frame) if len(raw) <= MAX_FRAME else Skipped("oversized")
                if ticket := text_at(frame, "ticket"):
                    if isinstance(event, Inbound):
                        self._tickets.setdefault(event.id, set()).add(ticket)
                    else:
                        await self._call("confirm", ticket=ticket)
                await emit(event)

    async def confirm(self, message: Inbound) -> None:
        for ticket in self._tickets.pop(message.id, ()):
            await self._call("confirm", ticket=ticket)

    async def history(self, since: float) -> AsyncIterator[Inbound]:
        """The oldest of the unconfirmed messages. ``listen`` repeats them all."""
        found = (wire.read_message(dig(entry, "message")) for entry in await self._call("history"))
        recent = (message for message in found if isinstance(message, Inbound) and message.sent_at >= since)
        for message in sorted(recent, key=lambda message: message.sent_at):
            yield message

    async def send(self, message: Outbound) -> str:
        text = clean(message.text, len(message.text))
        request: dict[str, object] = {"id": message.id, "chat": jid(message.chat), "text": text}
        if document := message.document:
            request["document"] = {
                "name": clean(document.name, len(document.name)),
                "type": document.media_type,
                "base64": b64encode(document.content).decode(),
            }
        if problem := dig(await self._exchange({"call": "send", **request}, self._send_seconds), "problem"):
            raise wire.read_problem(problem, text)
        return message.id

    async def was_sent(self, message: Outbound) -> bool | None:
        found = await self._call("was_sent", id=message.id)
        return found if isinstance(found, bool) else None

    async def show_typing(self, chat: str) -> None:
        await self._call("typing", chat=jid(chat))

    async def phone_id(self, lid: str) -> str | None:
        found = ids.canonical(await self._call("phone_id", lid=jid(lid)) or "")
        return found if found and ids.phone_of(found) else None

    async def group_name(self, chat: str) -> str | None:
        name = await self._call("group_name", _NOT_A_MEMBER, chat=jid(chat))
        return one_line(name or "", MAX_NAME) or None

    async def status(self) -> Any:
        return await self._call("status")

    async def start_session(self) -> None:
        await self._call("start")

    async def pairing_step(self) -> Step:
        return wire.read_step(await self.status())

    async def qr_code(self) -> str | None:
        return text_at(await self.status(), "qr") or None

    async def pairing_code(self, phone: str) -> str | None:
        code = await self._call("pairing_code", phone=phone)
        return f"{code[:4]}-{code[4:]}" if code else None

    async def _call(self, name: str, missing: tuple[int, ...] = (), **arguments: object) -> Any:
        """The result; None when WhatsApp answers with one of the *missing* codes."""
        answer = await self._exchange({"call": name, **arguments}, self._answer_seconds)
        if (problem := dig(answer, "problem")) and number_at(problem, "code") not in missing:
            raise wire.read_problem(problem)
        return dig(answer, "result")

    async def _exchange(self, request: dict[str, object], seconds: float) -> Any:
        answer = None
        async with self._open("/call", await self.bridge.connect()) as socket:
            with suppress(GatewayError), trio.move_on_after(seconds):
                await socket.send(orjson.dumps(request).decode())
                answer = parse_json(await socket.receive() or "")
        if not isinstance(answer, dict):
            raise GatewayError(Fault.UNKNOWN, "the bridge did not answer")
        return answer

    async def _connect_patiently(self) -> trio.SocketStream:
        deadline = trio.current_time() + self._start_seconds
        while True:
            try:
                return await self.bridge.connect()
            except GatewayError:
                if self.bridge.problem or trio.current_time() >= deadline:
                    raise
            await trio.sleep(_POLL_SECONDS)

    def _open(self, path: str, stream: trio.SocketStream) -> AbstractAsyncContextManager[WebSocket]:
        # A call has a time limit of its own, and a ping's failure would hide that it may have been made.
        ping_seconds = self._ping_seconds if path == "/events" else float("inf")
        url = httpx.URL(f"http://bridge{path}")
        return open_socket(url, ping_seconds=ping_seconds, answer_seconds=self._answer_seconds, over=stream)

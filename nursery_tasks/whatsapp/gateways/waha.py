"""The WAHA gateway: events over its WebSocket, commands over its REST API."""

from base64 import b64encode
from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

import structlog
from attrs import define

from nursery_tasks.runtime.payloads import structure_or_empty
from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import (
    MAX_NAME,
    Emit,
    Event,
    Fault,
    GatewayError,
    Inbound,
    LinkChange,
    LinkState,
    Outbound,
)
from nursery_tasks.whatsapp.gateways import waha_wire
from nursery_tasks.whatsapp.gateways.api import Api
from nursery_tasks.whatsapp.gateways.faults import checked_recipient
from nursery_tasks.whatsapp.gateways.pairing import Companion, Step
from nursery_tasks.whatsapp.gateways.waha_wire import Answer, Message, Session
from nursery_tasks.whatsapp.gateways.websocket import WebSocket, open_socket, relay_events

log = structlog.get_logger()
T = TypeVar("T")

PAGE_SIZE = 100
# WAHA filters rows after paging, so neither a short page nor one empty page marks the end.
_EMPTY_PAGES_AT_END = 3
# The engines that send under our id and can search every chat at once.
_NATIVE_ENGINES = ("GOWS", "NOWEB")
_NEW_SESSION = {
    "ignore": {"status": True, "channels": True, "broadcast": True},
    "noweb": {"store": {"enabled": True}},  # NOWEB keeps no history without it; set before pairing
    "webjs": {"tagsEventsOn": True},  # WEBJS sends no acks without it
}
_STEPS = {
    "SCAN_QR_CODE": Step.AWAITS_PHONE,
    "PASSKEY_REQUIRED": Step.AWAITS_PASSKEY,
    "PASSKEY_CONFIRMATION_REQUIRED": Step.AWAITS_CONFIRMATION,
    "WORKING": Step.LINKED,
    "STOPPED": Step.ENDED,
    "FAILED": Step.ENDED,
}


@define(eq=False, repr=False)  # Its fields hold the key.
class Waha(Companion):
    """One WAHA session.

    *answer_seconds* bounds everything but a send; WAHA takes about 10 s to say that a session is not
    ready. *send_seconds* outlasts the 75 s for which GOWS may wait on WhatsApp.
    """

    _url: str
    _key: str
    instance: str
    _ping_seconds: float = 20
    _status_seconds: float = 60
    _answer_seconds: float = 20
    _send_seconds: float = 90
    _history_pages: int = 200

    def __attrs_post_init__(self) -> None:
        self._url = self._url.rstrip("/")
        self._root = f"/api/{_segment(self.instance)}"
        self._session_path = f"/api/sessions/{_segment(self.instance)}"
        self._ignores_our_ids = False
        headers, seconds = {"x-api-key": self._key}, (self._answer_seconds, self._send_seconds)
        self._api = Api(self._url, headers, self._key, waha_wire.read_error, seconds)

    async def listen(self, emit: Emit) -> None:
        query = {"session": self.instance, "events": waha_wire.EVENTS, "x-api-key": self._key}
        async with open_socket(
            self._url, "/ws", query, ping_seconds=self._ping_seconds, answer_seconds=self._answer_seconds
        ) as socket:
            await relay_events(partial(self._next_event, socket), self.link, self._status_seconds, emit)

    async def history(self, since: float) -> list[Inbound]:
        native = _is_native(await self._session())
        found: dict[str, Inbound] = {}
        for chat in ["all"] if native else await self._chats_active_since(since):
            found |= {message.id: message for message in await self._messages(chat, since)}
        # Pages run newest first, so sorting that way and turning round keeps the order within a second.
        return sorted(found.values(), key=lambda message: message.sent_at, reverse=True)[::-1]

    async def send(self, message: Outbound) -> str:
        text = clean(message.text)
        body: dict[str, object] = {**self._addressed(message.chat), "id": message.id}
        if document := message.document:
            path = "/api/sendFile"
            data = b64encode(document.content).decode()
            file = {"mimetype": document.media_type, "filename": clean(document.name), "data": data}
            body |= {"file": file, "caption": text}
        else:
            path = "/api/sendText"
            body |= {"text": text, "linkPreview": False}
        sent = await self._ask("POST", path, json=body, sending=text)
        sent_id = waha_wire.raw_id(sent.id or sent.noweb_key.id or sent.webjs_key.id)
        if sent_id and sent_id != message.id:
            self._ignores_our_ids = True
        return sent_id or message.id

    async def was_sent(self, message: Outbound) -> bool | None:
        session = await self._session()
        if (link := waha_wire.read_link(session)).state is not LinkState.WORKING:
            raise GatewayError(Fault.OFFLINE, link.detail)
        if not _is_native(session):
            return None
        path = f"{self._root}/chats/all/messages/{_segment(message.id)}"
        try:
            found = await self._api.call("GET", path, params={"downloadMedia": "false"}, may_be_missing=True)
        except waha_wire.NoSuchMessage:
            found = None
        except GatewayError as error:
            if error.fault is Fault.PERMANENT:  # The engine's store is off.
                return None
            raise
        if not found:
            return None if self._ignores_our_ids else False
        stored = structure_or_empty(found, Message)
        return True if stored.id and stored.ack != waha_wire.ACK_ERROR else None

    async def show_typing(self, chat: str) -> None:
        await self._api.call("POST", "/api/startTyping", json=self._addressed(chat))

    async def phone_id(self, lid: str) -> str | None:
        found = await self._ask("GET", f"{self._root}/lids/{_segment(lid)}", may_be_missing=True)
        phone = ids.canonical(found.pn)
        return phone if phone and ids.phone_of(phone) else None

    async def group_name(self, chat: str) -> str | None:
        group = await self._ask("GET", f"{self._root}/groups/{_segment(chat)}", may_be_missing=True)
        return one_line(group.gows_name or group.subject or group.name, MAX_NAME) or None

    async def aclose(self) -> None:
        await self._api.aclose()

    async def link(self) -> LinkChange:
        """The session's state now."""
        return waha_wire.read_link(await self._session())

    async def start_session(self) -> None:
        """Create the session, or restart a stopped or failed one. It never logs a phone out."""
        session = await self._session()
        if session is None:
            body = {"name": self.instance, "start": True, "config": _NEW_SESSION}
            await self._api.call("POST", "/api/sessions", json=body)
        elif session.status in ("STOPPED", "FAILED"):
            await self._api.call("POST", f"{self._session_path}/restart")

    async def pairing_step(self) -> Step:
        session = await self._session()
        return Step.ENDED if session is None else _STEPS.get(session.status, Step.STARTING)

    async def qr_code(self) -> str | None:
        """The text to draw as a QR code, while WhatsApp waits for a scan. It changes every 20 to 60 s."""
        if await self.pairing_step() is not Step.AWAITS_PHONE:
            return None
        code = await self._ask("GET", f"{self._root}/auth/qr", params={"format": "raw"})
        return clean(code.value, 2048) or None

    async def pairing_code(self, phone: str) -> str | None:
        """A new code to type on *phone* (digits only) instead, while WhatsApp waits for a scan."""
        if await self.pairing_step() is not Step.AWAITS_PHONE:
            return None
        code = await self._ask("POST", f"{self._root}/auth/request-code", json={"phoneNumber": phone})
        return one_line(code.code, 32) or None

    async def _next_event(self, socket: WebSocket, deadline: float) -> Event | None:
        frame = await socket.receive(deadline)
        return None if frame is None else waha_wire.read_frame(frame, self.instance)

    async def _session(self) -> Session | None:
        found = await self._api.call("GET", self._session_path, may_be_missing=True)
        return None if found is None else structure_or_empty(found, Session)

    async def _messages(self, chat: str, since: float) -> list[Inbound]:
        """The newest ``history_pages`` pages of other people's messages, newest first."""
        path = f"{self._root}/chats/{_segment(chat)}/messages"
        query = {"filter.timestamp.gte": str(int(since)), "filter.fromMe": "false", "downloadMedia": "false"}
        messages: list[Inbound] = []
        empty_pages = 0
        for page in range(self._history_pages):
            rows = await self._page(path, page, query, Message)
            messages += [
                message
                for message in map(waha_wire.read_message, rows)
                if isinstance(message, Inbound) and message.sent_at >= int(since)
            ]
            empty_pages = 0 if rows else empty_pages + 1
            if empty_pages == _EMPTY_PAGES_AT_END:
                break
        if not empty_pages:
            self.history_cut_short = True
            log.warning("history_cut_short", instance=self.instance, messages=len(messages))
        return messages

    async def _chats_active_since(self, since: float) -> list[str]:
        chats: list[str] = []
        for page in range(self._history_pages):
            rows = await self._page(f"{self._root}/chats/overview", page, {}, Answer)
            active = [row for row in rows if row.last_message.timestamp >= int(since)]
            chats += filter(None, (ids.canonical(row.id) for row in active))
            if not active:  # the latest come first
                break
        else:
            self.history_cut_short = True
        return list(dict.fromkeys(chats))

    async def _page(self, path: str, page: int, query: Mapping[str, str], kind: type[T]) -> list[T]:
        rows = await self._api.call(
            "GET", path, params={**query, "limit": PAGE_SIZE, "offset": page * PAGE_SIZE}
        )
        if not isinstance(rows, list):
            raise GatewayError(Fault.RETRY, "WAHA's history is not a list")
        return [structure_or_empty(row, kind) for row in rows]

    def _addressed(self, chat: str) -> dict[str, str]:
        return {"session": self.instance, "chatId": checked_recipient(chat)}

    async def _ask(self, method: str, path: str, **options: Any) -> Answer:
        return structure_or_empty(await self._api.call(method, path, **options), Answer)


def _is_native(session: Session | None) -> bool:
    return session is not None and session.engine.name in _NATIVE_ENGINES


def _segment(text: str) -> str:
    return quote(text, safe="")

"""The WAHA gateway: events over its WebSocket, commands over its REST API."""

from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from typing import Any
from urllib.parse import quote

import httpx
import structlog
import trio

from nursery_tasks.net.http_client import HttpClient
from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import (
    MAX_NAME,
    Emit,
    Fault,
    Gateway,
    GatewayError,
    Inbound,
    LinkChange,
    LinkState,
    Outbound,
    Skipped,
)
from nursery_tasks.whatsapp.gateways import waha_wire
from nursery_tasks.whatsapp.gateways.faults import checked_recipient, reply_to
from nursery_tasks.whatsapp.gateways.loose_json import dig, number_at, text_at
from nursery_tasks.whatsapp.gateways.pairing import Step
from nursery_tasks.whatsapp.gateways.websocket import FrameTooLarge, open_socket

log = structlog.get_logger()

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


class Waha(Gateway):
    """One WAHA session.

    *answer_seconds* bounds everything but a send; WAHA takes about 10 s to say that a session is not
    ready. *send_seconds* outlasts the 75 s for which GOWS may wait on WhatsApp.
    """

    def __init__(
        self,
        url: str,
        api_key: str,
        instance: str,
        *,
        ping_seconds: float = 20,
        status_seconds: float = 60,
        answer_seconds: float = 20,
        send_seconds: float = 90,
        history_pages: int = 50,
    ) -> None:
        self._url = url.rstrip("/")
        self._key = api_key
        self._instance = instance
        self._ping_seconds = ping_seconds
        self._status_seconds = status_seconds
        self._answer_seconds = answer_seconds
        self._history_pages = history_pages
        self._api = f"/api/{_segment(instance)}"
        self._session_path = f"/api/sessions/{_segment(instance)}"
        self._ignores_our_ids = False
        headers = {"x-api-key": api_key} if api_key else {}
        self._http = HttpClient(self._url, headers, seconds=answer_seconds)
        self._sender = HttpClient(self._url, headers, seconds=send_seconds)

    async def listen(self, emit: Emit) -> None:
        query = {"session": self._instance, "events": waha_wire.EVENTS, "x-api-key": self._key}
        async with open_socket(
            httpx.URL(f"{self._url}/ws", params=query),
            ping_seconds=self._ping_seconds,
            answer_seconds=self._answer_seconds,
        ) as socket:
            reported = None
            while True:
                # WAHA replays nothing, and an open socket proves neither the key nor the link.
                if (link := await self.link()) != reported:
                    await emit(reported := link)
                next_read = trio.current_time() + self._status_seconds
                try:
                    while (frame := await socket.receive(next_read)) is not None:
                        event = waha_wire.read_frame(frame, self._instance)
                        reported = event if isinstance(event, LinkChange) else reported
                        await emit(event)
                except FrameTooLarge:
                    await emit(Skipped("oversized"))
                    raise

    async def history(self, since: float) -> AsyncIterator[Inbound]:
        native = _is_native(await self._session())
        found: dict[str, Inbound] = {}
        for chat in ["all"] if native else await self._chats_active_since(since):
            found |= {message.id: message for message in await self._messages(chat, since)}
        # Pages run newest first, so sorting that way and turning round keeps the order within a second.
        for message in sorted(found.values(), key=lambda message: message.sent_at, reverse=True)[::-1]:
            yield message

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
        sent_id = waha_wire.sent_id(await self._call("POST", path, json=body, via=self._sender, text=text))
        if sent_id and sent_id != message.id:
            self._ignores_our_ids = True
        return sent_id or message.id

    async def was_sent(self, message: Outbound) -> bool | None:
        session = await self._session()
        if (link := _link_of(session)).state is not LinkState.WORKING:
            raise GatewayError(Fault.OFFLINE, link.detail)
        if not _is_native(session):
            return None
        path = f"{self._api}/chats/all/messages/{_segment(message.id)}"
        try:
            found = await self._call("GET", path, params={"downloadMedia": "false"}, may_be_missing=True)
        except GatewayError as error:
            if error.fault is Fault.PERMANENT:  # NOWEB without its store
                return None
            raise
        if not dig(found, "id"):
            return None if self._ignores_our_ids else False
        return None if waha_wire.was_refused(found) else True

    async def show_typing(self, chat: str) -> None:
        await self._call("POST", "/api/startTyping", json=self._addressed(chat))

    async def phone_id(self, lid: str) -> str | None:
        found = await self._call("GET", f"{self._api}/lids/{_segment(lid)}", may_be_missing=True)
        phone = ids.canonical(text_at(found, "pn"))
        return phone if phone and ids.phone_of(phone) else None

    async def group_name(self, chat: str) -> str | None:
        group = await self._call("GET", f"{self._api}/groups/{_segment(chat)}", may_be_missing=True)
        name = text_at(group, "Name") or text_at(group, "subject") or text_at(group, "name")
        return one_line(name, MAX_NAME) or None

    async def aclose(self) -> None:
        await self._http.aclose()
        await self._sender.aclose()

    async def link(self) -> LinkChange:
        """The session's state now."""
        return _link_of(await self._session())

    async def start_session(self) -> None:
        """Create the session, or restart a stopped or failed one. It never logs a phone out."""
        session = await self._session()
        if session is None:
            body = {"name": self._instance, "start": True, "config": _NEW_SESSION}
            await self._call("POST", "/api/sessions", json=body)
        elif dig(session, "status") in ("STOPPED", "FAILED"):
            await self._call("POST", f"{self._session_path}/restart")

    async def pairing_step(self) -> Step:
        session = await self._session()
        return Step.ENDED if session is None else _STEPS.get(text_at(session, "status"), Step.STARTING)

    async def qr_code(self) -> str | None:
        """The text to draw as a QR code, while WhatsApp waits for a scan. It changes every 20 to 60 s."""
        if not await self._awaits_phone():
            return None
        code = await self._call("GET", f"{self._api}/auth/qr", params={"format": "raw"})
        return clean(text_at(code, "value"), 2048) or None

    async def pairing_code(self, phone: str) -> str | None:
        """A new code to type on *phone* (digits only) instead, while WhatsApp waits for a scan."""
        if not await self._awaits_phone():
            return None
        code = await self._call("POST", f"{self._api}/auth/request-code", json={"phoneNumber": phone})
        return one_line(text_at(code, "code"), 32) or None

    async def _awaits_phone(self) -> bool:
        return await self.pairing_step() is Step.AWAITS_PHONE

    async def _session(self) -> Any:
        return await self._call("GET", self._session_path, may_be_missing=True)

    async def _messages(self, chat: str, since: float) -> list[Inbound]:
        """The newest ``history_pages`` pages of other people's messages, newest first."""
        path = f"{self._api}/chats/{_segment(chat)}/messages"
        query = {"filter.timestamp.gte": str(int(since)), "filter.fromMe": "false", "downloadMedia": "false"}
        messages: list[Inbound] = []
        empty_pages = 0
        for page in range(self._history_pages):
            rows = await self._page(path, page, query)
            messages += [
                message
                for message in map(waha_wire.read_message, rows)
                if isinstance(message, Inbound) and message.sent_at >= int(since)
            ]
            empty_pages = 0 if rows else empty_pages + 1
            if empty_pages == _EMPTY_PAGES_AT_END:
                break
        if not empty_pages:
            log.warning("history_cut_short", instance=self._instance, messages=len(messages))
        return messages

    async def _chats_active_since(self, since: float) -> list[str]:
        chats: list[str] = []
        for page in range(self._history_pages):
            rows = await self._page(f"{self._api}/chats/overview", page, {})
            active = [row for row in rows if (number_at(row, "lastMessage", "timestamp") or 0) >= int(since)]
            chats += filter(None, (ids.canonical(text_at(row, "id")) for row in active))
            if not active:  # the latest come first
                break
        return list(dict.fromkeys(chats))

    async def _page(self, path: str, page: int, query: Mapping[str, str]) -> list[Any]:
        rows = await self._call("GET", path, params={**query, "limit": PAGE_SIZE, "offset": page * PAGE_SIZE})
        if not isinstance(rows, list):
            raise GatewayError(Fault.RETRY, "WAHA's history is not a list")
        return rows

    def _addressed(self, chat: str) -> dict[str, str]:
        return {"session": self._instance, "chatId": checked_recipient(chat)}

    async def _call(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, str | int] | None = None,
        json: object = None,
        via: HttpClient | None = None,
        text: str = "",
        may_be_missing: bool = False,
    ) -> Any:
        """The parsed reply; None when it is empty or allowed to be missing. Errors never quote *text*."""
        reply = await reply_to((via or self._http).request(method, path, params=params, json=json))
        if reply.status == 404 and may_be_missing:
            return None
        body = reply.json()
        if not reply.ok:
            raise waha_wire.read_error(reply.status, body, self._key, text)
        if body is None and reply.body.strip() not in (b"", b"null"):
            raise GatewayError(Fault.UNKNOWN, "the reply is not JSON; is WHATSAPP_URL the address of WAHA?")
        return body


def _link_of(session: Any) -> LinkChange:
    return waha_wire.NO_SESSION if session is None else waha_wire.read_link(session)


def _is_native(session: Any) -> bool:
    return text_at(session, "engine", "engine") in _NATIVE_ENGINES


def _segment(text: str) -> str:
    return quote(text, safe="")

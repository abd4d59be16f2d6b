"""One phone number's calls to the Graph API."""

from collections.abc import Awaitable
from typing import Any

import structlog

from nursery_tasks.files.document import Document
from nursery_tasks.net.http_client import HttpClient, HttpFailure, Reply
from nursery_tasks.runtime.text import clean
from nursery_tasks.runtime.wakeup import Wakeup
from nursery_tasks.whatsapp.gateway import (
    MAX_ID,
    Emit,
    Fault,
    Gateway,
    GatewayError,
    Inbound,
    KeyRejected,
    LinkChange,
    LinkState,
    Outbound,
    Traits,
)
from nursery_tasks.whatsapp.gateways.cloud.errors import NoSuchNumber, read_error
from nursery_tasks.whatsapp.gateways.cloud.wire import address
from nursery_tasks.whatsapp.gateways.faults import reply_to
from nursery_tasks.whatsapp.gateways.loose_json import dig, text_at

log = structlog.get_logger()

MAX_CAPTION = 1024
_MAX_REMEMBERED = 10_000
_PRODUCT = {"messaging_product": "whatsapp"}
# Any other status is given the benefit of the doubt: a send will say what is wrong.
_OUT_OF_USE = ("BANNED", "DELETED", "DISCONNECTED")
_TEXT_FILES = (".csv", ".tsv", ".json", ".jsonl")


class Cloud(Gateway):
    """*check_seconds* is long, because Meta counts these calls against an hourly allowance."""

    traits = Traits(max_caption=MAX_CAPTION)

    def __init__(
        self,
        url: str,
        token: str,
        number_id: str,
        *,
        check_seconds: float = 300,
        answer_seconds: float = 20,
        send_seconds: float = 90,
    ) -> None:
        self._token = token
        self._check_seconds = check_seconds
        self._check_now = Wakeup()
        self._last_heard: dict[str, str] = {}  # by chat, the id of its latest message
        base, headers = f"{url.rstrip('/')}/{number_id}", {"authorization": f"Bearer {token}"}
        self._http = HttpClient(base, headers, seconds=answer_seconds, max_bytes=2**20)
        self._sender = HttpClient(base, headers, seconds=send_seconds, max_bytes=2**20)

    async def listen(self, emit: Emit) -> None:
        """There is no connection to hold, so this only reports whether the token and the number work."""
        reported = None
        while True:
            if (link := await self.link()) != reported:
                await emit(reported := link)
            await self._check_now.wait(self._check_seconds)

    async def link(self) -> LinkChange:
        try:
            number = await self._answer(self._http.request("GET", params={"fields": "status"}))
        except NoSuchNumber as error:
            return LinkChange(LinkState.UNPAIRED, str(error))
        except KeyRejected:
            raise
        except GatewayError as error:
            if error.fault is Fault.THROTTLED:  # Only a good token is throttled, and sends are counted apart.
                return LinkChange(LinkState.WORKING)
            raise GatewayError(Fault.OFFLINE, str(error)) from None
        if (status := text_at(number, "status")) in _OUT_OF_USE:
            return LinkChange(LinkState.UNPAIRED, f"Meta says that the number is {status.lower()}")
        return LinkChange(LinkState.WORKING)

    async def send(self, message: Outbound) -> str:
        try:
            return await self._send(message)
        except GatewayError as error:
            if isinstance(error, KeyRejected | NoSuchNumber) or isinstance(error.__context__, HttpFailure):
                self._check_now.ring()  # A link that is down stops the pump and alerts the admins.
            raise

    def note_heard(self, message: Inbound) -> None:
        """Typing can only be shown in answer to a message."""
        self._last_heard.pop(message.chat, None)
        self._last_heard[message.chat] = message.id
        if len(self._last_heard) > _MAX_REMEMBERED:
            del self._last_heard[next(iter(self._last_heard))]

    async def show_typing(self, chat: str) -> None:
        if heard := self._last_heard.get(chat):
            body = {**_PRODUCT, "status": "read", "message_id": heard, "typing_indicator": {"type": "text"}}
            await self._answer(self._http.request("POST", "/messages", json=body))

    async def aclose(self) -> None:
        await self._http.aclose()
        await self._sender.aclose()

    async def _send(self, message: Outbound) -> str:
        text = clean(message.text)
        body: dict[str, object] = {
            **_PRODUCT,
            **address(message.chat),
            "recipient_type": "individual",
            "biz_opaque_callback_data": message.id,
        }
        if document := message.document:
            name = clean(document.name)
            attached = {"id": await self._upload(document, name), "filename": name}
            body |= {"type": "document", "document": attached | ({"caption": _caption(text)} if text else {})}
        else:
            body |= {"type": "text", "text": {"body": text, "preview_url": False}}
        accepted = await self._answer(self._sender.request("POST", "/messages", json=body), text)
        match dig(accepted, "messages"):
            case [{"id": str(id)}, *_] if id:
                return clean(id, MAX_ID)
        raise GatewayError(Fault.UNKNOWN, "Meta's reply names no message")

    async def _upload(self, document: Document, name: str) -> str:
        kind = _upload_type(document)
        form, files = {**_PRODUCT, "type": kind}, {"file": (name, document.content, kind)}
        try:
            uploaded = await self._answer(self._sender.request("POST", "/media", form=form, files=files))
        except GatewayError as error:
            if error.fault is Fault.UNKNOWN:  # An upload reaches nobody, so it is safe to repeat.
                raise GatewayError(Fault.RETRY, f"the upload failed: {error}") from None
            raise
        if not (id := text_at(uploaded, "id")):
            raise GatewayError(Fault.RETRY, "Meta's reply to the upload names no file")
        return id

    async def _answer(self, call: Awaitable[Reply], text: str = "") -> Any:
        """The parsed reply. Errors never quote *text*."""
        reply = await reply_to(call)
        body = reply.json()
        if not reply.ok:
            raise read_error(reply.status, body, self._token, text)
        if not isinstance(body, dict):
            raise GatewayError(Fault.UNKNOWN, "the reply is not JSON; is WHATSAPP_URL the Graph API's?")
        return body


def _upload_type(document: Document) -> str:
    """Plain text is the only text that Meta takes. The name still says what the file is."""
    is_text = document.media_type.startswith("text/") or document.name.lower().endswith(_TEXT_FILES)
    return "text/plain" if is_text else document.media_type


def _caption(text: str) -> str:
    """Meta would refuse the file for a longer one."""
    if len(text) <= MAX_CAPTION:
        return text
    log.warning(f"A caption of {len(text)} characters is cut to {MAX_CAPTION}.")
    return text[: MAX_CAPTION - 1] + "…"

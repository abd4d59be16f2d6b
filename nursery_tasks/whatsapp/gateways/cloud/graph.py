"""One phone number's calls to the Graph API."""

from functools import partial
from typing import Any, Self

import structlog
from attrs import define, field, frozen

from config.settings import Settings
from nursery_tasks.files.document import Document
from nursery_tasks.net.http_client import HttpFailure
from nursery_tasks.runtime.finding import Finding
from nursery_tasks.runtime.payloads import key, structure
from nursery_tasks.runtime.recent import remember
from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.runtime.wakeup import Wakeup
from nursery_tasks.whatsapp.gateway import (
    MAX_ID,
    MAX_NAME,
    Emit,
    Fault,
    Gateway,
    GatewayError,
    GatewayService,
    Inbound,
    KeyRejected,
    LinkChange,
    LinkState,
    Outbound,
    Traits,
    Wiring,
)
from nursery_tasks.whatsapp.gateways.api import Api
from nursery_tasks.whatsapp.gateways.cloud.errors import NoSuchNumber, read_error
from nursery_tasks.whatsapp.gateways.cloud.store import relay_statuses
from nursery_tasks.whatsapp.gateways.cloud.webhook import MetaWebhook
from nursery_tasks.whatsapp.gateways.cloud.wire import address

log = structlog.get_logger()

MAX_CAPTION = 1024
_MAX_REMEMBERED = 10_000
_PRODUCT = {"messaging_product": "whatsapp"}
# Any other status is given the benefit of the doubt: a send will say what is wrong.
_OUT_OF_USE = ("BANNED", "DELETED", "DISCONNECTED")
_TEXT_FILES = (".csv", ".tsv", ".json", ".jsonl")


@frozen
class Created:
    id: str = ""


@frozen
class App:
    name: str = ""


@frozen
class Subscription:
    app: App = field(default=App(), metadata=key("whatsapp_business_api_data"))


@frozen
class Answer(Created):
    data: list[Subscription] = field(factory=list)
    status: str = ""
    messages: list[Created] = field(factory=list)


@define(eq=False, repr=False)  # Its fields hold the token.
class Cloud(Gateway):
    """*check_seconds* is long, because Meta counts these calls against an hourly allowance."""

    traits = Traits(max_caption=MAX_CAPTION)
    webhook = MetaWebhook

    _url: str
    _token: str
    _number_id: str
    _check_seconds: float = 300
    _answer_seconds: float = 20
    _send_seconds: float = 90
    _account_id: str = ""

    @classmethod
    def from_settings(cls, settings: Settings, instance: str) -> Self:
        given = settings.gateway_url, settings.gateway_key, instance
        return cls(*given, send_seconds=settings.gateway_timeout, account_id=settings.business_account_id)

    def __attrs_post_init__(self) -> None:
        self._check_now = Wakeup()
        self._last_heard: dict[str, str] = {}  # by chat, the id of its latest message
        base, headers = self._url.rstrip("/"), {"authorization": f"Bearer {self._token}"}
        self._api = Api(base, headers, self._token, read_error, (self._answer_seconds, self._send_seconds))

    def services(self, wiring: Wiring) -> list[GatewayService]:
        arrived = wiring.listener.subscribe(f"statuses:{self._number_id}")
        relay = partial(relay_statuses, self._number_id, wiring, arrived)
        return [GatewayService("statuses", relay, feeds_pump=True)]

    async def check(self) -> Finding:
        """Whether Meta can reach the webhook cannot be seen from here."""
        try:
            link = await self.link()
        except KeyRejected:
            fix = "Set WHATSAPP_API_KEY to a system user's token. The one under API Setup soon expires."
            return Finding("fail", "Meta rejected the token.", fix)
        except GatewayError as error:
            fix = "Check that this machine can reach WHATSAPP_URL, and the token's two WhatsApp permissions."
            return Finding("fail", str(error), fix)
        if link.state is not LinkState.WORKING:
            fix = "Check the number in WhatsApp Manager. WHATSAPP_INSTANCES takes its id, not the number."
            return Finding("fail", f"{link.detail}.", fix)
        return await self._check_subscription()

    async def _check_subscription(self) -> Finding:
        """Without one, Meta's test events reach the webhook but people's messages do not."""
        known, test = "Meta knows the token and the number.", "To test the webhook, write to the number."
        if not self._account_id:
            return Finding(
                "ok", f"{known} {test} Set WHATSAPP_BUSINESS_ACCOUNT_ID to check the subscription."
            )
        try:
            subscriptions = (await self._ask("GET", "/subscribed_apps", of=self._account_id)).data
        except GatewayError as error:
            missing = isinstance(error, NoSuchNumber)
            why = "Meta shows this token no such business account" if missing else error
            fix = (
                "Check WHATSAPP_BUSINESS_ACCOUNT_ID, and the token's whatsapp_business_management permission."
            )
            return Finding("fail", f"The subscription cannot be read: {why}.", fix)
        if not subscriptions:
            fix = f"With the token, POST to /{self._account_id}/subscribed_apps on the Graph API."
            return Finding(
                "fail", "No app is subscribed to the business account, so no message will come.", fix
            )
        names = one_line(", ".join(one.app.name for one in subscriptions), MAX_NAME)
        return Finding("ok", f"{known} Your app must be among those subscribed: {names}. {test}")

    async def listen(self, emit: Emit) -> None:
        """There is no connection to hold, so this only reports whether the token and the number work."""
        reported = None
        while True:
            if (link := await self.link()) != reported:
                await emit(reported := link)
            await self._check_now.wait(self._check_seconds)

    async def link(self) -> LinkChange:
        try:
            number = await self._ask("GET", "", params={"fields": "status"})
        except NoSuchNumber as error:
            return LinkChange(LinkState.UNPAIRED, str(error))
        except KeyRejected:
            raise
        except GatewayError as error:
            if error.fault is Fault.THROTTLED:  # Only a good token is throttled, and sends are counted apart.
                return LinkChange(LinkState.WORKING)
            raise GatewayError(Fault.OFFLINE, str(error)) from None
        if number.status in _OUT_OF_USE:
            return LinkChange(LinkState.UNPAIRED, f"Meta says that the number is {number.status.lower()}")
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
        remember(self._last_heard, message.chat, message.id, _MAX_REMEMBERED)

    async def show_typing(self, chat: str) -> None:
        if heard := self._last_heard.get(chat):
            body = {**_PRODUCT, "status": "read", "message_id": heard, "typing_indicator": {"type": "text"}}
            await self._ask("POST", "/messages", json=body)

    async def aclose(self) -> None:
        await self._api.aclose()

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
        accepted = await self._ask("POST", "/messages", json=body, sending=text)
        if accepted.messages and (id := accepted.messages[0].id):
            return clean(id, MAX_ID)
        raise GatewayError(Fault.UNKNOWN, "Meta's reply names no message")

    async def _upload(self, document: Document, name: str) -> str:
        kind = _upload_type(document)
        form, files = {**_PRODUCT, "type": kind}, {"file": (name, document.content, kind)}
        try:
            uploaded = await self._ask("POST", "/media", form=form, files=files, sending="")
        except GatewayError as error:
            if error.fault is Fault.UNKNOWN:  # An upload reaches nobody, so it is safe to repeat.
                raise GatewayError(Fault.RETRY, f"the upload failed: {error}") from None
            raise
        if not uploaded.id:
            raise GatewayError(Fault.RETRY, "Meta's reply to the upload names no file")
        return uploaded.id

    async def _ask(self, method: str, path: str, of: str = "", **options: Any) -> Answer:
        """*path* is under the number, or under the object *of*."""
        path = f"/{of or self._number_id}{path}"
        if answer := structure(await self._api.call(method, path, **options), Answer):
            return answer
        raise GatewayError(Fault.UNKNOWN, "the reply is no JSON object; is WHATSAPP_URL the Graph API's?")


def _upload_type(document: Document) -> str:
    """Plain text is the only text that Meta takes. The name still says what the file is."""
    is_text = document.media_type.startswith("text/") or document.name.lower().endswith(_TEXT_FILES)
    return "text/plain" if is_text else document.media_type


def _caption(text: str) -> str:
    """Meta would refuse the file for a longer one."""
    if len(text) <= MAX_CAPTION:
        return text
    log.warning("A caption is cut short.", characters=len(text), limit=MAX_CAPTION)
    return text[: MAX_CAPTION - 1] + "…"

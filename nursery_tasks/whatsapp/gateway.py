"""What every gateway offers, and the values that cross it.

Ids here are canonical (see ``ids``). A gateway only translates: it never retries, paces or stores.
"""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from enum import StrEnum
from typing import Protocol, Self

from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.named_lease import Service
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.files.document import Document
from nursery_tasks.runtime.finding import Finding

# In characters. The first is WhatsApp's own limit.
MAX_TEXT = 4096
MAX_NAME = 100
MAX_ID = 256


class LinkState(StrEnum):
    WORKING = "working"
    CONNECTING = "connecting"
    UNPAIRED = "unpaired"
    UNREACHABLE = "unreachable"
    KEY_REJECTED = "key_rejected"


class Fault(StrEnum):
    THROTTLED = "throttled"  # nothing went out; the whole instance must slow down
    CHAT_THROTTLED = "chat_throttled"  # nothing went out; only this chat must slow down
    WINDOW_CLOSED = "window_closed"  # nothing can go to this person until they write again
    OFFLINE = "offline"  # nothing went out; the gateway or its link is down, which is no message's fault
    RETRY = "retry"  # nothing went out; this call may work later
    PERMANENT = "permanent"  # this call will never work
    RESTRICTED = "restricted"  # WhatsApp restricts the account (463, 475): never retry, tell the admins
    UNKNOWN = "unknown"  # it may have gone out


class GatewayError(Exception):
    """A failed call. Its text is short and holds no key, URL or message body."""

    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(reason)
        self.fault = fault


class KeyRejected(GatewayError):
    def __init__(self) -> None:
        super().__init__(Fault.OFFLINE, "the gateway rejected WHATSAPP_API_KEY")


class SetupError(Exception):
    """This machine cannot run the gateway."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause}. {fix}" if fix else cause)
        self.cause, self.fix = cause, fix


class NotLinked(Exception):
    """Pairing ended with no phone. Its text says what to do next."""


class CallRefused(Exception):
    """A webhook's caller has not shown that it is the gateway."""


@frozen
class Inbound:
    """A message from somebody else, in a private chat or a group."""

    id: str  # WhatsApp's own id, the same live and in history
    chat: str  # where a reply goes
    aliases: tuple[str, ...]  # every id known for its author, at least one
    sent_at: float  # Unix seconds
    name: str = ""
    text: str = ""
    pin: tuple[float, float] | None = None  # latitude, longitude
    live_pin: bool = False
    media: bool = False  # a voice note, photo, sticker, contact card or file
    refers_to: str = ""  # the id of the message that it quotes or reacts to
    reaction: bool = False  # a thumbs-up; no other reaction gets this far
    edit: bool = False  # of an earlier message; with no text, it could not be read


@frozen
class Ack:
    """News of a message that we sent. With no fault it went out."""

    id: str
    delivered: bool = False
    fault: Fault | None = None
    reason: str = ""


@frozen
class Status:
    """An ack by webhook. It has the gateway's id, which we never learn if the reply to a send is lost."""

    ack: Ack
    our_id: str | None


@frozen
class LinkChange:
    state: LinkState
    detail: str = ""


@frozen
class Skipped:
    """A frame that carries nothing to act on."""

    reason: str  # own, broadcast, malformed, oversized, unknown_event, empty


Event = Inbound | Ack | LinkChange | Skipped
Emit = Callable[[Event], Awaitable[None]]
Item = Inbound | Status | Skipped  # of a webhook's call


@frozen
class Outbound:
    id: str  # ours, the same on every try
    chat: str
    text: str  # the caption, when there is a document
    document: Document | None = None


@frozen
class Traits:
    paced: bool = True
    leased: bool = True  # only the daemon that holds the chat side's lease may run it
    remote: bool = True  # it reaches phones, and may still be sending after we stopped waiting
    open_access: bool = False  # whoever writes on it needs no access code
    max_caption: int = MAX_TEXT
    needs_receipt: bool = False  # a send succeeds before WhatsApp has it, so only an ack shows that it went


@frozen
class Wiring:
    """What the daemon offers to a gateway's own services."""

    database: Database
    listener: Listener
    wait_for_pump: Service
    acknowledge: Callable[[Ack], Awaitable[None]]


@frozen
class GatewayService:
    name: str
    run: Service
    # It runs beside the pump. Otherwise it starts before the socket, and outlives it.
    feeds_pump: bool = False


class Screen(Protocol):
    def __call__(self, text: str, qr: str = "") -> None: ...


class Webhook(Protocol):
    """A gateway's side of the calls to ``/webhooks/whatsapp``. The first three raise ``CallRefused``."""

    def challenge(self, query: Mapping[str, str]) -> str:
        """The answer to a GET."""

    def signature(self, headers: Mapping[str, str]) -> bytes:
        """Asked before the body is read."""

    def read(self, signature: bytes, body: bytes) -> Sequence[tuple[str, Item]]:
        """Each item with its instance."""

    async def keep(self, connection: Connection, items: Sequence[tuple[str, Inbound | Status]]) -> None:
        """Safe to repeat."""


class Gateway:
    """One instance's link to WhatsApp. Its calls fail with ``GatewayError`` alone."""

    traits = Traits()
    history_cut_short = False  # Set by a ``history`` that left messages out, until the admins are told.
    webhook: Callable[[Settings], Webhook] | None = None

    @classmethod
    def from_settings(cls, settings: Settings, instance: str) -> Self:
        """Connects to nothing. This default suits a class that takes an address, a key and an instance."""
        make: Callable[..., Self] = cls
        return make(
            settings.gateway_url, settings.gateway_key, instance, send_seconds=settings.gateway_timeout
        )

    def services(self, wiring: Wiring) -> list[GatewayService]:
        """What the daemon must run for it, besides ``listen`` and the pump."""
        return []

    async def check(self) -> Finding:
        """For ``leadline doctor``. It only asks, and takes no message away from a running daemon."""
        return Finding("skip", "This gateway has no check.")

    async def pair(self, phone: str | None, show: Screen) -> None:
        """Return once a phone is linked. May also raise ``NotLinked`` or ``SetupError``."""

    def note_heard(self, message: Inbound) -> None:
        """Called for each message that comes by webhook."""

    @abstractmethod
    async def listen(self, emit: Emit) -> None:
        """Hold one connection and emit its events, a ``LinkChange`` among the first, until it fails."""

    @abstractmethod
    async def send(self, message: Outbound) -> str:
        """Send once, and return the id that acks will carry."""

    async def history(self, since: float) -> list[Inbound]:
        """Other people's messages since a Unix time, oldest first. Repeats of live ones are expected."""
        return []

    async def confirm(self, message: Inbound) -> None:
        """Called once *message* is in the database, or is not wanted there."""

    async def was_sent(self, message: Outbound) -> bool | None:
        """Whether the gateway's history holds *message*; None when its history cannot tell."""
        return None

    async def show_typing(self, chat: str) -> None:
        """Show that a reply is being written."""

    async def phone_id(self, lid: str) -> str | None:
        """The phone id behind a LID, when WhatsApp reveals it."""
        return None

    async def group_name(self, chat: str) -> str | None:
        """None when WhatsApp does not say."""
        return None

    async def aclose(self) -> None:
        """Close whatever outlives a call."""

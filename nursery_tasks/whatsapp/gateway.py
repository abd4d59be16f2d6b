"""What every gateway offers, and the values that cross it.

Ids here are canonical (see ``ids``). A gateway only translates: it never retries, paces or stores.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from enum import StrEnum
from typing import Protocol, runtime_checkable

from attrs import frozen

from nursery_tasks.files.document import Document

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


@frozen
class Ack:
    """News of a message that we sent. With no fault it went out."""

    id: str
    delivered: bool = False
    fault: Fault | None = None
    reason: str = ""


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


@frozen
class Outbound:
    id: str  # ours, the same on every try
    chat: str
    text: str  # the caption, when there is a document
    document: Document | None = None


class Gateway(Protocol):
    """One instance's link to WhatsApp. Every method fails with ``GatewayError`` alone."""

    async def listen(self, emit: Emit) -> None:
        """Hold one connection and emit its events, a ``LinkChange`` among the first, until it fails."""

    def history(self, since: float) -> AsyncIterator[Inbound]:
        """Other people's messages since a Unix time, oldest first. Repeats of live ones are expected."""

    async def send(self, message: Outbound) -> str:
        """Send once, and return the id that acks will carry."""

    async def was_sent(self, message: Outbound) -> bool | None:
        """Whether the gateway's history holds *message*; None when its history cannot tell."""

    async def show_typing(self, chat: str) -> None: ...

    async def phone_id(self, lid: str) -> str | None:
        """The phone id behind a LID, when WhatsApp reveals it."""

    async def group_name(self, chat: str) -> str | None: ...

    async def aclose(self) -> None: ...


@runtime_checkable
class Spooling(Protocol):
    """A gateway that repeats each inbound message on every connection, until it is confirmed."""

    async def confirm(self, message: Inbound) -> None:
        """Called once *message* is in the database, or is not wanted there."""

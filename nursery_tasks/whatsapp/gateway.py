"""What every gateway offers, and the values that cross it.

Ids here are canonical (see ``ids``). A gateway only translates: it never retries, paces or stores.
"""

from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from enum import StrEnum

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


@frozen
class Traits:
    paced: bool = True
    leased: bool = True  # only the daemon that holds the chat side's lease may run it
    remote: bool = True  # it reaches phones, and may still be sending after we stopped waiting
    open_access: bool = False  # whoever writes on it needs no access code
    max_caption: int = MAX_TEXT


class Gateway:
    """One instance's link to WhatsApp. Its calls fail with ``GatewayError`` alone."""

    traits = Traits()

    @abstractmethod
    async def listen(self, emit: Emit) -> None:
        """Hold one connection and emit its events, a ``LinkChange`` among the first, until it fails."""

    @abstractmethod
    async def send(self, message: Outbound) -> str:
        """Send once, and return the id that acks will carry."""

    async def history(self, since: float) -> AsyncIterator[Inbound]:
        """Other people's messages since a Unix time, oldest first. Repeats of live ones are expected."""
        for message in list[Inbound]():
            yield message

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

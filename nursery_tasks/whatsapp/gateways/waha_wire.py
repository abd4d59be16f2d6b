"""WAHA's frames and error bodies as our values, for its GOWS, NOWEB and WEBJS engines. No I/O."""

import re
from typing import Any

from attrs import evolve, field, frozen

from nursery_tasks.runtime.payloads import (
    Records,
    Strings,
    camel_case,
    key,
    parse_json,
    structure_or_empty,
)
from nursery_tasks.runtime.text import one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import (
    MAX_ID,
    MAX_NAME,
    Ack,
    Event,
    Fault,
    GatewayError,
    Inbound,
    KeyRejected,
    LinkChange,
    LinkState,
    Skipped,
)
from nursery_tasks.whatsapp.gateways import baileys
from nursery_tasks.whatsapp.gateways.faults import quotable, refusal, status_fault
from nursery_tasks.whatsapp.gateways.inbound import BROADCASTS, Location, Reference, inbound, people_among
from nursery_tasks.whatsapp.gateways.websocket import MAX_FRAME

# Not message.any, which repeats every inbound message.
EVENTS = "message,message.reaction,message.edited,message.ack,message.ack.group,session.status"

_LINKS = {
    "WORKING": LinkChange(LinkState.WORKING),
    "STARTING": LinkChange(LinkState.CONNECTING, "WAHA is connecting to WhatsApp"),
    "STOPPED": LinkChange(LinkState.UNPAIRED, "the session is stopped; run `leadline pair`"),
    "FAILED": LinkChange(LinkState.UNPAIRED, "the session failed or was logged out; run `leadline pair`"),
    "SCAN_QR_CODE": LinkChange(LinkState.UNPAIRED, "waiting for the phone to scan the code"),
    "PASSKEY_REQUIRED": LinkChange(
        LinkState.UNPAIRED, "WhatsApp asks for this account's passkey; continue in WAHA's dashboard"
    ),
    "PASSKEY_CONFIRMATION_REQUIRED": LinkChange(
        LinkState.UNPAIRED, "the passkey needs confirming; continue in WAHA's dashboard"
    ),
}
ACK_ERROR, _ACK_SERVER, _ACK_DEVICE = -1, 1, 2
# {fromMe}_{chat}_{id}, then _{author} in groups. The chat may be either alias, so only the id identifies.
_FULL_ID = re.compile(r"(?:true|false)_[^@]*@[a-z.]+_(.+?)(?:_[0-9:]+@[a-z.]+)?")
_HOPELESS = re.compile(
    r"no LID (?:found )?for|only in Plus version|not implemented by|storage disabled", re.IGNORECASE
)
_NO_MESSAGE = re.compile(r"error getting message by id(?!.*session).*not found", re.IGNORECASE | re.DOTALL)


class NoSuchMessage(GatewayError):
    """GOWS answers 500 when its store lacks a message."""

    def __init__(self) -> None:
        super().__init__(Fault.UNKNOWN, "WAHA's history lacks a message")


@frozen
class Frame:
    event: str = ""
    session: str = ""
    payload: Any = None  # its class depends on the event


@frozen
class Engine:
    engine: str = ""
    # GOWS gives these, and no name.
    gows: Any = None
    grpc: Any = None

    @property
    def name(self) -> str:
        return self.engine if self.gows is None and self.grpc is None else "GOWS"


@frozen
class Session:
    status: str = ""
    engine: Engine = Engine()


@frozen
class GowsInfo:
    chat: str = field(default="", metadata=key("Chat"))
    sender: str = field(default="", metadata=key("Sender"))
    sender_alt: str = field(default="", metadata=key("SenderAlt"))
    push_name: str = field(default="", metadata=key("PushName"))


@frozen(field_transformer=camel_case)
class EngineCopy(baileys.Message):
    """NOWEB's is Baileys' own."""

    info: GowsInfo = field(default=GowsInfo(), metadata=key("Info"))
    gows_message: baileys.Content | None = field(default=None, metadata=key("Message"))
    notify_name: str = ""


@frozen(field_transformer=camel_case)
class Reaction:
    text: str = ""
    message_id: str = ""


@frozen(field_transformer=camel_case)
class Message:
    """Also an ack, which fills the first three."""

    id: str = ""
    from_me: Any = None
    ack: float | None = None
    timestamp: float = 0
    chat: str = field(default="", metadata=key("from"))
    participant: str = ""
    author: str = ""
    body: str = ""
    has_media: bool = False
    v_cards: Records | None = None
    location: Location = Location()
    reply_to: baileys.Pointer = baileys.Pointer()
    reaction: Reaction | None = None
    edited_message_id: str = ""
    copy: EngineCopy = field(default=EngineCopy(), metadata=key("_data"))


@frozen(field_transformer=camel_case)
class Answer:
    """To a send or a look-up. Each route and engine fills one or two of these."""

    id: str = ""
    noweb_key: baileys.Key = field(default=baileys.Key(), metadata=key("key"))
    webjs_key: baileys.Key = field(default=baileys.Key(), metadata=key("id"))
    last_message: Message = Message()
    pn: str = ""
    gows_name: str = field(default="", metadata=key("Name"))
    subject: str = ""
    name: str = ""
    value: str = ""
    code: str = ""


@frozen(field_transformer=camel_case)
class Coded:
    status_code: float | None = None
    message: Strings = field(factory=lambda: Strings([]))  # Validation errors come as a list.


@frozen
class Thrown(Coded):
    details: Strings = field(factory=lambda: Strings([]))
    data: float | None = None
    status: float | None = None
    output: Coded = Coded()


@frozen
class Failure(Coded):
    error: Strings = field(factory=lambda: Strings([]))
    exception: Thrown = Thrown()


def read_frame(raw: str | bytes, session: str) -> Event:
    if len(raw) > MAX_FRAME:
        return Skipped("oversized")
    frame = structure_or_empty(parse_json(raw), Frame)
    if not frame.event:
        return Skipped("malformed")
    if frame.event not in EVENTS.split(",") or frame.session != session:
        return Skipped("unknown_event")
    if frame.event == "session.status":
        news = structure_or_empty(frame.payload, Session)
        return read_link(news) if news.status else Skipped("malformed")
    message = structure_or_empty(frame.payload, Message)
    if frame.event.startswith("message.ack"):
        return _read_ack(message)
    return read_message(message, edit=frame.event == "message.edited")


def read_link(session: Session | None) -> LinkChange:
    if session is None:
        return LinkChange(LinkState.UNPAIRED, "WAHA has no such session; run `leadline pair`")
    status = one_line(session.status, MAX_NAME)
    return _LINKS.get(status) or LinkChange(LinkState.CONNECTING, f"WAHA reports the status {status!r}")


def read_message(message: Message, *, edit: bool = False) -> Inbound | Skipped:
    copy, chat = message.copy, ids.canonical(message.chat) or ""
    if message.from_me:
        return Skipped("own")
    if any(raw.endswith(BROADCASTS) for raw in (message.chat, copy.info.chat, copy.key.remote_jid)):
        return Skipped("broadcast")
    private = (chat, copy.key.remote_jid, copy.key.remote_jid_alt)
    authors = (message.participant, message.author) if ids.is_group(chat) else private
    aliases = people_among(*authors, copy.info.sender, copy.info.sender_alt, copy.key.participant_alt)
    # WAHA leaves `body` and `location` empty for some wrapped messages; the engine's copy has them.
    inner = (copy.gows_message or copy.message).unwrapped()
    location = message.location if message.location.pin else inner.location
    location = evolve(location, live=message.location.live or inner.location.live)
    # WEBJS puts a pin's thumbnail, or a contact's vCard, in `body`.
    text = "" if message.location != Location() or message.v_cards else message.body or inner.text
    media = bool(message.has_media or message.v_cards or inner.media)
    name = copy.info.push_name or copy.push_name or copy.notify_name
    if message.reaction:
        reference = Reference(raw_id(message.reaction.message_id), emoji=message.reaction.text)
    elif edit:
        reference = Reference(raw_id(message.edited_message_id or message.id), edit=True)
    else:
        reference = Reference(raw_id(message.reply_to.id)) if message.reply_to.id else inner.reference
    said = name, text, location, media, reference
    return inbound(raw_id(message.id), chat, aliases, message.timestamp, *said)


def raw_id(full_id: str) -> str:
    full_id = one_line(full_id, MAX_ID)
    match = _FULL_ID.fullmatch(full_id)
    return match[1] if match else full_id


def read_error(status: int, body: Any, *private: str) -> GatewayError:
    """The meaning of a reply that is not 2xx. Its reason quotes none of the *private* texts."""
    if status in (401, 403):
        return KeyRejected()
    failure = structure_or_empty(body, Failure)
    thrown = failure.exception
    texts = [*thrown.message, *thrown.details, *failure.message, *failure.error]
    text = "\n".join(texts)
    codes = [failure.status_code, thrown.data, thrown.status, thrown.status_code, thrown.output.status_code]
    if refused := refusal(text, [status, *codes]):
        return refused
    if _HOPELESS.search(text):
        fault = Fault.PERMANENT
    elif any(map(_NO_MESSAGE.search, texts)):
        return NoSuchMessage()
    else:
        fault = Fault.OFFLINE if status == 422 else status_fault(status)
    words = f": {quotable(texts[0], *private)}" if texts else ""
    return GatewayError(fault, f"WAHA answered HTTP {status}{words}")


def _read_ack(message: Message) -> Ack | Skipped:
    id, level = raw_id(message.id), message.ack
    if not id or level is None:
        return Skipped("malformed")
    if message.from_me is False:
        return Skipped("empty")
    if level == ACK_ERROR:
        return Ack(id, fault=Fault.PERMANENT, reason="WhatsApp refused the message")
    return Ack(id, delivered=level >= _ACK_DEVICE) if level >= _ACK_SERVER else Skipped("empty")

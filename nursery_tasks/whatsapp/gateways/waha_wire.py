"""WAHA's frames and error bodies as our values, for its GOWS, NOWEB and WEBJS engines. No I/O."""

import re
from typing import Any

from nursery_tasks.runtime.payloads import parse_json
from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import (
    MAX_ID,
    MAX_NAME,
    MAX_TEXT,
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
from nursery_tasks.whatsapp.gateways.content import read_content, read_pin
from nursery_tasks.whatsapp.gateways.faults import quotable, refusal, status_fault
from nursery_tasks.whatsapp.gateways.loose_json import dig, number_at, text_at
from nursery_tasks.whatsapp.gateways.websocket import MAX_FRAME

# Not message.any, which repeats every inbound message.
EVENTS = "message,message.ack,message.ack.group,session.status"
NO_SESSION = LinkChange(LinkState.UNPAIRED, "WAHA has no such session; run `leadline pair`")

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
_ACK_ERROR, _ACK_SERVER, _ACK_DEVICE = -1, 1, 2
# {fromMe}_{chat}_{id}, then _{author} in groups. The chat may be either alias, so only the id identifies.
_FULL_ID = re.compile(r"(?:true|false)_[^@]*@[a-z.]+_(.+?)(?:_[0-9:]+@[a-z.]+)?")
_ENGINE_AUTHORS = (("Info", "Sender"), ("Info", "SenderAlt"), ("key", "participantAlt"))
_ENGINE_CHATS = (("Info", "Chat"), ("key", "remoteJid"))
_ENGINE_NAMES = (("Info", "PushName"), ("pushName",), ("notifyName",))
_ERROR_TEXTS = (("exception", "message"), ("exception", "details"), ("message",), ("error",))
_ERROR_CODES = (
    ("statusCode",),
    ("exception", "data"),
    ("exception", "status"),
    ("exception", "statusCode"),
    ("exception", "output", "statusCode"),
)
_HOPELESS = re.compile(r"no LID (?:found )?for|only in Plus version|not implemented by", re.IGNORECASE)


def read_frame(frame: str | bytes, session: str) -> Event:
    if len(frame) > MAX_FRAME:
        return Skipped("oversized")
    envelope = parse_json(frame)
    event, payload = text_at(envelope, "event"), dig(envelope, "payload")
    if not event:
        return Skipped("malformed")
    if event not in EVENTS.split(",") or dig(envelope, "session") != session:
        return Skipped("unknown_event")
    if event == "message":
        return read_message(payload)
    if event == "session.status":
        return read_link(payload) if text_at(payload, "status") else Skipped("malformed")
    return _read_ack(payload)


def read_link(session: Any) -> LinkChange:
    status = one_line(text_at(session, "status"), MAX_NAME)
    return _LINKS.get(status) or LinkChange(LinkState.CONNECTING, f"WAHA reports the status {status!r}")


def read_message(payload: Any) -> Inbound | Skipped:
    data = dig(payload, "_data")
    if dig(payload, "fromMe"):
        return Skipped("own")
    chats = (text_at(payload, "from"), *(text_at(data, *path) for path in _ENGINE_CHATS))
    if any(chat.endswith(("@broadcast", "@newsletter")) for chat in chats):
        return Skipped("broadcast")
    chat = ids.canonical(chats[0])
    aliases = _aliases(payload, chat) if chat else ()
    id, sent_at = raw_id(text_at(payload, "id")), number_at(payload, "timestamp")
    if not (chat and aliases and id and sent_at):
        return Skipped("malformed")

    # WAHA leaves `body` and `location` empty for some wrapped messages; the engine's copy has them.
    inner = read_content(dig(data, "Message") or dig(data, "message"))
    location, cards = dig(payload, "location"), dig(payload, "vCards")
    pin = read_pin(location, "latitude", "longitude") or inner.pin
    # WEBJS puts a pin's thumbnail, or a contact's vCard, in `body`.
    text = "" if location or cards else clean(text_at(payload, "body") or inner.text, MAX_TEXT)
    media = bool(dig(payload, "hasMedia") or cards or inner.media)
    if not (text.strip() or pin or media):
        return Skipped("empty")
    name = next(filter(None, (text_at(data, *path) for path in _ENGINE_NAMES)), "")
    return Inbound(
        id=id,
        chat=chat,
        aliases=aliases,
        sent_at=sent_at,
        name=one_line(name, MAX_NAME),
        text=text,
        pin=pin,
        live_pin=pin is not None and bool(dig(location, "live") or inner.live_pin),
        media=media,
    )


def raw_id(full_id: str) -> str:
    full_id = one_line(full_id, MAX_ID)
    match = _FULL_ID.fullmatch(full_id)
    return match[1] if match else full_id


def sent_id(result: Any) -> str:
    """The id in the result of a send: GOWS's shape, NOWEB's or WEBJS's. Empty when there is none."""
    return raw_id(text_at(result, "id") or text_at(result, "key", "id") or text_at(result, "id", "id"))


def was_refused(payload: Any) -> bool:
    return number_at(payload, "ack") == _ACK_ERROR


def read_error(status: int, body: Any, *private: str) -> GatewayError:
    """The meaning of a reply that is not 2xx. Its reason quotes none of the *private* texts."""
    if status in (401, 403):
        return KeyRejected()
    texts = [text for path in _ERROR_TEXTS for text in _texts(dig(body, *path))]
    text = "\n".join(texts)
    if refused := refusal(text, [status, *(number_at(body, *path) for path in _ERROR_CODES)]):
        return refused
    if _HOPELESS.search(text):
        fault = Fault.PERMANENT
    else:
        fault = Fault.OFFLINE if status == 422 else status_fault(status)
    words = f": {quotable(texts[0], *private)}" if texts else ""
    return GatewayError(fault, f"WAHA answered HTTP {status}{words}")


def _texts(field: Any) -> list[str]:
    """Validation errors come as a list."""
    return [text for text in (field if isinstance(field, list) else [field]) if isinstance(text, str)]


def _aliases(payload: Any, chat: str) -> tuple[str, ...]:
    data = dig(payload, "_data")
    if ids.is_group(chat):
        found = [text_at(payload, "participant"), text_at(payload, "author")]
    else:
        found = [chat, text_at(data, "key", "remoteJid"), text_at(data, "key", "remoteJidAlt")]
    found += [text_at(data, *path) for path in _ENGINE_AUTHORS]
    return tuple(dict.fromkeys(id for id in map(ids.canonical, found) if id and not ids.is_group(id)))


def _read_ack(payload: Any) -> Ack | Skipped:
    id, level = raw_id(text_at(payload, "id")), number_at(payload, "ack")
    if not id or level is None:
        return Skipped("malformed")
    if dig(payload, "fromMe") is False:
        return Skipped("empty")
    if was_refused(payload):
        return Ack(id, fault=Fault.PERMANENT, reason="WhatsApp refused the message")
    return Ack(id, delivered=level >= _ACK_DEVICE) if level >= _ACK_SERVER else Skipped("empty")

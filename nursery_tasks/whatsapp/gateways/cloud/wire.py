"""A webhook's body as our values, and our ids as Meta's. No I/O."""

import re
from collections.abc import Iterator
from typing import Any

from attrs import frozen

from nursery_tasks.runtime.payloads import parse_json
from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import (
    MAX_ID,
    MAX_NAME,
    MAX_TEXT,
    Ack,
    Fault,
    GatewayError,
    Inbound,
    Skipped,
)
from nursery_tasks.whatsapp.gateways.cloud.errors import read_failure
from nursery_tasks.whatsapp.gateways.content import read_pin
from nursery_tasks.whatsapp.gateways.loose_json import dig, number_at, text_at

_OUR_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
# "unsupported" is a poll, a view-once photo and the like: the person did write, and deserves an answer.
_MEDIA = ("image", "video", "audio", "sticker", "document", "contacts", "unsupported")
_TEXTS = (
    ("text", "body"),
    ("button", "text"),
    ("interactive", "button_reply", "title"),
    ("interactive", "list_reply", "title"),
    *((kind, "caption") for kind in _MEDIA),
)


@frozen
class Status:
    """News of one try. The ack has Meta's id for it, which we never learn if the reply to a send is lost."""

    ack: Ack
    our_id: str | None


Item = Inbound | Status | Skipped


def read_webhook(body: bytes) -> list[tuple[str, Item]]:
    """Everything in it, each with the phone-number id that it is for, or with none."""
    envelope = parse_json(body)
    if not text_at(envelope, "object"):
        return [("", Skipped("malformed"))]
    changes = [change for entry in _listed(envelope, "entry") for change in _listed(entry, "changes")]
    return [item for change in changes for item in _read_change(change)] or [("", Skipped("empty"))]


def address(chat: str) -> dict[str, str]:
    """The field that names *chat* in a send."""
    if ids.canonical(chat) == chat:
        if phone := ids.phone_of(chat):
            # Without the plus, Meta may put the business's own country code in front.
            return {"to": f"+{phone}"}
        if user := _user_id_of(chat):
            return {"recipient": user}
    raise GatewayError(Fault.PERMANENT, "the Cloud API writes only to a phone number or one of its user ids")


def _read_change(change: Any) -> Iterator[tuple[str, Item]]:
    value = dig(change, "value")
    number = text_at(value, "metadata", "phone_number_id")
    if dig(change, "field") != "messages":
        yield number, Skipped("unknown_event")
        return
    messages, contacts = _listed(value, "messages"), _listed(value, "contacts")
    by_id = {id: contact for contact in contacts for id in _ids(contact, "wa_id", "user_id")}
    for message in sorted(messages, key=lambda message: number_at(message, "timestamp") or 0):
        own = _ids(message, "from", "from_user_id")
        contact = next((by_id[id] for id in own if id in by_id), None)
        # Aliases merge accounts, so a contact is guessed only when nobody else can be meant.
        if not own and len(contacts) == 1:
            contact = contacts[0]
        yield number, _read_message(message, contact)
    for status in _listed(value, "statuses"):
        yield number, _read_status(status)


def _read_message(message: Any, contact: Any) -> Inbound | Skipped:
    if dig(message, "group_id"):
        return Skipped("unknown_event")
    found = dict.fromkeys(_ids(message, "from", "from_user_id") + _ids(contact, "wa_id", "user_id"))
    aliases = tuple(sorted(found, key=ids.is_lid))  # Every kind of message can go to a phone.
    id, sent_at = one_line(text_at(message, "id"), MAX_ID), number_at(message, "timestamp")
    if not (aliases and id and sent_at):
        return Skipped("malformed")
    text = clean(next(filter(None, (text_at(message, *path) for path in _TEXTS)), ""), MAX_TEXT)
    pin = read_pin(dig(message, "location"), "latitude", "longitude")
    media = text_at(message, "type") in _MEDIA
    if not (text.strip() or pin or media):
        return Skipped("empty")
    name = one_line(text_at(contact, "profile", "name"), MAX_NAME)
    return Inbound(id, aliases[0], aliases, sent_at, name, text, pin, media=media)


def _read_status(status: Any) -> Status | Skipped:
    id, word = one_line(text_at(status, "id"), MAX_ID), text_at(status, "status")
    if not (id and word):
        return Skipped("malformed")
    if word == "failed":
        fault, reason = read_failure(next(iter(_listed(status, "errors")), None))
        ack = Ack(id, fault=fault, reason=reason)
    elif word in ("sent", "delivered", "read", "played"):
        ack = Ack(id, delivered=word != "sent")
    else:
        return Skipped("unknown_event")
    echoed = text_at(status, "biz_opaque_callback_data")
    return Status(ack, echoed if _OUR_ID.fullmatch(echoed) else None)


def _ids(holder: Any, *keys: str) -> list[str]:
    """Phones and user ids differ in form, so either is read from any of the *keys*."""
    raws = (text_at(holder, key).removeprefix("+") for key in keys)
    found = (ids.canonical(f"{raw}@{'c.us' if raw.isdigit() else 'lid'}") for raw in raws)
    return [id for id in found if id and (ids.phone_of(id) or _user_id_of(id))]


def _user_id_of(id: str) -> str | None:
    return id.removesuffix("@lid") if ids.is_lid(id) and id[0].isalpha() else None


def _listed(holder: Any, key: str) -> list[Any]:
    found = dig(holder, key)
    return found if isinstance(found, list) else []

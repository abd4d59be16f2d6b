"""Evolution's events and stored messages as our values. No I/O."""

import re
from typing import Any

from attrs import evolve

from nursery_tasks.runtime.text import one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import (
    MAX_ID,
    MAX_NAME,
    Ack,
    Event,
    Fault,
    Inbound,
    LinkChange,
    LinkState,
    Skipped,
)
from nursery_tasks.whatsapp.gateways.baileys import authors_ids, read_inbound
from nursery_tasks.whatsapp.gateways.evolution.errors import NoInstance
from nursery_tasks.whatsapp.gateways.loose_json import dig, number_at, text_at

NEEDED = ("MESSAGES_UPSERT", "MESSAGES_UPDATE", "CONNECTION_UPDATE")
NO_INSTANCE = LinkChange(LinkState.UNPAIRED, str(NoInstance()))

_LINKS = {
    "open": LinkChange(LinkState.WORKING),
    "connecting": LinkChange(LinkState.CONNECTING, "Evolution is connecting, or waits for a phone to scan"),
    "close": LinkChange(LinkState.UNPAIRED, "the instance is closed or was logged out; run `leadline pair`"),
    "refused": LinkChange(LinkState.UNPAIRED, "no phone used the codes in time; run `leadline pair`"),
}
_DELIVERED = ("DELIVERY_ACK", "READ", "PLAYED")
# Global events cannot be filtered, and several of these come with every message.
_ROUTINE = re.compile(r"(?:chats|contacts|groups?|labels|messages|messaging|presence|qrcode|send)[.-]|call$")


def read_event(name: str, envelope: Any, instance: str) -> Event | None:
    """None for routine events of no use to us, and for those of other instances."""
    if not text_at(envelope, "instance"):
        return Skipped("malformed")
    if envelope["instance"] != instance:
        return None
    data = dig(envelope, "data")
    if name == "messages.upsert":
        return read_message(data)
    if name == "messages.update":
        return _read_ack(data)
    if name == "connection.update":
        return read_link(data) if text_at(data, "state") else Skipped("malformed")
    return None if _ROUTINE.match(name) else Skipped("unknown_event")


def read_link(connection: Any) -> LinkChange:
    state = one_line(text_at(connection, "state"), MAX_NAME)
    return _LINKS.get(state) or LinkChange(LinkState.CONNECTING, f"Evolution reports the state {state!r}")


def read_message(record: Any) -> Inbound | Skipped:
    if dig(record, "key", "fromMe"):
        return Skipped("own")
    message = read_inbound(record, time_of(record))
    if isinstance(message, Skipped):
        return message
    aliases = aliases_of(record)
    return evolve(
        message,
        chat=message.chat if ids.is_group(message.chat) else aliases[0],
        aliases=aliases,
        live_pin=message.pin is not None and message.live_pin,
    )


def time_of(record: Any) -> float | None:
    return number_at(record, "messageTimestamp") or number_at(record, "messageTimestamp", "low")


def aliases_of(record: Any) -> tuple[str, ...]:
    """The author's ids, the phone first.

    Live events lead with the phone and stored rows with the LID, and 2.3 can refuse to write to a LID.
    """
    return tuple(sorted(authors_ids(record), key=lambda id: (ids.is_lid(id), id)))


def was_refused(record: Any) -> bool:
    updates = dig(record, "MessageUpdate")
    return isinstance(updates, list) and any(dig(update, "status") == "ERROR" for update in updates)


def _read_ack(update: Any) -> Ack | Skipped | None:
    # Its messageId is a row in Evolution's database.
    id, status = one_line(text_at(update, "keyId"), MAX_ID), text_at(update, "status")
    if not id:
        return Skipped("malformed")
    if not dig(update, "fromMe"):
        return None
    if status == "ERROR":  # It has no code, so a restricted account looks like any other refusal.
        return Ack(
            id, fault=Fault.PERMANENT, reason="WhatsApp refused the message; Evolution does not say why"
        )
    return Ack(id, delivered=status in _DELIVERED) if status in ("SERVER_ACK", *_DELIVERED) else None

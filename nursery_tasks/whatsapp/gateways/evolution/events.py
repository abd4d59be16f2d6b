"""Evolution's events and stored messages as our values. No I/O."""

import re
import time
from typing import Any

from attrs import evolve, field, frozen

from nursery_tasks.runtime.payloads import camel_case, key, structure_or_empty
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
from nursery_tasks.whatsapp.gateways.baileys import Content, Key, Message, Part, Pointer, read_inbound
from nursery_tasks.whatsapp.gateways.evolution.errors import NoInstance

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


@frozen
class Envelope:
    instance: str = ""
    data: Any = None  # its class depends on the event


@frozen(field_transformer=camel_case)
class Update:
    """Of the connection's state, or of a message's status."""

    state: str = ""
    status: str = ""
    key_id: str = ""  # Its messageId is a row in Evolution's database.
    from_me: Any = None
    remote_jid: str = ""
    participant: str = ""
    message: Content = Content()


@frozen
class Record(Message):
    row_id: str = field(default="", metadata=key("id"))
    updates: list[Update] = field(factory=list, metadata=key("MessageUpdate"))

    @property
    def aliases(self) -> tuple[str, ...]:
        """The author's ids, the phone first.

        Live events lead with the phone and stored rows with the LID, and 2.3 can refuse to write to a LID.
        """
        return tuple(sorted(self.authors_ids, key=lambda id: (ids.is_lid(id), id)))


def read_event(name: str, payload: Any, instance: str) -> Event | None:
    """None for routine events of no use to us, and for those of other instances."""
    envelope = structure_or_empty(payload, Envelope)
    if envelope.instance != instance:
        return None if envelope.instance else Skipped("malformed")
    if name == "messages.upsert":
        return read_message(structure_or_empty(envelope.data, Record))
    update = structure_or_empty(envelope.data, Update)
    if name == "messages.update":
        edited = update.message.edited_message
        return _read_edit(update, edited) if edited and not update.from_me else _read_ack(update)
    if name == "connection.update":
        return read_link(update.state) if update.state else Skipped("malformed")
    return None if _ROUTINE.match(name) else Skipped("unknown_event")


def read_link(state: str) -> LinkChange:
    state = one_line(state, MAX_NAME)
    return _LINKS.get(state) or LinkChange(LinkState.CONNECTING, f"Evolution reports the state {state!r}")


def read_message(record: Record) -> Inbound | Skipped:
    message = Skipped("own") if record.key.from_me else read_inbound(record)
    if isinstance(message, Skipped):
        return message
    chat = message.chat if ids.is_group(message.chat) else record.aliases[0]
    return evolve(message, chat=chat, aliases=ids.spellings(record.aliases))


def read_stored_ack(record: Record) -> Ack | None:
    """The weightiest of a sent message's stored acks: a delivery, then a refusal, then the server's."""
    found = (_read_ack(evolve(one, key_id=record.message_id, from_me=True)) for one in record.updates)
    acks = [ack for ack in found if isinstance(ack, Ack)]
    return max(acks, key=lambda ack: (ack.delivered, bool(ack.fault)), default=None)


def _read_edit(update: Update, edited: Part) -> Inbound | Skipped:
    """Evolution gives an edit neither an id nor a time of its own."""
    change = Part(type="MESSAGE_EDIT", key=Pointer(update.key_id), edited_message=edited.message)
    key = Key(update.key_id, remote_jid=update.remote_jid, participant=update.participant)
    return read_message(Record(Content(protocol_message=change), message_timestamp=int(time.time()), key=key))


def _read_ack(update: Update) -> Ack | Skipped | None:
    id, status = one_line(update.key_id, MAX_ID), update.status
    if not id:
        return Skipped("malformed")
    if not update.from_me:
        return None
    if status == "ERROR":  # It has no code, so a restricted account looks like any other refusal.
        return Ack(
            id, fault=Fault.PERMANENT, reason="WhatsApp refused the message; Evolution does not say why"
        )
    return Ack(id, delivered=status in _DELIVERED) if status in ("SERVER_ACK", *_DELIVERED) else None

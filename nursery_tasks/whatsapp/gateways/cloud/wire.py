"""A webhook's body as our values, and our ids as Meta's. No I/O."""

import re
from collections.abc import Iterator
from typing import Any

from attrs import field, frozen

from nursery_tasks.runtime.payloads import (
    Records,
    key,
    parse_json,
    structure_or_empty,
)
from nursery_tasks.runtime.text import one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import (
    MAX_ID,
    Ack,
    Fault,
    GatewayError,
    Inbound,
    Item,
    Skipped,
    Status,
)
from nursery_tasks.whatsapp.gateways.cloud.errors import Error, read_failure
from nursery_tasks.whatsapp.gateways.inbound import Location, Reference, inbound

_OUR_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
# "unsupported" is a poll, a view-once photo and the like: the person did write, and deserves an answer.
_MEDIA = ("image", "video", "audio", "sticker", "document", "contacts", "unsupported")


@frozen
class Part:
    """Each kind of inner object fills one of these."""

    body: str = ""
    text: str = ""
    title: str = ""
    caption: str = ""
    name: str = ""
    phone_number_id: str = ""
    id: str = ""
    type: str = ""
    message_id: str = ""
    emoji: str = ""
    original_message_id: str = ""
    message: Any = None  # an edit's


@frozen
class Interactive:
    button_reply: Part = Part()
    list_reply: Part = Part()


@frozen
class Message:
    id: str = ""
    timestamp: float = 0
    type: str = ""
    sender: str = field(default="", metadata=key("from"))
    from_user_id: str = ""
    group_id: Any = None
    text: Part = Part()
    button: Part = Part()
    interactive: Interactive = Interactive()
    image: Part = Part()
    video: Part = Part()
    document: Part = Part()
    location: Location = Location()
    context: Part = Part()
    reaction: Part = Part()
    edit: Part = Part()
    unsupported: Part = Part()


@frozen
class Contact:
    wa_id: str = ""
    user_id: str = ""
    profile: Part = Part()


@frozen
class StatusNews:
    id: str = ""
    status: str = ""
    biz_opaque_callback_data: str = ""
    errors: list[Error] = field(factory=list)


@frozen
class Value:
    metadata: Part = Part()
    messages: Records = field(factory=lambda: Records([]))
    contacts: Records = field(factory=lambda: Records([]))
    statuses: Records = field(factory=lambda: Records([]))


@frozen
class Change:
    field: str = ""
    value: Value = Value()


@frozen
class Entry:
    changes: list[Change] = field(factory=list)


@frozen
class Envelope:
    object: str = ""
    entry: list[Entry] = field(factory=list)


def read_webhook(body: bytes) -> list[tuple[str, Item]]:
    """Everything in it, each with the phone-number id that it is for, or with none."""
    envelope = structure_or_empty(parse_json(body), Envelope)
    changes = [change for entry in envelope.entry for change in entry.changes]
    items = [(one.value.metadata.phone_number_id, item) for one in changes for item in _read_change(one)]
    items = [(id if id.isprintable() else "", item) for id, item in items]
    return items or [("", Skipped("empty" if envelope.object else "malformed"))]


def address(chat: str) -> dict[str, str]:
    """The field that names *chat* in a send."""
    if ids.canonical(chat) == chat:
        if phone := ids.phone_of(chat):
            # Without the plus, Meta may put the business's own country code in front.
            return {"to": f"+{phone}"}
        if user := _user_id_of(chat):
            return {"recipient": user}
    raise GatewayError(Fault.PERMANENT, "the Cloud API writes only to a phone number or one of its user ids")


def _read_change(change: Change) -> Iterator[Item]:
    if change.field != "messages":
        yield Skipped("unknown_event")
        return
    messages = [structure_or_empty(raw, Message) for raw in change.value.messages]
    contacts = [structure_or_empty(raw, Contact) for raw in change.value.contacts]
    by_id = {id: contact for contact in contacts for id in _ids(contact.wa_id, contact.user_id)}
    for message in sorted(messages, key=lambda message: message.timestamp):
        own = _ids(message.sender, message.from_user_id)
        # Aliases merge accounts, so a contact is guessed only when nobody else can be meant.
        guess = contacts[0] if not own and len(contacts) == 1 else Contact()
        yield _read_message(message, next((by_id[id] for id in own if id in by_id), guess))
    for raw in change.value.statuses:
        yield _read_status(structure_or_empty(raw, StatusNews))


def _read_message(message: Message, contact: Contact) -> Inbound | Skipped:
    if message.group_id:
        return Skipped("unknown_event")
    found = dict.fromkeys(_ids(message.sender, message.from_user_id, contact.wa_id, contact.user_id))
    aliases = tuple(sorted(found, key=ids.is_lid))  # Every kind of message can go to a phone.
    reference = Reference(message.context.id)
    if message.type == "reaction":
        reference = Reference(message.reaction.message_id, emoji=message.reaction.emoji)
    elif "edit" in (message.type, message.unsupported.type):
        reference = Reference(message.edit.original_message_id, edit=True)
    text = _text_of(structure_or_empty(message.edit.message, Message) if reference.edit else message)
    said = contact.profile.name, text, message.location, message.type in _MEDIA, reference
    return inbound(message.id, next(iter(aliases), None), aliases, message.timestamp, *said)


def _text_of(message: Message) -> str:
    chosen = message.interactive.button_reply.title or message.interactive.list_reply.title
    caption = message.image.caption or message.video.caption or message.document.caption
    return message.text.body or message.button.text or chosen or caption


def _read_status(status: StatusNews) -> Status | Skipped:
    id, word = one_line(status.id, MAX_ID), status.status
    if not (id and word):
        return Skipped("malformed")
    if word == "failed":
        fault, reason = read_failure(next(iter(status.errors), Error()))
        ack = Ack(id, fault=fault, reason=reason)
    elif word in ("sent", "delivered", "read", "played"):
        ack = Ack(id, delivered=word != "sent")
    else:
        return Skipped("unknown_event")
    echoed = status.biz_opaque_callback_data
    return Status(ack, echoed if _OUR_ID.fullmatch(echoed) else None)


def _ids(*given: str) -> list[str]:
    """Phones and user ids differ in form, so either is read from any field."""
    raws = (raw.removeprefix("+") for raw in given)
    found = (ids.canonical(f"{raw}@{'c.us' if raw.isdigit() else 'lid'}") for raw in raws)
    return [id for id in found if id and (ids.phone_of(id) or _user_id_of(id))]


def _user_id_of(id: str) -> str | None:
    return id.removesuffix("@lid") if ids.is_lid(id) and id[0].isalpha() else None

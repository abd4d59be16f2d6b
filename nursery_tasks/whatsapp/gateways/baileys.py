"""WhatsApp's own message object, as the gateways built on Baileys or whatsmeow pass it on. No I/O."""

from typing import Any

from attrs import field, frozen

from nursery_tasks.runtime.payloads import camel_case, key, structure_or_empty
from nursery_tasks.runtime.text import one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import MAX_ID, Inbound, Skipped
from nursery_tasks.whatsapp.gateways.faults import checked_recipient
from nursery_tasks.whatsapp.gateways.inbound import BROADCASTS, Location, Reference, inbound, people_among

_MAX_WRAPPERS = 5
_EDIT = "MESSAGE_EDIT"  # Enums come by name or by number.


@frozen(field_transformer=camel_case)
class Pointer:
    """At another message: a key has its id, and a quote's context its stanza id."""

    id: str = ""
    stanza_id: str = ""


@frozen(field_transformer=camel_case)
class Part:
    """Each kind of part fills a few of these."""

    text: str = ""
    caption: str = ""
    degrees_latitude: float | None = None
    degrees_longitude: float | None = None
    is_live: bool = False
    message: Any = None  # a wrapper's, read only to a bounded depth
    context_info: Pointer = Pointer()
    key: Pointer = Pointer()
    type: str = ""
    secret_enc_type: str = ""
    edited_message: Any = None


@frozen(field_transformer=camel_case)
class Content:
    conversation: str = ""
    extended_text_message: Part = Part()
    location_message: Part = Part()
    live_location_message: Part | None = None
    image_message: Part | None = None
    video_message: Part | None = None
    ptv_message: Part | None = None
    audio_message: Part | None = None
    sticker_message: Part | None = None
    document_message: Part | None = None
    contact_message: Part | None = None
    contacts_array_message: Part | None = None
    ephemeral_message: Part | None = None
    view_once_message: Part | None = None
    view_once_message_v2: Part | None = None
    view_once_message_v2_extension: Part | None = None
    document_with_caption_message: Part | None = None
    reaction_message: Part | None = None
    edited_message: Part | None = None
    protocol_message: Part = Part()
    secret_encrypted_message: Part = Part()  # The gateway could not open it.

    def unwrapped(self, depth: int = _MAX_WRAPPERS) -> "Content":
        once = self.view_once_message or self.view_once_message_v2 or self.view_once_message_v2_extension
        wrapper = self.ephemeral_message or once or self.document_with_caption_message or self.edited_message
        if not (wrapper and wrapper.message and depth):
            return self
        return structure_or_empty(wrapper.message, Content).unwrapped(depth - 1)

    @property
    def media(self) -> Part | None:
        captioned = self.image_message or self.video_message or self.document_message or self.ptv_message
        cards = self.contact_message or self.contacts_array_message
        return captioned or self.audio_message or self.sticker_message or cards

    @property
    def reference(self) -> Reference:
        if reaction := self.reaction_message:
            return Reference(reaction.key.id, emoji=reaction.text)
        if self.protocol_message.type in ("14", _EDIT):
            return Reference(self.protocol_message.key.id, edit=True)
        if self.secret_encrypted_message.secret_enc_type in ("2", _EDIT):
            return Reference(edit=True)
        return Reference((self.media or self.extended_text_message).context_info.stanza_id)

    @property
    def text(self) -> str:
        edited = self.protocol_message.edited_message
        return (structure_or_empty(edited, Content).unwrapped() if edited else self).own_text

    @property
    def own_text(self) -> str:
        return self.conversation or self.extended_text_message.text or (self.media or Part()).caption

    @property
    def location(self) -> Location:
        part = self.live_location_message or self.location_message
        live = part.is_live or part is self.live_location_message
        return Location(part.degrees_latitude, part.degrees_longitude, live)


@frozen(field_transformer=camel_case)
class Key:
    id: str = ""
    from_me: Any = None  # In any spelling: an answer to our own message would start a loop.
    remote_jid: str = ""
    remote_jid_alt: str = ""
    participant: str = ""
    participant_alt: str = ""


@frozen
class ProtobufLong:
    low: float = 0


@frozen(field_transformer=camel_case)
class Message:
    message: Content = Content()
    push_name: str = ""
    message_timestamp: float = 0
    long_timestamp: ProtobufLong = field(default=ProtobufLong(), metadata=key("messageTimestamp"))
    key: Key = Key()
    context_info: Pointer = Pointer()  # Evolution moves it out of the message.

    @property
    def message_id(self) -> str:
        return one_line(self.key.id, MAX_ID)

    @property
    def sent_at(self) -> float:
        return self.message_timestamp or self.long_timestamp.low

    @property
    def authors_ids(self) -> tuple[str, ...]:
        if ids.is_group(ids.canonical(self.key.remote_jid) or ""):
            return people_among(self.key.participant, self.key.participant_alt)
        return people_among(self.key.remote_jid, self.key.remote_jid_alt)


def read_inbound(message: Message) -> Inbound | Skipped:
    if message.key.remote_jid.endswith(BROADCASTS):
        return Skipped("broadcast")
    content, chat = message.message.unwrapped(), ids.canonical(message.key.remote_jid)
    reference = content.reference
    if reference == Reference():
        reference = Reference(message.context_info.stanza_id)
    said = message.push_name, content.text, content.location, bool(content.media), reference
    return inbound(message.key.id, chat, message.authors_ids, message.sent_at, *said)


def jid(chat: str) -> str:
    """*chat* as Baileys spells it. Never bare digits: Evolution rewrites those by rules of its own."""
    return checked_recipient(chat).replace("@c.us", "@s.whatsapp.net")

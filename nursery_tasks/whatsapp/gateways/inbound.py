"""What makes a message one to act on, whichever gateway brought it. No I/O."""

import re
import zlib

from attrs import evolve, frozen

from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import MAX_ID, MAX_NAME, MAX_TEXT, Inbound, Skipped

BROADCASTS = ("@broadcast", "@newsletter")
_THUMBS_UP = re.compile("👍[\U0001f3fb-\U0001f3ff\ufe0f]*")


@frozen
class Reference:
    """The earlier message that this one quotes, reacts to or edits."""

    id: str = ""
    emoji: str | None = None  # a reaction's; empty when it is taken back
    edit: bool = False


@frozen
class Location:
    latitude: float | None = None
    longitude: float | None = None
    live: bool = False

    @property
    def pin(self) -> tuple[float, float] | None:
        if self.latitude is None or self.longitude is None:
            return None
        on_earth = abs(self.latitude) <= 90 and abs(self.longitude) <= 180
        return (self.latitude, self.longitude) if on_earth else None


def inbound(
    id: str,
    chat: str | None,
    aliases: tuple[str, ...],
    sent_at: float,
    name: str,
    text: str,
    location: Location,
    media: bool,
    reference: Reference,
) -> Inbound | Skipped:
    id, text, pin = one_line(id, MAX_ID), clean(text, MAX_TEXT), location.pin
    if not (id and chat and aliases and sent_at):
        return Skipped("malformed")
    other = one_line(reference.id, MAX_ID)
    message = Inbound(id, chat, ids.spellings(aliases), sent_at, one_line(name, MAX_NAME))
    if reference.emoji is not None:
        if not (other and _THUMBS_UP.fullmatch(reference.emoji)):
            return Skipped("empty")
        return evolve(message, text="👍", refers_to=other, reaction=True)
    if reference.edit:
        # Under the id of the message that it changes, it would be taken for a repeat.
        own_id = f"{id}:{zlib.crc32(f'{sent_at} {text}'.encode()):x}" if id == other else id
        return evolve(message, id=own_id, text=text, edit=True)
    if not (text.strip() or pin or media):
        return Skipped("empty")
    live = pin is not None and location.live
    return evolve(message, text=text, pin=pin, live_pin=live, media=media, refers_to=other)


def people_among(*raw_ids: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(id for id in map(ids.canonical, raw_ids) if id and not ids.is_group(id)))

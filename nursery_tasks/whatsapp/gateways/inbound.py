"""What makes a message one to act on, whichever gateway brought it. No I/O."""

from attrs import frozen

from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import MAX_ID, MAX_NAME, MAX_TEXT, Inbound, Skipped

BROADCASTS = ("@broadcast", "@newsletter")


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
) -> Inbound | Skipped:
    id, text, pin = one_line(id, MAX_ID), clean(text, MAX_TEXT), location.pin
    if not (id and chat and aliases and sent_at):
        return Skipped("malformed")
    if not (text.strip() or pin or media):
        return Skipped("empty")
    live = pin is not None and location.live
    return Inbound(id, chat, aliases, sent_at, one_line(name, MAX_NAME), text, pin, live, media)


def people_among(*raw_ids: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(id for id in map(ids.canonical, raw_ids) if id and not ids.is_group(id)))

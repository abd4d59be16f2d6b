"""Baileys' messages and ids, which the built-in bridge and Evolution both pass on as they are. No I/O."""

from typing import Any

from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import MAX_ID, MAX_NAME, MAX_TEXT, Inbound, Skipped
from nursery_tasks.whatsapp.gateways.content import read_content
from nursery_tasks.whatsapp.gateways.faults import checked_recipient
from nursery_tasks.whatsapp.gateways.loose_json import dig, text_at


def read_inbound(message: Any, sent_at: float | None) -> Inbound | Skipped:
    if text_at(message, "key", "remoteJid").endswith(("@broadcast", "@newsletter")):
        return Skipped("broadcast")
    id, chat, aliases = id_of(message), _chat_of(message), authors_ids(message)
    if not (chat and aliases and id and sent_at):
        return Skipped("malformed")
    content = read_content(dig(message, "message"))
    text = clean(content.text, MAX_TEXT)
    if not (text.strip() or content.pin or content.media):
        return Skipped("empty")
    name = one_line(text_at(message, "pushName"), MAX_NAME)
    return Inbound(id, chat, aliases, sent_at, name, text, content.pin, content.live_pin, content.media)


def id_of(message: Any) -> str:
    return one_line(text_at(message, "key", "id"), MAX_ID)


def authors_ids(message: Any) -> tuple[str, ...]:
    field = "participant" if ids.is_group(_chat_of(message)) else "remoteJid"
    found = (ids.canonical(text_at(message, "key", name)) for name in (field, f"{field}Alt"))
    return tuple(dict.fromkeys(id for id in found if id and not ids.is_group(id)))


def jid(chat: str) -> str:
    """*chat* as Baileys spells it. Never bare digits: Evolution rewrites those by rules of its own."""
    return checked_recipient(chat).replace("@c.us", "@s.whatsapp.net")


def _chat_of(message: Any) -> str:
    return ids.canonical(text_at(message, "key", "remoteJid")) or ""

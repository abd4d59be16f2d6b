"""WhatsApp ids in one spelling: ``digits@c.us`` (a phone), ``digits@lid`` (a hidden id), ``...@g.us``.

A LID's digits look like a phone number and are not one. The Cloud API's user ids are hidden ids too, and keep
their country: ``US.digits@lid``.
"""

import re
import secrets

from nursery_tasks.runtime.text import fold

_PERSON = re.compile(r"([0-9]{1,20})(?:[._][0-9]{1,3})?(?::[0-9]{1,5})?@(c\.us|s\.whatsapp\.net|lid)")
_CLOUD_USER = re.compile(r"([A-Za-z]{2})\.([0-9A-Za-z]{1,128})@lid")
_GROUP = re.compile(r"[0-9]{1,30}(?:-[0-9]{1,20})?@g\.us")
# Numbers copied from a phone carry typographic dashes and invisible direction marks.
_DECORATION = re.compile(r"[\s()./\-\u2010-\u2015\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_INTERNATIONAL = re.compile(r"(?:\+|00|011)?([1-9][0-9]{6,14})")
# "(555) 555-0101" lacks its country code. Read as +55 it would name a stranger, perhaps as an admin.
_NORTH_AMERICAN = re.compile(r"\(?[2-9]\d\d(?:\) ?|[ .-])\d{3}[ .-]\d{4}")
_PRIVATE = re.compile(
    r"""
      (?P<date> \d{4}-\d\d-\d\d (?!\d) )
    | \d[\d-]{4,40} (?= (?::\d{1,5})? (?:@|%40) (?:c\.us|s\.whatsapp\.net|lid|g\.us) )
    | \+ \d (?:[ ().-]{0,2}\d){6,17}
    | (?<![^\W_]) (?<!\d\.) (?: \d{7,} | \d (?:[ ()-]{0,2}\d){9,17} | \d{3}\.\d{3}\.\d{4} )
      (?! [^\W_] | \.\d )
    """,
    re.VERBOSE,
)
_SHOWN_DIGITS = 4
# The Cloud API's message ids begin with the person's number, in Base64.
_CLOUD_MESSAGE = re.compile(r"\bwamid\.[\w+/=-]+(?=[\w+/=-]{12})")


def canonical(raw: str) -> str | None:
    """*raw* in our spelling; None for stories, broadcasts, channels and kinds that we do not know."""
    if user := _CLOUD_USER.fullmatch(raw.strip()):
        return f"{user[1].upper()}.{user[2]}@lid"
    raw = raw.strip().lower()
    if person := _PERSON.fullmatch(raw):
        return f"{person[1]}@{'lid' if person[2] == 'lid' else 'c.us'}"
    return raw if _GROUP.fullmatch(raw) else None


def is_group(id: str) -> bool:
    return id.endswith("@g.us")


def is_lid(id: str) -> bool:
    return id.endswith("@lid")


def phone_of(id: str) -> str | None:
    """The digits of a phone id, country code first and without a plus."""
    return id.removesuffix("@c.us") if id.endswith("@c.us") else None


def from_typed(text: str) -> str | None:
    """The id for a gateway id or a phone number however typed. The number needs its country code."""
    text = fold(text).strip()
    if "@" in text:
        return canonical(text.removeprefix("+"))
    if _NORTH_AMERICAN.fullmatch(text):
        return None
    # "+44 (0)20 ..." shows a trunk prefix that is not dialled from abroad.
    number = _INTERNATIONAL.fullmatch(_DECORATION.sub("", text.replace("(0)", "")))
    return f"{number[1]}@c.us" if number else None


def new_message_id() -> str:
    """An id in the form that WhatsApp Web gives its own messages."""
    return "3EB0" + secrets.token_hex(9).upper()


def masked(text: str) -> str:
    """*text* with all but the last digits of its phone numbers and ids hidden."""
    return _PRIVATE.sub(_mask, _CLOUD_MESSAGE.sub("wamid.***", text))


def _mask(match: re.Match[str]) -> str:
    return match["date"] or "***" + "".join(filter(str.isdigit, match[0]))[-_SHOWN_DIGITS:]

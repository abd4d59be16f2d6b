"""Reads WhatsApp ids and typed phone numbers, in ADMINS and everywhere else."""

import re
import unicodedata

_PERSON = re.compile(r"([0-9]{1,20})(?:[._][0-9]{1,3})?(?::[0-9]{1,5})?@(c\.us|s\.whatsapp\.net|lid)")
_CLOUD_USER = re.compile(r"([A-Za-z]{2})\.([0-9A-Za-z]{1,128})@(?i:lid)")
_GROUP = re.compile(r"[0-9]{1,30}(?:-[0-9]{1,20})?@g\.us")
# Numbers copied from a phone carry typographic dashes and invisible direction marks.
_DECORATION = re.compile(r"[\s()./\-\u2010-\u2015\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_INTERNATIONAL = re.compile(r"(?:\+|00|011)?([1-9][0-9]{6,14})")
# "(555) 555-0101" lacks its country code. Read as +55 it would name a stranger, perhaps as an admin.
_NORTH_AMERICAN = re.compile(r"\(?[2-9]\d\d(?:\) ?|[ .-])\d{3}[ .-]\d{4}")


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


def from_typed(text: str) -> str | None:
    """The id for a gateway id or a phone number however typed. The number needs its country code."""
    text = "".join(str(unicodedata.decimal(c, c)) for c in unicodedata.normalize("NFKC", text)).strip()
    if "@" in text:
        return canonical(text.removeprefix("+"))
    if _NORTH_AMERICAN.fullmatch(text):
        return None
    # "+44 (0)20 ..." shows a trunk prefix that is not dialled from abroad.
    number = _INTERNATIONAL.fullmatch(_DECORATION.sub("", text.replace("(0)", "")))
    return f"{number[1]}@c.us" if number else None

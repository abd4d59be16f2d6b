"""Reads WhatsApp ids and typed phone numbers, in ADMINS and everywhere else."""

import re
import unicodedata
from collections.abc import Iterable

_PERSON = re.compile(r"([0-9]{1,20})(?:[._][0-9]{1,3})?(?::[0-9]{1,5})?@(c\.us|s\.whatsapp\.net|lid)")
_CLOUD_USER = re.compile(r"([A-Za-z]{2})\.([0-9A-Za-z]{1,128})@(?i:lid)")
_GROUP = re.compile(r"[0-9]{1,30}(?:-[0-9]{1,20})?@g\.us")
# Numbers copied from a phone carry typographic dashes and invisible direction marks.
_DECORATION = re.compile(r"[\s()./\-\u2010-\u2015\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_INTERNATIONAL = re.compile(r"(?:\+|00|011)?([1-9][0-9]{6,14})")
# "(555) 555-0101" lacks its country code. Read as +55 it would name a stranger, perhaps as an admin.
_NORTH_AMERICAN = re.compile(r"\(?[2-9]\d\d(?:\) ?|[ .-])\d{3}[ .-]\d{4}")
# What stands before a mobile's optional digit, the digit, and what follows. In Brazil 2-5 begin landlines.
_OPTIONAL_DIGITS = (
    ("55[1-9]{2}", "9", "[6-9][0-9]{7}"),
    ("52", "1", "[2-9][0-9]{9}"),
    ("54", "9", "[1-3][0-9]{9}"),
)
# Argentina and Brazil, with a prefix that is dialled only at home: 0, or the 15 after an area code.
_DIALLED_AT_HOME = re.compile(r"\+?(5[45]0[0-9]{10,13}|54[0-9]{2,4}15[0-9]{6,8}(?<=[0-9]{14}))")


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
    text = _DECORATION.sub("", text.replace("(0)", ""))
    if local := _DIALLED_AT_HOME.fullmatch(text):
        import phonenumbers

        phone = phonenumbers.parse(f"+{local[1]}")
        text = f"{phone.country_code}{phone.national_number}"
    number = _INTERNATIONAL.fullmatch(text)
    return f"{number[1]}@c.us" if number else None


def other_spelling(digits: str) -> str | None:
    """A mobile number of Brazil, Mexico or Argentina, without its optional digit or with it."""
    for head, digit, tail in _OPTIONAL_DIGITS:
        if found := re.fullmatch(f"({head})({digit}?)({tail})", digits):
            return found[1] + ("" if found[2] else digit) + found[3]
    return None


def spellings(ids: Iterable[str]) -> tuple[str, ...]:
    """*ids*, and after them the other spellings of their phones."""
    given = list(ids)
    others = (other_spelling(id.removesuffix("@c.us")) for id in given if id.endswith("@c.us"))
    return tuple(dict.fromkeys([*given, *(f"{other}@c.us" for other in others if other)]))

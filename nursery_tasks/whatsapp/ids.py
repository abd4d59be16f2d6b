"""WhatsApp ids in one spelling: ``digits@c.us`` (a phone), ``digits@lid`` (a hidden id), ``...@g.us``.

A LID's digits look like a phone number and are not one. The Cloud API's user ids are hidden ids too, and keep
their country: ``US.digits@lid``.
"""

import re
import secrets

from config.whatsapp_ids import canonical, from_typed, is_group, other_spelling, spellings

__all__ = [
    "canonical",
    "from_typed",
    "is_group",
    "is_lid",
    "masked",
    "new_message_id",
    "other_spelling",
    "phone_of",
    "spellings",
]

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


def is_lid(id: str) -> bool:
    return id.endswith("@lid")


def phone_of(id: str) -> str | None:
    """The digits of a phone id, country code first and without a plus."""
    return id.removesuffix("@c.us") if id.endswith("@c.us") else None


def new_message_id() -> str:
    """An id in the form that WhatsApp Web gives its own messages."""
    return "3EB0" + secrets.token_hex(9).upper()


def masked(text: str) -> str:
    """*text* with all but the last digits of its phone numbers and ids hidden."""
    return _PRIVATE.sub(_mask, _CLOUD_MESSAGE.sub("wamid.***", text))


def _mask(match: re.Match[str]) -> str:
    return match["date"] or "***" + "".join(filter(str.isdigit, match[0]))[-_SHOWN_DIGITS:]

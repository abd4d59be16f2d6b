"""Making outside text safe to store, log and compare."""

import re
import unicodedata
from collections.abc import Iterable

# Postgres refuses NUL and lone surrogates; the other control characters steer terminals.
_UNSTORABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def clean(text: str, limit: int | None = None) -> str:
    """*text* without control characters (tabs and newlines stay), cut to *limit* characters."""
    text = text[:limit]
    return text if text.isprintable() else _UNSTORABLE.sub("", text)


def one_line(text: str, limit: int) -> str:
    return " ".join(clean(text, limit).split())


def fold(text: str) -> str:
    """*text* for comparing: lower case, no accents, every script's digits as ASCII."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(
        str(unicodedata.decimal(letter, letter)) for letter in letters if not unicodedata.combining(letter)
    )


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        # A short secret is also a piece of ordinary words, so only where it stands alone.
        if len(secret) >= 8:
            text = text.replace(secret, "[secret]")
        elif secret in text:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[secret]", text)
    return text

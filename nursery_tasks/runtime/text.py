"""Making outside text safe to store, log and compare, and writing counts."""

import re
import unicodedata
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterable
from functools import lru_cache
from itertools import product

# Postgres refuses NUL and lone surrogates; the other control characters steer terminals.
_UNSTORABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# For a character class: the soft hyphen, spaces of no width, and the marks that steer right-to-left text.
# Pasted text brings them along. The two joiners are not among them, since Persian spells with one.
INVISIBLE = "\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
JOINERS = "\u200c\u200d"
_INVISIBLE = re.compile(f"[{INVISIBLE}]")


def clean(text: str, limit: int | None = None) -> str:
    """*text* without control characters (tabs and newlines stay), cut to *limit* characters."""
    text = text[:limit]
    return text if text.isprintable() else _UNSTORABLE.sub("", text)


def visible(text: str) -> str:
    return _INVISIBLE.sub("", text)


def one_line(text: str, limit: int) -> str:
    return " ".join(clean(text, limit).split())


def counted(number: int, one: str, many: str = "") -> str:
    """In English: "1 lead", "1,200 leads"."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def fold(text: str) -> str:
    """*text* for comparing: lower case, no accents, every script's digits as ASCII."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(
        str(unicodedata.decimal(letter, letter)) for letter in letters if not unicodedata.combining(letter)
    )


def redact(text: str, secrets: Iterable[str]) -> str:
    """Also where a secret is quoted for a URL, JSON or HTML, or is in base64 or hex."""
    for secret in secrets:
        if len(text) >= len(secret):
            text = _spellings(secret).sub("[secret]", text)
    return text


@lru_cache(maxsize=64)
def _spellings(secret: str) -> re.Pattern[str]:
    quoted = "".join(map(_quoted, secret))
    # A short secret is also a piece of ordinary words, so only where it stands alone.
    if len(secret) < 8:
        return re.compile(rf"(?<!\w){quoted}(?!\w)")
    raw = secret.encode(errors="replace")
    encoded = [raw.hex(), raw.hex().upper()]
    for encode, shift in product((b64encode, urlsafe_b64encode), range(3)):
        # Inside a longer text, the letters at either end depend on its neighbours too.
        letters = encode(bytes(shift) + raw).decode()[(shift * 4 + 2) // 3 : (shift + len(raw)) * 4 // 3]
        encoded.append("".join(letter if letter.isalnum() else _quoted(letter) for letter in letters))
    return re.compile("|".join([quoted, *dict.fromkeys(encoded)]))


def _quoted(letter: str) -> str:
    code = ord(letter)
    percent = "".join(f"%(?:25){{0,2}}{byte:02x}" for byte in letter.encode(errors="replace"))
    escapes = rf"{percent}|\\{{1,4}}(?:u{code:04x}|x{code:02x})|&#0*{code};|&#x0*{code:x};"
    if letter.isascii() and letter.isalnum():
        return f"(?:{letter}|(?i:{escapes}))"
    # A form writes a space as a plus, and reads a plus as a space.
    plain = "[ +]|%20" if letter in " +" else re.escape(letter)
    return rf"(?:(?i:{escapes})|&\w{{2,8}};|\\{{0,3}}(?:{plain}))"

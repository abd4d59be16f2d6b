"""A message that is taken apart by patterns written for folded text, while what is left stays as typed."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from nursery_tasks.chat.parsing.vocabulary import any_phrase
from nursery_tasks.runtime.text import INVISIBLE, JOINERS, fold, one_line

MAX_TEXT = 500
# What the share buttons of maps give. None of these links holds a position.
SHORT_MAP_LINKS = r"(?:maps\.app\.)?goo\.gl|share\.google|g\.co/kgs|g\.page|maps\.apple|osm\.org/go"
LINK = re.compile(
    r"(?<![^\s:,(<])(?:https?://|geo:|www\.|google\.[a-z.]+/maps|maps\.(?:google|apple)\.[a-z.]+/"
    rf"|(?:{SHORT_MAP_LINKS})/)\S+",
    re.IGNORECASE,
)

_PUNCTUATION = {
    "،": ",",
    "؛": ";",
    "؟": "?",
    "٫": ".",
    "’": "'",
    "ة": "ه",
    "ى": "ي",
    "、": ",",
    "，": ",",
    "。": ".",
}
_INVISIBLE = re.compile(f"[{INVISIBLE}{JOINERS}\u064b-\u0652\u0640\ufe0f]")


def tidy(text: str) -> str:
    """*text* on one line, within MAX_TEXT, without invisible marks; a line break counts as a comma."""
    lines = filter(None, map(str.strip, text.strip()[:MAX_TEXT].splitlines()))
    return one_line(unicodedata.normalize("NFC", _INVISIBLE.sub("", ", ".join(lines))), MAX_TEXT)


@lru_cache(maxsize=1024)
def _fold_letter(letter: str) -> str:
    folded = _PUNCTUATION.get(letter) or fold(letter)
    return folded if len(folded) == 1 else letter


def fold_letters(text: str) -> str:
    """*text* folded letter for letter, so that a position in one is the same position in the other."""
    return "".join(map(_fold_letter, text))


def pattern(source: str) -> re.Pattern[str]:
    """Compile *source* for folded text, without its line breaks. @name is that phrase in any language."""
    source = re.sub(r"@([a-z_]+)", lambda name: any_phrase(name[1]), re.sub(r"\n *", "", source))
    return re.compile("".join(c if c.isascii() else _fold_letter(c) for c in source))


class Wording:
    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())

    def take(self, wanted: re.Pattern[str]) -> re.Match[str] | None:
        """Remove the first match of *wanted*, and return it."""
        found = wanted.search(fold_letters(self.text))
        if found:
            self.cut(*found.span())
        return found

    def cut(self, start: int, end: int) -> None:
        self.text = " ".join(f"{self.text[:start]} {self.text[end:]}".split())

    def replace(self, found: re.Match[str], words: str) -> None:
        self.text = " ".join(f"{self.text[: found.start()]} {words} {self.text[found.end() :]}".split())

    def take_all(self, wanted: re.Pattern[str]) -> list[re.Match[str]]:
        """Take until nothing matches; *wanted* must not match empty text."""
        return list(iter(lambda: self.take(wanted), None))


def without(text: str, unwanted: re.Pattern[str]) -> str:
    wording = Wording(text)
    wording.take_all(unwanted)
    return wording.text


def between(text: str, joints: Iterable[re.Match[str]]) -> list[str]:
    edges = [0, *(edge for joint in joints for edge in joint.span()), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def split(text: str, separator: re.Pattern[str]) -> list[str]:
    return [part.strip() for part in between(text, separator.finditer(fold_letters(text))) if part.strip()]

"""Entries that stand for every postcode with a given beginning: ``803*``, ``803xx``, ``SW*``."""

import re
from functools import lru_cache

from nursery_tasks.places.postcodes.formats import format_of
from nursery_tasks.runtime.text import fold

ANY = "*"

# X is a letter in some codes, so it stands for a digit only after digits alone.
_PREFIX = re.compile(r"([A-Z\d][A-Z\d -]{0,8}?)[ -]?(?:[*?%#]+|_{2,}|\.{3})|(\d{1,7})[ -]?X[X -]*")
_DUTCH = re.compile(r"[1-9]\d{3} ?XX")
_LETTERED = re.compile(r"[A-Z]{1,2}(?:\d[A-Z\d]?(?: ?\d[A-Z]?)?)?")
# A beginning is real if one of these makes a whole code of it.
_ENDINGS = [digit * count for digit in "10" for count in range(9)] + [
    shape[start:] for shape in ("1A1A1", "111AA") for start in range(5)
]


def stem_of(typed: str, country: str | None = None) -> str | None:
    """What stands before the wildcard. None if *typed* is no prefix of *country*'s codes."""
    text = fold(typed[:40]).upper().strip(" \"'‘’“”")
    if not (match := _PREFIX.fullmatch(text)) or (country in (None, "NL") and _DUTCH.fullmatch(text)):
        return None
    stem = match[1] or match[2]
    if (digits := re.sub("[ -]", "", stem)).isdecimal():
        stem = digits
    elif not _LETTERED.fullmatch(stem):
        return None
    return stem if country is None or _begins_a_code(stem, country) else None


@lru_cache(maxsize=1024)
def _begins_a_code(stem: str, country: str) -> bool:
    form = format_of(country)
    return form is not None and any(form.pattern.fullmatch(form.tidy(stem + end)) for end in _ENDINGS)

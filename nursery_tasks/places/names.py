"""The one spelling under which a name is filed and looked up."""

import re
from functools import lru_cache

from nursery_tasks.runtime.text import fold

_LETTERS = str.maketrans(
    {"ة": "ه", "ى": "ي", "ł": "l", "ø": "o", "ı": "i", "đ": "d", "œ": "oe", "æ": "ae"}
    | dict.fromkeys("'’‘ʻʼ`ـ", "")
)
_SHORT = {"saint": "st", "sainte": "ste", "fort": "ft", "mount": "mt"}


@lru_cache(maxsize=512)
def name_key(name: str) -> str:
    """The same for "St. Louis" and "saint-louis", and for Arabic with or without its marks."""
    return " ".join(_SHORT.get(word, word) for word in re.findall(r"[^\W_]+", fold(name).translate(_LETTERS)))


@lru_cache(maxsize=8192)
def singular(word: str) -> str:
    """Of a word in a key. Not always a real word, but the same for both numbers, in most languages."""
    word = re.sub(r"(?<=\w\w[^s])s$|^ال(?=\w{3})", "", word)
    return re.sub(r"(?<=\w{4})e$|(?<=[sx])e$", "", re.sub(r"(?<=\w\w)ie$", "y", word))


def singulars(name: str) -> list[str]:
    return [singular(word) for word in name_key(name).split()]

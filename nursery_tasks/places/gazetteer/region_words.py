"""The words that say what kind of region a name is: "County Kerry", "provincia di Siena"."""

import re

from nursery_tasks.places.area import Kind
from nursery_tasks.places.gazetteer.tables import DATA
from nursery_tasks.runtime.data_files import read_data_file

_WORDS = read_data_file(DATA / "region_words.toml", dict[str, list[str]])
_KINDS: dict[str, tuple[Kind, ...]] = {
    "county": ("county",),
    "state": ("state",),
    "either": ("state", "county"),
}
_OF = "|".join(_WORDS["of"])
_PATTERNS = [
    (re.compile(f"(?:{words})(?: (?:{_OF}))? (.+)|(.+?) (?:{words})"), kinds)
    for group, kinds in _KINDS.items()
    for words in ["|".join(sorted(_WORDS[group], key=len, reverse=True))]
]


def without_region_word(key: str) -> tuple[str, tuple[Kind, ...]]:
    """The bare name, and the kinds that the word allows; none if *key* has no such word."""
    for pattern, kinds in _PATTERNS:
        if found := pattern.fullmatch(key):
            return found[1] or found[2], kinds
    return key, ()

"""Tells "all businesses", and its like, from the name of a trade."""

from pathlib import Path

from attrs import frozen

from nursery_tasks.places.names import singulars
from nursery_tasks.runtime.data_files import read_data_file


@frozen
class _Words:
    nouns: list[str]
    around: list[str]


_WORDS = read_data_file(Path(__file__).with_suffix(".toml"), _Words)
_NOUNS = frozenset(singulars(" ".join(_WORDS.nouns)))
_AROUND = frozenset(singulars(" ".join(_WORDS.around)))


def means_every_trade(text: str) -> bool:
    words = set(singulars(text)) - _AROUND
    return bool(words) and words <= _NOUNS

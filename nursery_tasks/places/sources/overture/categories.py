"""Which of the imported categories a trade means. Words are compared whole, so a barber is no bar.

The taxonomy is learnt from the imported places, because it changes from release to release.
"""

import difflib
import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path

from attrs import frozen

from nursery_tasks.places.every_trade import means_every_trade
from nursery_tasks.places.names import name_key, singular
from nursery_tasks.runtime.data_files import read_data_file

Words = frozenset[str]
UNCATEGORISED = 0  # the id under which places with no category are listed


@frozen
class _Vocabulary:
    joints: frozenset[str]
    whole: frozenset[str]
    premises: list[str]
    praise: list[str]
    no_business: frozenset[str]
    synonyms: dict[str, str]


_VOCABULARY = read_data_file(Path(__file__).with_name("words.toml"), _Vocabulary)
_SAME_WORD = {singular(word): singular(usual) for word, usual in _VOCABULARY.synonyms.items()}
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_DATIVE = re.compile(r"(?i)(?<=er|[rtb]e)n$")  # "eine Liste von Zahnärzten"
_ENDING = re.compile(r"(?<=\w{4})(?:istry|ist|ician|ic|ing|er|or|y)$")


def _words(text: str) -> Words:
    words = (singular(word) for word in name_key(text).split() if word not in _VOCABULARY.joints)
    return frozenset(_SAME_WORD.get(word, word) for word in words)


def _stems(words: Words) -> Words:
    """The same for plumber and plumbing, and for dermatologist and dermatology."""
    return frozenset(word if word in _VOCABULARY.whole else _ENDING.sub("", word) for word in words)


_STORE = _words("store")
_PREMISES = _words(" ".join(_VOCABULARY.premises))
_PRAISE = _words(" ".join(_VOCABULARY.praise))


@cache
def _everyday_names() -> dict[Words, list[str]]:
    names: dict[Words, list[str]] = {}
    text = Path(__file__).with_name("trades.txt").read_text(encoding="utf-8")
    for entry in re.findall(r"(?m)^\w.*(?:\n .*)*", text):
        categories, _, trades = entry.partition(":")
        for trade in trades.split(","):
            for words in {_words(trade), _words(trade.lower().translate(_UMLAUTS))}:
                names.setdefault(words, []).extend(categories.split())
    return names


@frozen
class Category:
    id: int
    name: str
    path: tuple[str, ...] = ()  # down to its current name; empty if unknown


@frozen
class Trade:
    wanted: frozenset[int]
    # A place with one of these as its main category counts if it has a wanted one as an alternate.
    # Alternates from further away are mostly wrong: a lake that is also a bar.
    related: frozenset[int]


class Catalogue:
    def __init__(self, categories: Iterable[Category]) -> None:
        self.categories = {category.name: category for category in categories}
        self._words = {name: _words(name) for name in self.categories}
        self._cores = {name: _stems(words - _PREMISES) for name, words in self._words.items()}
        self.match = lru_cache(maxsize=256)(self._match)

    def _match(self, text: str) -> Trade | None:
        if means_every_trade(text):
            businesses = (
                category.id
                for category in self.categories.values()
                if _VOCABULARY.no_business.isdisjoint((category.name, *category.path))
            )
            return Trade(frozenset((UNCATEGORISED, *businesses)), frozenset())
        names = self._names_for(text)
        if not names:
            several = [self._names_for(part) for part in re.split(r"(?i)[,/&]| and | or ", text)]
            names = set().union(*several) if all(several) else set()
        if not names:
            return None
        paths = {self.categories[name].path for name in names}
        # A former name stands for the current one, unless it was merged into a whole branch.
        names |= {path[-1] for path in paths if len(path) > 1}
        branches = {path[: max(min(len(path) - 1, 2), 1)] for path in paths if path}
        wanted, related = set(), set()
        for category in self.categories.values():
            path = category.path
            if category.name in names or not names.isdisjoint(path):
                wanted.add(category.id)
            elif not path or not branches or path[:1] in branches or path[:2] in branches:
                related.add(category.id)
        return Trade(frozenset(wanted), frozenset(related))

    def nearest(self, text: str) -> list[str]:
        """Categories that someone who asked in vain for *text* might try."""
        core = _stems(_words(text) - _PREMISES)
        parts = [name for name, other in self._cores.items() if other and other < core]
        spelt = difflib.get_close_matches(name_key(text).replace(" ", "_"), self.categories, cutoff=0.8)
        return [name.replace("_", " ") for name in dict.fromkeys(parts + spelt)][:3]

    def _names_for(self, text: str) -> set[str]:
        words = _words(text)
        if words not in _everyday_names() and (plain := _words(_DATIVE.sub("", text))) in _everyday_names():
            words = plain
        return self._closest(words) or self._closest(words - _PRAISE)

    def _closest(self, words: Words) -> set[str]:
        """The categories under the strictest reading that gives any."""
        if not words:
            return set()
        everyday, bare = _everyday_names(), words - _PREMISES
        exact = {name for name, other in self._words.items() if other == words}
        if words in everyday or exact:
            return exact | (self.categories.keys() & everyday.get(words, ()))
        core = _stems(bare)

        def fitting(fits: Callable[[Words], bool]) -> set[str]:
            names = {name for name, other in self._cores.items() if fits(other)}
            # A painter is no paint store, and a pet shop no pet service; but "shoes" are a shoe store.
            stores = {name for name in names if self._words[name] >= _STORE}
            if words >= _STORE:
                return stores or names
            return names - stores or {name for name in stores if words <= self._words[name]}

        if bare in everyday:
            return (self.categories.keys() & everyday[bare]) | fitting(core.__eq__)
        return (fitting(core.__eq__) or fitting(core.issubset)) if core else set()

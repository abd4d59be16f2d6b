"""Recognising the names of trades.

Any text may be a trade. Knowing the common ones is for telling "dentiste casa" from chatter, and for
mending typos; a word that is not one slip away from exactly one of them is left as typed.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from nursery_tasks.chat.parsing.vocabulary import MISSPELT, NOT_TYPOS, VOCABULARIES, Vocabulary
from nursery_tasks.chat.parsing.wording import pattern
from nursery_tasks.places.names import name_key
from nursery_tasks.places.typos import slips

_LONG_TRADE = pattern("@long_trade")
_TRADE_ENDING = pattern(r"\w{3}@like_a_trade$")
_PLURAL = pattern(r"\w\w@plural_ending\b")
_JOINED_ARTICLE = pattern("^@joined_article")


def _forms(words: tuple[str, ...], vocabulary: Vocabulary) -> Iterator[str]:
    plurals, spellings = vocabulary.plurals, str.maketrans(vocabulary.spellings)
    for word in words:
        yield word
        if ending := next((ending for ending in plurals if re.search(ending, word)), None):
            plural = re.sub(ending, plurals[ending], word)
            yield from (plural, plural.translate(spellings))


_LANGUAGES: dict[str, set[str]] = {}
_AS_WRITTEN: dict[str, str] = {}
_ENDINGS: dict[str, tuple[str, ...]] = {}
for _language, _vocabulary in VOCABULARIES.items():
    _ENDINGS[_language] = tuple(map(name_key, _forms(_vocabulary.trade_endings, _vocabulary)))
    for _form in _forms(_vocabulary.trades, _vocabulary):
        _LANGUAGES.setdefault(name_key(_form), set()).add(_language)
        _AS_WRITTEN.setdefault(name_key(_form), _form)
    for _form in _forms(_vocabulary.other_trades, _vocabulary):
        _LANGUAGES.setdefault(name_key(_form), set()).add(_language)
_KEYS = list(_AS_WRITTEN)


def languages_of(word: str) -> set[str]:
    """The languages in which the folded *word* names a trade."""
    return _LANGUAGES.get(_JOINED_ARTICLE.sub("", word)) or {
        language for language, endings in _ENDINGS.items() if word[3:].endswith(endings)
    }


@lru_cache(maxsize=256)
def is_trade(text: str) -> bool:
    key = name_key(_mend(text))
    return any(map(languages_of, key.split())) or bool(_LONG_TRADE.fullmatch(key))


def is_spelt_as_trade(text: str) -> bool:
    """With no slip mended: Moers is a town."""
    return any(map(languages_of, name_key(text).split()))


def looks_like_trade(text: str) -> bool:
    """Whether *text* ends the way that trades do: "taxidermists", "zapaterías"."""
    return bool(_TRADE_ENDING.search(name_key(text)))


def is_plural(text: str) -> bool:
    return bool(_PLURAL.search(name_key(text)))


def could_be_trade(text: str) -> bool:
    return is_trade(text) or looks_like_trade(text) or is_plural(text)


def mend(text: str, homes: tuple[str, ...] = ()) -> str:
    """Only into a language of the person's country: elsewhere, "architekt" is no slip for "architect"."""

    def mended(word: str) -> str:
        meant = _mend(word)
        if looks_like_trade(word) and not looks_like_trade(meant):
            return word  # "concreters" are not "concretes"
        countries = {c for code in languages_of(name_key(meant)) for c in VOCABULARIES[code].countries}
        return meant if not homes or homes[0] in countries else word

    return " ".join(map(mended, text.split(" ")))


def _mend(text: str) -> str:
    return re.sub(r"(?<!\S)[^\W\d_]{5,}(?!\S)", lambda found: _mend_word(found[0]), text)


@lru_cache(maxsize=512)
def _mend_word(word: str) -> str:
    key = name_key(word)
    stem = key.removesuffix("s")
    if not key.isascii() or languages_of(key) or stem in _LANGUAGES or {key, stem} & NOT_TYPOS:
        return word
    if stem in MISSPELT:
        return MISSPELT[stem] + key[len(stem) :]
    # A difference in the ending is more often grammar, or another language, than a typo.
    meant = [other for other in slips(key, _KEYS) if other[0] == key[0] and len(other) > 5]
    if any(other[:-1] in (key, key[:-1]) or other == key[:-1] for other in meant):
        return word
    # A short word with one wrong letter is usually another word: "bikers" are not bakers.
    if len(meant) > 1 or len(stem) < 7:
        meant = [other for other in meant if len(other) > len(key) or set(other) == set(key)]
    return _AS_WRITTEN[meant[0]] if len(meant) == 1 else word

"""Whether two listings with one website key are one business. Pure."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

from nursery_tasks.ledger.sites import own_site
from nursery_tasks.places.place import Place
from nursery_tasks.runtime.text import fold

Branch = Sequence[str | None]  # its phone and its address

# One source abbreviates these, or leaves them out, where another does not.
_FILLERS = frozenset(
    """st street ave av avenue avenida rd road blvd boulevard dr drive ln lane ct court pl place hwy highway
    pkwy parkway sq square ste suite unit us usa uk united states kingdom""".split()
)
_SHORT_FORMS = {"north": "n", "south": "s", "east": "e", "west": "w"}
_LAST_DIGITS = 4


def branch_of(place: Place) -> Branch:
    return place.phone, place.address


def is_among(website_key: str, branch: Branch, others: Iterable[Branch]) -> bool:
    """A branch is a business of its own if both its phone and its address are known to differ.

    A bare shared host, such as facebook.com, says nothing: there only the same phone makes the same business.
    """
    phone, address = branch
    for other_phone, other_address in others:
        same_phone = _same_phone(phone, other_phone)
        if same_phone:
            return True
        if (same_phone is None or _may_be_same_address(address, other_address)) and own_site(website_key):
            return True
    return False


class Branches:
    """Those of one website. ``in`` is `is_among`, but looks only at the few that may match."""

    def __init__(self, website_key: str, branches: Iterable[Branch] = ()) -> None:
        self._website_key = website_key
        self._all: list[Branch] = []
        self._vague: list[Branch] = []  # with too little of a phone or an address to be filed
        self._by_phone: dict[str, list[Branch]] = {}
        self._by_word: dict[str, list[Branch]] = {}
        self._by_rarest_word: dict[str, list[Branch]] = {}
        for branch in branches:
            self.add(branch)

    def __len__(self) -> int:
        return len(self._all)

    def add(self, branch: Branch) -> None:
        self._all.append(branch)
        end, words = _digits(branch[0])[-_LAST_DIGITS:], _words(branch[1])
        if len(end) < _LAST_DIGITS or not words:
            self._vague.append(branch)
            return
        self._by_phone.setdefault(end, []).append(branch)
        self._by_rarest_word.setdefault(self._rarest(words), []).append(branch)
        for word in words:
            self._by_word.setdefault(word, []).append(branch)

    def __contains__(self, branch: Branch) -> bool:
        end, words = _digits(branch[0])[-_LAST_DIGITS:], _words(branch[1])
        if len(end) < _LAST_DIGITS or not words:
            return is_among(self._website_key, branch, self._all)
        longer = self._by_word.get(self._rarest(words), ())
        shorter = (other for word in words for other in self._by_rarest_word.get(word, ()))
        return is_among(
            self._website_key, branch, chain(self._vague, self._by_phone.get(end, ()), longer, shorter)
        )

    def _rarest(self, words: frozenset[str]) -> str:
        return min(words, key=lambda word: len(self._by_word.get(word, ())))


def _same_phone(one: str | None, other: str | None) -> bool | None:
    """None if either is missing. One may lack the country's code."""
    short, long = sorted((_digits(one), _digits(other)), key=len)
    return long.endswith(short) if short else None


@lru_cache(maxsize=8192)
def _digits(phone: str | None) -> str:
    number = re.split(r"(?<=\d)\W*(?:ext|x|#)", (phone or "").lower().replace("(0)", ""))[0]
    return re.sub(r"\D", "", number).lstrip("0")


def _may_be_same_address(one: str | None, other: str | None) -> bool:
    """One may say more than the other: a suite, a country, the business's name."""
    short, long = sorted((_words(one), _words(other)), key=len)
    return short <= long


@lru_cache(maxsize=8192)
def _words(address: str | None) -> frozenset[str]:
    text = re.sub(r"(?<=\d{5})-\d{4}|(?<=str)(?:asse|a\xdfe)\b", "", fold(address or ""))
    return frozenset(_SHORT_FORMS.get(word, word) for word in re.findall(r"\w+", text)) - _FILLERS

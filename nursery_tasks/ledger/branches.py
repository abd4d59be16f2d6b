"""Whether two listings with one website key are one business. Pure."""

import re
from collections.abc import Iterable, Sequence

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


def _same_phone(one: str | None, other: str | None) -> bool | None:
    """None if either is missing. One may lack the country's code."""
    short, long = sorted((_digits(one), _digits(other)), key=len)
    return long.endswith(short) if short else None


def _digits(phone: str | None) -> str:
    number = re.split(r"(?<=\d)\W*(?:ext|x|#)", (phone or "").lower().replace("(0)", ""))[0]
    return re.sub(r"\D", "", number).lstrip("0")


def _may_be_same_address(one: str | None, other: str | None) -> bool:
    """One may say more than the other: a suite, a country, the business's name."""
    short, long = sorted((_words(one), _words(other)), key=len)
    return short <= long


def _words(address: str | None) -> set[str]:
    text = re.sub(r"(?<=\d{5})-\d{4}|(?<=str)(?:asse|a\xdfe)\b", "", fold(address or ""))
    return {_SHORT_FORMS.get(word, word) for word in re.findall(r"\w+", text)} - _FILLERS

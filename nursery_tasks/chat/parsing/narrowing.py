"""The categories that a message keeps, and the categories and names that it drops.

The same small words stand inside trades ("restaurantes sin gluten") and corrections ("no, vets"), so each
counts only where it can hardly be those.
"""

import re

from attrs import frozen

from nursery_tasks.chat.parsing.known_places import is_surely_a_place
from nursery_tasks.chat.parsing.lists import items_of
from nursery_tasks.chat.parsing.subjects import divide, where_place_begins
from nursery_tasks.chat.parsing.trades import is_trade, looks_like_trade
from nursery_tasks.chat.parsing.vocabulary import CHATTER
from nursery_tasks.chat.parsing.wording import Wording, fold_letters, pattern, without
from nursery_tasks.places.gazetteer import Homes
from nursery_tasks.places.names import name_key

_MAX_CLAUSES = 6
_MAX_TERM_WORDS = 6

_MARKER = pattern(
    r"""(?<![\w'-])(?:@but )?
    (?:(?P<plain>@except)|(?P<without>@minus)|(?P<remove>@remove)|(?P<no>@no))(?: ?: ?| )"""
)
_OPENERS = pattern(r"(?:@openers\b|[ ,.!])*")
_CLAUSE_END = pattern(
    r";|[!?]|(?<=\w{4})\. |,? @up_to \d|, ?\d+(?:$|,| @rows)|, @only |,? (?:@between_items )?@add_verb |$"
)
_NAMES = pattern(
    r"""^(?:@article )?
    (?:@chains,? ?(?:@such_as|:)|(?:\w+ )?@named|@names(?: ?:| @such_as| @containing)?) ?(?<!\w)"""
)
_CATEGORIES = pattern("^(?:@article )?@category(?: ?: ?| )")
_EXAMPLES = pattern(r"^(?P<kind>(?:\w+ ){0,3}?)@such_as ")
_ANY_CHAIN = pattern(r"^(?:@article )?@chains(?: \w+)?$")
_AROUND_A_TERM = pattern(
    r"""^@before_a_term |^["“«]|["”»]$
    | @after_a_term$"""
)
# "Sin gluten" is what somebody wants, and "no thanks" or "remove the limit" drop no business.
_NOT_A_TERM = pattern(r"\b@not_a_term\b|^@vague_term$|^(?:@of )?\d+ (?!@after_a_brands_number)")
_OFTEN_UNWANTED = pattern(r"^@often_unwanted\b")

_IN_THEN_NO = pattern(r"\b@in_before_no ")

_KEEP = pattern(
    r"(?<!\w)(?:@only (?:(?:@in|@likely_in|@of) )?(?:@article )?@category(?: ?:| )|@category ?:) ?"
)
_ARTICLE_OR_NOTHING = pattern("(?:@article )?")
_THEN_ONLY = pattern(r"(?:, ?| @yet )@only (?=[^\W\d])")


@frozen
class Unwanted:
    text: str
    terms: tuple[str, ...]
    kind: str | None  # "names", "categories", or None when the wording does not say
    chains: bool = False  # all of them, as in a bare "no chains"


def can_be_term(text: str) -> bool:
    words = name_key(text).split()
    # By half, since "McDonald's" and "Toys R Us" have such words in them.
    chatty = 2 * sum(word in CHATTER for word in words) >= len(words) and not is_trade(text)
    return len(words) <= _MAX_TERM_WORDS and not chatty and not _NOT_A_TERM.search(fold_letters(text))


def take_categories(wording: Wording, homes: Homes) -> tuple[str, ...]:
    """As in "category: mexican, thai" and "restaurants in Austin, only mexican"."""
    text, folded = wording.text, fold_letters(wording.text)
    marker = _KEEP.search(folded)
    if marker and any(
        _ARTICLE_OR_NOTHING.fullmatch(folded[drop.end() : marker.start()])
        for drop in _MARKER.finditer(folded[: marker.start()])
    ):
        return ()  # "without category: bar"
    if not marker:
        marker = _THEN_ONLY.search(folded)
        if not marker or not _names_a_trade(text[: marker.start()]):
            return ()
    end = _clause_end(text, marker, homes)
    items = _terms_in(text[marker.end() : end])
    if marker.re is _THEN_ONLY and (
        not all(map(can_be_term, items)) or divide(text[marker.end() : end], homes).places
    ):
        return ()
    if items:
        wording.cut(marker.start(), end)
    return tuple(items)


def take_unwanted(wording: Wording, homes: Homes) -> list[Unwanted]:
    found = []
    position = 0
    for _ in range(_MAX_CLAUSES):
        if not (marker := _MARKER.search(fold_letters(wording.text), position)):
            break
        end = _clause_end(wording.text, marker, homes)
        unwanted = _read_clause(wording.text[marker.end() : end].strip(" ,."))
        if unwanted and _is_meant(marker, wording.text[: marker.start()], unwanted, homes):
            found.append(unwanted)
            wording.cut(marker.start(), end)
            position = max(marker.start() - 1, 0)
        else:
            position = marker.end()
    return found


def _clause_end(text: str, marker: re.Match[str], homes: Homes) -> int:
    folded, start = fold_letters(text), marker.end()
    ends = [found.start() for wanted in (_CLAUSE_END, _MARKER) if (found := wanted.search(folded, start + 1))]
    end = min(ends, default=len(text))
    before = text[: marker.start()]
    lacks_place = _names_a_trade(before) and not divide(before, homes).places
    place = where_place_begins(text[start:end], homes, expected=lacks_place)
    if place is None:
        return end
    comma = text.rfind(",", start, start + place)
    if comma >= 0 and not _names_a_trade(before) and _names_a_trade(text[comma : start + place]):
        return comma  # "except Starbucks, cafes in Austin"
    return start + place


def _read_clause(text: str) -> Unwanted | None:
    if _ANY_CHAIN.search(fold_letters(text)):
        return Unwanted(text, (), "names", chains=True)
    listed = Wording(text)
    kind = "names" if listed.take(_NAMES) else "categories" if listed.take(_CATEGORIES) else None
    if not kind and (examples := _EXAMPLES.search(fold_letters(text))):  # "fast food like KFC"
        listed.text = f"{examples['kind']}, " + text[examples.end() :]
    items = _terms_in(listed.text)
    terms = [term for term in items if not _ANY_CHAIN.search(fold_letters(term))]
    if not terms or not (kind or can_be_term(terms[0])):
        return Unwanted(text, (), "names", chains=True) if items and not terms else None
    kept = tuple(term for term in terms if kind or can_be_term(term))
    return Unwanted(text, kept, kind, chains=terms != items)


def _terms_in(text: str) -> list[str]:
    return [term for item in items_of(text) if name_key(term := without(item, _AROUND_A_TERM))]


def _names_a_trade(text: str) -> bool:
    return is_trade(text) or any(map(looks_like_trade, text.split()))


def _is_meant(marker: re.Match[str], before: str, unwanted: Unwanted, homes: Homes) -> bool:
    if marker["plain"]:
        return True
    opens = bool(_OPENERS.fullmatch(fold_letters(before)))
    if marker["remove"]:
        return opens or before.rstrip().endswith(",")
    if unwanted.kind or unwanted.chains or _OFTEN_UNWANTED.search(fold_letters(unwanted.text)):
        return True
    first = unwanted.terms[0]
    is_brand = first[0].isupper() and not is_surely_a_place(first, homes) and not is_trade(first)
    follows_the_order = not opens and (before.rstrip().endswith(",") or bool(divide(before, homes).places))
    if marker["without"]:
        return opens or follows_the_order or is_brand or is_trade(first)
    # "No dallas" and "no vets" are corrections, and in Portuguese "no centro" is a place.
    if is_surely_a_place(first, homes, 5_000) or not (opens or follows_the_order):
        return False
    return (
        is_brand if opens else before.rstrip().endswith(",") or bool(_IN_THEN_NO.search(fold_letters(before)))
    )

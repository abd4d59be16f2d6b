"""The categories that a message keeps, and the categories and names that it drops.

The same small words stand inside trades ("restaurantes sin gluten") and corrections ("no, vets"), so each
counts only where it can hardly be those. The words are model-written.
"""

import re

from attrs import frozen

from nursery_tasks.chat.parsing.subjects import divide, is_surely_a_place, items_of, where_place_begins
from nursery_tasks.chat.parsing.trades import is_trade, looks_like_trade
from nursery_tasks.chat.parsing.vocabulary import CHATTER
from nursery_tasks.chat.parsing.wording import Wording, pattern, shadow, without
from nursery_tasks.places.gazetteer import look_up
from nursery_tasks.places.names import name_key

_MAX_CLAUSES = 6
_MAX_TERM_WORDS = 6

_CATEGORY = r"(?:categor(?:y|ies?|ias?)|(?:ال)?(?:فئه|فئات|تصنيف))"
_ARTICLE = r"(?:the|any|all|an?|l[aeo]s|la|le|el|[oa]s|des?)"
_CHAINS = r"""(?:(?:big |large |grandes )?(?:chains?|franchises?|brands|cadenas|franquicias|redes|franquias
    |chaines)|(?:ال)?سلاسل)"""
_LIKE = r"(?:like|such as|e\.?g\.?|como|tipo|comme|tel(?:le)?s que|مثل)"

_MARKER = pattern(
    r"""(?<![\w'-])(?:(?:but|and|pero|y|mas|e|mais|et|لكن) )?(?:
    (?P<plain>except(?: for)?|exclud(?:e|ing)|but not|other than|apart from|leav(?:e|ing) out|excepto
    |excluye(?:ndo)?|exceto|excluindo|exclua|sauf|hormis|exclure|ما ?عدا|باستثناء|استبعد)
    |(?P<without>with ?out|with no|w/o|sin|sem|sans|pas de|nada de|menos|salvo|minus|بدون|بلا)
    |(?P<remove>remove|drop(?! off| in| shipping)|skip(?! hire| bins?)|quita|tira|enlevez?|احذف)
    |(?P<no>no))(?: ?: ?| )"""
)
_OPENERS = pattern(
    r"""(?:(?:ok(?:ay)?|yes|no|and|but|also|now|same|actually|sorry|can|could|you|u|only|just|the|ones|those
    |si|pero|y|igual|lo|mismo|solo|sim|mas|e|o|mesmo|oui|mais|et|pareil|لكن)\b|[ ,.!])*"""
)
_CLAUSE_END = pattern(
    r""";|[!?]|(?<=\w{4})\. |,? (?:max(?:imum|imo)?|top|first|limit|up to|only|just|hasta|ate) \d
    |, ?\d+(?:$|,| leads)|, (?:only|solo|so|apenas|seulement|uniquement) |,? (?:and )?add |$"""
)
_NAMES = pattern(
    rf"""^(?:{_ARTICLE} )?(?:{_CHAINS},? ?(?:{_LIKE}|:)
    |(?:\w+ )?(?:named|called|llamad[oa]s|chamad[oa]s|nommee?s)
    |(?:names?|nombres?|nomes?|noms?|(?:ال)?(?:اسم|اسماء))(?: ?:| {_LIKE}| containing)?) ?(?<!\w)"""
)
_CATEGORIES = pattern(rf"^(?:{_ARTICLE} )?{_CATEGORY}(?: ?: ?| )")
_EXAMPLES = pattern(rf"^(?:\w+ ){{0,3}}?{_LIKE} ")
_ANY_CHAIN = pattern(rf"^(?:{_ARTICLE} )?{_CHAINS}(?: \w+)?$")
_AROUND_A_TERM = pattern(
    r"""^(?:the|any|all|no|not|les|des|de|os) |^["“«]|["”»]$
    | (?:too|either|as well|etc|ones|places|from the list)$"""
)
# "Sin gluten" is what somebody wants, and "no thanks" or "remove the limit" drop no business.
_NOT_A_TERM = pattern(
    r"""\b(?:gluten|glutem|lactos[ae]|alcoh?ol|alcool|sucre|azucar|acucar|rendez|rdv|cita|appointments?|borders
    |fronteras|fronteiras|frontieres|غلوتين|جلوتين|filt(?:er|ro|re)s?|limite?s?|ratings?|reviews?|radius|count
    |web ?sites?|e-?mails?|worries|problema?s?|rush|idea|way|doubt|delay|joking|kidding|ones
    |than|now|downtown|isso|isto|eso|esto|ca)\b
    |^(?:good|best|open|big|small|local|real)$|^(?:de )?\d+ (?!eleven)"""
)
_OFTEN_UNWANTED = pattern(r"^(?:fast[ -]?foods?|comida rapida|food trucks?)\b")

_KEEP = pattern(
    rf"""(?<!\w)(?:(?:only|solo|so|apenas|seulement) (?:(?:in|en|de|da|na|dans) )?(?:{_ARTICLE} )?
    {_CATEGORY}(?: ?:| )|{_CATEGORY} ?:) ?"""
)
_THEN_ONLY = pattern(
    r"""(?:, ?| but | pero | mais )(?:only|solo|solamente|apenas|somente|so|seulement|uniquement
    |فقط) (?=[^\W\d])"""
)


@frozen
class Unwanted:
    text: str
    terms: tuple[str, ...]  # none when it cannot be done, as for "no chains"
    kind: str | None  # "names", "categories", or None when the wording does not say


def can_be_term(text: str) -> bool:
    words = name_key(text).split()
    # By half, since "McDonald's" and "Toys R Us" have such words in them.
    chatty = 2 * sum(word in CHATTER for word in words) >= len(words) and not is_trade(text)
    return len(words) <= _MAX_TERM_WORDS and not chatty and not _NOT_A_TERM.search(shadow(text))


def take_categories(wording: Wording, country: str | None) -> tuple[str, ...]:
    """As in "category: mexican, thai" and "restaurants in Austin, only mexican"."""
    text, folded = wording.text, shadow(wording.text)
    marker = _KEEP.search(folded)
    if marker and any(
        folded[drop.end() : marker.start()] in ("", "the ")
        for drop in _MARKER.finditer(folded[: marker.start()])
    ):
        return ()  # "without category: bar"
    if not marker:
        marker = _THEN_ONLY.search(folded)
        if not marker or not _names_a_trade(text[: marker.start()]):
            return ()
    end = _clause_end(text, marker, country)
    items = _terms_in(text[marker.end() : end])
    if marker.re is _THEN_ONLY and (
        not all(map(can_be_term, items)) or divide(text[marker.end() : end], country).places
    ):
        return ()
    if items:
        wording.cut(marker.start(), end)
    return tuple(items)


def take_unwanted(wording: Wording, country: str | None) -> list[Unwanted]:
    found = []
    position = 0
    for _ in range(_MAX_CLAUSES):
        if not (marker := _MARKER.search(shadow(wording.text), position)):
            break
        end = _clause_end(wording.text, marker, country)
        unwanted = _read_clause(wording.text[marker.end() : end].strip(" ,."))
        if unwanted and _is_meant(marker, wording.text[: marker.start()], unwanted, country):
            found.append(unwanted)
            wording.cut(marker.start(), end)
            position = max(marker.start() - 1, 0)
        else:
            position = marker.end()
    return found


def _clause_end(text: str, marker: re.Match[str], country: str | None) -> int:
    folded, start = shadow(text), marker.end()
    ends = [found.start() for wanted in (_CLAUSE_END, _MARKER) if (found := wanted.search(folded, start + 1))]
    end = min(ends, default=len(text))
    before = text[: marker.start()]
    lacks_place = _names_a_trade(before) and not divide(before, country).places
    place = where_place_begins(text[start:end], country, expected=lacks_place)
    if place is None:
        return end
    comma = text.rfind(",", start, start + place)
    if comma >= 0 and not _names_a_trade(before) and _names_a_trade(text[comma : start + place]):
        return comma  # "except Starbucks, cafes in Austin"
    return start + place


def _read_clause(text: str) -> Unwanted | None:
    if _ANY_CHAIN.search(shadow(text)):
        return Unwanted(text, (), "names")
    listed = Wording(text)
    kind = "names" if listed.take(_NAMES) else "categories" if listed.take(_CATEGORIES) else None
    if not kind and (examples := _EXAMPLES.search(shadow(text))):  # "fast food like KFC"
        listed.text = re.sub(_LIKE + " $", ", ", examples[0]) + text[examples.end() :]
    terms = [term for term in _terms_in(listed.text) if not _ANY_CHAIN.search(shadow(term))]
    if not terms or not (kind or can_be_term(terms[0])):
        return None
    return Unwanted(text, tuple(term for term in terms if kind or can_be_term(term)), kind)


def _terms_in(text: str) -> list[str]:
    return [term for item in items_of(text) if name_key(term := without(item, _AROUND_A_TERM))]


def _names_a_trade(text: str) -> bool:
    return is_trade(text) or any(map(looks_like_trade, text.split()))


def _is_meant(marker: re.Match[str], before: str, unwanted: Unwanted, country: str | None) -> bool:
    if marker["plain"]:
        return True
    opens = bool(_OPENERS.fullmatch(shadow(before)))
    if marker["remove"]:
        return opens or before.rstrip().endswith(",")
    if unwanted.kind or _OFTEN_UNWANTED.search(shadow(unwanted.text)):
        return True
    first = unwanted.terms[0]
    is_brand = first[0].isupper() and not is_surely_a_place(first, country) and not is_trade(first)
    follows_the_order = not opens and (before.rstrip().endswith(",") or bool(divide(before, country).places))
    if marker["without"]:
        return opens or follows_the_order or is_brand or is_trade(first)
    # "No dallas" and "no vets" are corrections, and in Portuguese "no centro" is a place.
    if look_up(first, country) or not (opens or follows_the_order):
        return False
    return is_brand if opens else before.rstrip().endswith(",") or bool(re.search(r"\b(?:in|near) ", before))

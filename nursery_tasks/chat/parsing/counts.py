"""How many leads a message asks for."""

import re

from nursery_tasks.chat.parsing.known_places import look_up
from nursery_tasks.chat.parsing.subjects import divide
from nursery_tasks.chat.parsing.vocabulary import COUNTS
from nursery_tasks.chat.parsing.wording import Wording, fold_letters, pattern
from nursery_tasks.places.gazetteer import Homes

_NUMBER = r"(?P<number>\d{1,3}(?:[,.]\d{3})+|\d{1,3}k|\d{1,9})(?![\w./+-])"
_COUNTS = [
    pattern(rf"(?<!\w)(?:@up_to )?{_NUMBER} @rows\b(?: (?:@of|@meant_for))?"),
    pattern(rf"(?<!\w)(?:@up_to:? |x)(?!\d{{5}}){_NUMBER}"),
    pattern(rf"(?<!\w)(?!\d{{5}}){_NUMBER} @after_a_count$"),
    pattern(r"(?<=[^\W\d] )(?P<number>25|[3-9]0|[1-9][05]0)$"),  # round, so "Paris 15" stays a place
    pattern(rf"(?:, ?|\()(?!\d{{4}}){_NUMBER}\)?$"),
]
_LEADING_COUNT = pattern(rf"^(?:@about )?{_NUMBER}(?! ?@after_no_count\b)(?: @best\b)?")
_SPELT_COUNT = pattern(rf"^(?:@before_a_count )?({'|'.join(COUNTS)}) (?!@after_no_count\b)")


def take_count(wording: Wording, homes: Homes) -> int | None:
    if spelt := wording.take(_SPELT_COUNT):
        return COUNTS[spelt[1]]
    found = next(filter(None, map(wording.take, _COUNTS)), None)
    if not found and (leading := _LEADING_COUNT.search(fold_letters(wording.text))):
        # What could be a postcode is the count only when the message names some other place.
        could_be_postcode = look_up(leading["number"], homes) or re.fullmatch(r"\d{5}", leading["number"])
        rest = divide(wording.text[leading.end() :], homes) if could_be_postcode else None
        if rest is None or (rest.places and rest.trades and leading["number"].endswith("00")):
            found = wording.take(_LEADING_COUNT)
    return int(re.sub("[,.]", "", found["number"]).replace("k", "000")) if found else None

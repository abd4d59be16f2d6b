"""The bounds that a message puts on the rating and on the number of reviews."""

import re

from nursery_tasks.chat.parsing.said import Note, Said
from nursery_tasks.chat.parsing.vocabulary import phrases
from nursery_tasks.chat.parsing.wording import Wording, pattern

_GOOD_STARS = 4.0
_FEW_REVIEWS = 10
_RATING_STEP = 0.1  # so "4 or less" is "below 4.1"

OPENING = r"(?<![\w.])(?:@and )?(?:(?:@with|@of) )?(?:@an )?"
_NEXT_BOUND = r" @and (?:@at_most|@at_least) ?\d{1,3}(?!\d)"  # "3 stars and under 20 reviews"
_OR_MORE = rf"(?: ?\+|(?!{_NEXT_BOUND})(?: @or_more| @or_less))?"
_BOUND = r"(?:(?P<up_to>@no_more_than) ?|(?P<below>@at_most) ?|@at_least ?)?"
_STARS = r"[1-5](?:[.,]\d)?"
_SCORE = rf"{_BOUND}(?P<number>{_STARS})(?!\d){_OR_MORE}"
_RATED = "(?:@minimum )?@rating(?: @of| @minimum|:)? ?"
# A five-star hotel is a kind of hotel.
_NOT_AFTER_HOTEL = "".join(f"(?<!{word} )" for word in phrases("hotel"))
_RATINGS = [
    pattern(rf"{OPENING}{_RATED}{_SCORE}(?: ?@stars)?{_OR_MORE}"),
    # After "hotels", only a bound shows that the stars are a rating.
    pattern(rf"{OPENING}(?=@at_most|@no_more_than){_SCORE} ?@stars(?: @rating)?(?!\w)"),
    pattern(
        rf"""{_NOT_AFTER_HOTEL}{OPENING}{_SCORE}[ -]?(?:@stars(?: @rating)?|@rating)
        {_OR_MORE}(?!\w| @hotel)"""
    ),
    pattern(rf"{OPENING}{_BOUND}(?P<number>[1-4]\.\d)(?: ?\+|$)"),
]
_REVIEWS = pattern(rf"{OPENING}{_BOUND}(?P<number>\d{{1,6}}){_OR_MORE} ?@reviews{_OR_MORE}(?!\w)")
_OR_LESS = pattern(r" @or_less\b")

_SPAN = r"(?:@range_from )?(?P<low>{0})(?: ?- ?| @range_to | @and ?)(?P<high>{0})(?!\d)"
_STAR_SPAN = _SPAN.format(_STARS)
_RATING_SPANS = [
    pattern(rf"{OPENING}{_RATED}{_STAR_SPAN}(?: ?@stars)?"),
    pattern(rf"{_NOT_AFTER_HOTEL}{OPENING}{_STAR_SPAN} ?@stars(?!\w| @hotel)"),
]
_REVIEW_SPAN = pattern(OPENING + _SPAN.format(r"\d{1,3}") + r" ?@reviews(?!\w)")

_IN_WORDS = [
    (pattern(rf"{OPENING}@well_rated\b"), "min_rating", _GOOD_STARS),
    (pattern(rf"{OPENING}@badly_rated\b"), "rating_below", _GOOD_STARS),
    (pattern(rf"{OPENING}(?:@few ?@reviews|@few_reviews)\b"), "reviews_below", _FEW_REVIEWS),
    (pattern(r"(?<!\w)(?:@and )?@without (?:@their )?@reviews\b"), "reviews_below", 1),
]


def take_ratings(wording: Wording, said: Said) -> None:
    for wanted, name, value in _IN_WORDS:
        if wording.take(wanted):
            said.filters[name] = value
    if span := wording.take(_REVIEW_SPAN):
        said.filters |= {"min_reviews": int(span["low"]), "reviews_below": int(span["high"]) + 1}
    for span in filter(None, map(wording.take, _RATING_SPANS)):
        said.filters["min_rating"] = _number(span["low"])
        if (high := _number(span["high"])) < 5:
            said.filters["rating_below"] = round(high + _RATING_STEP, 1)
    for bound in wording.take_all(_REVIEWS):
        number, below = int(bound["number"]), _below(bound, 1)
        if below == 0:
            said.notes.append(Note.FILTER_UNUSED)
        else:
            said.filters |= {"reviews_below": int(below)} if below else {"min_reviews": number}
    for bound in [bound for wanted in _RATINGS for bound in wording.take_all(wanted)]:
        stars, below = _number(bound["number"]), _below(bound, _RATING_STEP)
        if stars > 5 or below == 1:
            said.notes.append(Note.FILTER_UNUSED)
        else:
            said.filters |= {"rating_below": below} if below else {"min_rating": stars}


def _below(bound: re.Match[str], step: float) -> float | None:
    """None for a lower bound."""
    if bound["up_to"] or _OR_LESS.search(bound[0]):
        return round(_number(bound["number"]) + step, 1)
    return _number(bound["number"]) if bound["below"] else None


def _number(text: str) -> float:
    return float(text.replace(",", "."))

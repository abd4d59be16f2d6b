"""The filters and the distance in a message, and the wishes in it that no search can meet."""

import re

from attrs import asdict

from nursery_tasks.chat.parsing.said import Note, Said
from nursery_tasks.chat.parsing.vocabulary import phrases
from nursery_tasks.chat.parsing.wording import Wording, pattern, shadow
from nursery_tasks.orders.request import Filters

_MAX_CONDITIONS = 6
# What a distance is rewritten to. English is always among the languages.
_NEAR_WORD = "near"

_ITEM = r"(?:@their )?(?:@website|@email|@phone)(?!\w)"
_EITHER_WAY = pattern(r"\b@with @and @without @website\b")
_CONTACTS = pattern(
    rf"""(?<!\w)(?:@and ?)?(?:(?P<without>@without)|@with)(?: |(?<=/))
    (?P<items>{_ITEM}(?:(?: ?[,&/+] ?| @and ?){_ITEM}){{0,3}})(?! @design)"""
)
_WEBSITE, _EMAIL = pattern(r"\b@website\b"), pattern("@email")
_JUST_EMAILS = pattern(
    r"(?:(?<=\W)|^)(?:(?:@between_items|\+) ?@email|@email (?:@only|@as_well|@required))(?=$|,)"
)
_NO_FILTERS = pattern(r"\b@no_filters\b")

_OR_MORE = r"(?: ?\+| @or_more)?"
_OPENING = r"(?<![\w.])(?:@and )?(?:(?:@with|@of) )?(?:@an )?"
_BOUND = r"(?:(?P<most>@at_most) ?|@at_least ?)?"
_SCORE = rf"{_BOUND}(?P<number>[1-5](?:[.,]\d)?)(?!\d){_OR_MORE}"
_MIN_REVIEWS = pattern(rf"{_OPENING}{_BOUND}(?P<number>\d{{1,6}}){_OR_MORE} ?@reviews{_OR_MORE}(?!\w)")
_RATED = "(?:@minimum )?@rating(?: @of| @minimum|:)? ?"
# A five-star hotel is a kind of hotel.
_NOT_AFTER_HOTEL = "".join(f"(?<!{word} )" for word in phrases("hotel"))
_MIN_RATINGS = [
    pattern(rf"{_OPENING}{_RATED}{_SCORE}(?: ?@stars)?{_OR_MORE}"),
    pattern(
        rf"""{_NOT_AFTER_HOTEL}{_OPENING}{_SCORE}[ -]?(?:@stars(?: @rating)?|@rating)
        {_OR_MORE}(?!\w| @hotel)"""
    ),
    pattern(rf"{_OPENING}{_BOUND}(?P<number>[1-4]\.\d)(?: ?\+|$)"),
]
_WELL_RATED = pattern(rf"{_OPENING}@well_rated\b")
_WELL_RATED_STARS = 4.0

_RADIUS = pattern(
    r"""(?<![\w.])(?:@within )?(?:@an )?(?:@radius (?:@of )?)?(?P<number>\d{1,5}(?:[.,]\d{1,3})?)[ -]?
    (?:(?P<km>@kilometres)|(?P<miles>@miles)|@metres)(?!\w)(?: @away)?"""
)
_FROM = pattern("^ ?@from(?: |$)")
_TRAVEL_TIME = pattern(r"(?<!\w)(?:@within )?(?:@an )?@travel_time(?!\w)")
_CANNOT_DO = pattern(r"(?<![\w-])(?:@and )?(?P<words>@cannot_do)(?![\w-])")
_ALONG = pattern(r"(?<= )@along(?= )")


def take_conditions(wording: Wording, said: Said) -> None:
    """Wishes that no search can meet."""
    if found := _TRAVEL_TIME.search(shadow(wording.text)):
        said.unread.append(wording.text[found.start() : found.end()])
        _take_distance(wording, found)
    if found := _ALONG.search(shadow(wording.text)):
        said.unread.append(wording.text[found.start() : found.end()])
        wording.replace(found, _NEAR_WORD)
    for _ in range(_MAX_CONDITIONS):
        if found := _CANNOT_DO.search(shadow(wording.text)):
            said.unread.append(wording.text[found.start("words") : found.end()])
            wording.cut(*found.span())


def take_filters(wording: Wording, said: Said) -> None:
    if wording.take(_NO_FILTERS):
        said.filters = asdict(Filters(), recurse=False)
    if wording.take(_EITHER_WAY):
        said.filters["website"] = None
    for found in wording.take_all(_CONTACTS):
        if _WEBSITE.search(found["items"]):
            said.filters["website"] = not found["without"]
        if _EMAIL.search(found["items"]):
            said.filters["emails"] = not found["without"]
    if wording.take(_JUST_EMAILS):
        said.filters["emails"] = True
    if wording.take(_WELL_RATED):
        said.filters["min_rating"] = _WELL_RATED_STARS
    for name, wanted in [("min_reviews", _MIN_REVIEWS), *(("min_rating", rating) for rating in _MIN_RATINGS)]:
        if bound := wording.take(wanted):
            number = float(bound["number"].replace(",", "."))
            if bound["most"] or (name == "min_rating" and number > 5):
                said.notes.append(Note.FILTER_UNUSED)
            else:
                said.filters[name] = number if name == "min_rating" else int(number)


def take_radius(wording: Wording, said: Said) -> None:
    found = _RADIUS.search(shadow(wording.text))
    # "3m dealers" and "5k runs" are trades.
    if not found or (
        found.start() == 0 and re.fullmatch(r"\d[km]", found[0]) and found.end() < len(wording.text)
    ):
        return
    unit = 1.0 if found["km"] else 1.609 if found["miles"] else 0.001
    said.radius_km = round(float(found["number"].replace(",", ".")) * unit, 2)
    _take_distance(wording, found)


def _take_distance(wording: Wording, found: re.Match[str]) -> None:
    after = Wording(wording.text[found.end() :])
    joint = f" {_NEAR_WORD} " if after.take(_FROM) else " "
    wording.text = f"{wording.text[: found.start()].strip()}{joint}{after.text}".strip()

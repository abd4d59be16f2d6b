"""What one message says about an order, before it is applied to the draft.

The parts with a shape of their own (links, filters, distances, counts) and the courtesies are taken out
first. What is left is trades and places, which `subjects` divides.
"""

import re
from enum import StrEnum, auto
from typing import Any
from urllib.parse import unquote

from attrs import Factory, asdict, define

from nursery_tasks.chat.parsing.file_options import take_columns, take_format, take_fresh, take_include_sent
from nursery_tasks.chat.parsing.known_places import Homes, look_up
from nursery_tasks.chat.parsing.narrowing import Unwanted, take_categories, take_unwanted
from nursery_tasks.chat.parsing.subjects import Subjects, divide, items_of
from nursery_tasks.chat.parsing.trades import is_trade
from nursery_tasks.chat.parsing.vocabulary import COUNTS, GREETINGS
from nursery_tasks.chat.parsing.wording import LINK, SHORT_MAP_LINKS, Wording, pattern, shadow
from nursery_tasks.orders.request import Filters


class Note(StrEnum):
    """Something in the last message that was cut, capped or left out."""

    TEXT_CUT = auto()
    TOO_MANY_TRADES = auto()
    TOO_MANY_AREAS = auto()
    TOO_MANY_TERMS = auto()  # categories or names
    COLUMN_UNKNOWN = auto()
    COUNT_CAPPED = auto()
    RADIUS_CAPPED = auto()
    RADIUS_UNUSED = auto()  # a distance from a place whose position we do not know
    FILTER_UNUSED = auto()  # one we do not have, such as "under 3 stars"
    LINK_UNREADABLE = auto()  # a map link with no coordinates in it
    NEEDS_PIN = auto()  # "near me"
    NO_SUCH_CHOICE = auto()
    NO_LAST_ORDER = auto()


@define
class Said:
    subjects: Subjects = Factory(Subjects)
    pin: tuple[float, float] | None = None
    radius_km: float | None = None
    count: int | None = None  # 0: no limit
    filters: dict[str, Any] = Factory(dict)  # changes, by the field of Filters
    file: dict[str, Any] = Factory(dict)  # changes to the Request's format, columns, include_sent and fresh
    unwanted: list[Unwanted] = Factory(list)  # "except Starbucks"
    categories: tuple[str, ...] = ()  # "category: mexican"
    only: bool = False  # "only Mexican restaurants"
    same: bool = False  # "same for dallas"
    adds: bool = False  # "also vets"
    removes: bool = False  # "remove dallas"
    corrects: bool = False  # "no i meant illinois"
    says_same: bool = False  # with the very word, rather than "now" or "try"
    asks: bool = False  # "find me ..."
    notes: list[Note] = Factory(list)

    @property
    def has_details(self) -> bool:
        return bool(self.pin or self.notes or self.narrows) or self.radius_km is not None

    @property
    def narrows(self) -> bool:
        return bool(self.filters or self.file or self.unwanted or self.categories) or self.count is not None


_MAX_OPENINGS = 12

_MAP_HOST = re.compile(rf"maps?\b|waze|^geo:|(?:^|[/.])(?:{SHORT_MAP_LINKS})/", re.IGNORECASE)
_DEGREES = r"(-?\d{1,3}(?:\.\d+)?)"
# A place's own position (!3d, !4d) and a dropped pin come before the middle of the view (@).
_POINTS_IN_LINKS = [
    re.compile(source.replace("N", _DEGREES))
    for source in (
        "!3dN!4dN",
        r"(?:[?&](?:q|query|ll|daddr|destination|coordinate)=(?:loc:)?|/(?:place|search)/|^geo:)N,[+ ]*N",
        "@N,N",
        r"#map=\d+/N/N",
    )
]
_POINT = pattern(r"(?<![\d.])(-?\d{1,2}\.\d{2,}) ?[, ] ?(-?\d{1,3}\.\d{2,})")

_ITEM = r"(?:@their )?(?:@website|@email|@phone)(?!\w)"
_EITHER_WAY = pattern(r"\b@with @and @without @website\b")
_CONTACTS = pattern(
    rf"""(?<!\w)(?:@and ?)?(?:(?P<without>@without)|@with)(?: |(?<=/))
    (?P<items>{_ITEM}(?:(?: ?[,&/+] ?| @and ?){_ITEM}){{0,3}})(?! design)"""
)
_WEBSITE, _EMAIL = pattern(r"\b@website\b"), pattern("@email")
_JUST_EMAILS = pattern(r"(?:(?<=\W)|^)(?:(?:and|\+) ?@email|@email (?:only|too|required))(?=$|,)")
_NO_FILTERS = pattern(r"\b@no_filters\b")

_OR_MORE = r"(?: ?\+| @or_more)?"
_OPENING = r"(?<![\w.])(?:@and )?(?:(?:@with|de) )?(?:(?:an?|une?|uma) )?"
_BOUND = r"(?:(?P<most>@at_most) ?|@at_least ?)?"
_SCORE = rf"{_BOUND}(?P<number>[1-5](?:[.,]\d)?)(?!\d){_OR_MORE}"
_MIN_REVIEWS = pattern(rf"{_OPENING}{_BOUND}(?P<number>\d{{1,6}}){_OR_MORE} ?@reviews{_OR_MORE}(?!\w)")
_RATED = "(?:min(?:imum)? )?@rating(?: of| de| minim[ae]|:)? ?"
_MIN_RATINGS = [
    pattern(rf"{_OPENING}{_RATED}{_SCORE}(?: ?@stars)?{_OR_MORE}"),
    # A five-star hotel is a kind of hotel.
    pattern(
        rf"""(?<!hotel )(?<!hotels )(?<!hoteles )(?<!hoteis )(?<!فنادق )
        {_OPENING}{_SCORE}[ -]?(?:@stars(?: rating)?|rating){_OR_MORE}(?!\w| hotel)"""
    ),
    pattern(rf"{_OPENING}{_BOUND}(?P<number>[1-4]\.\d)(?: ?\+|$)"),
]
_WELL_RATED = pattern(rf"{_OPENING}@well_rated\b")
_WELL_RATED_STARS = 4.0

_RADIUS = pattern(
    r"""(?<![\w.])(?:@within )?(?:an? )?(?:@radius (?:of |de )?)?(?P<number>\d{1,5}(?:[.,]\d{1,3})?)[ -]?
    (?:(?P<km>@kilometres)|(?P<miles>@miles)|@metres)(?!\w)(?: @away)?"""
)
_FROM = pattern("^ ?@from(?: |$)")
_NEAR_ME = pattern(r"\b@near_me(?!\w)")

_COURTESY = pattern(r"\b@courtesy\b")
_GREETINGS = sorted(map(shadow, GREETINGS), key=len, reverse=True)
_HELLO = pattern(rf"^(?:{'|'.join(_GREETINGS)}|ok(?:ay)?|yes|great|so)(?: there)?(?![\w'-])")
_CORRECTS = pattern(r"^(?:@i_meant(?![\w'-])|\*(?!.*\*))|\b@instead$")
_SAME = pattern(r"^(?:(?P<same>@same)|@next)(?![\w'-])")
_ADDS = pattern(r"^@add(?= )|^\+ ?(?=[^\W\d])|\b@as_well$")
_REMOVES = pattern("^@take_out ")
_NOT_THAT = pattern(r"(?<=\w),? not [^,]+$|^not [^,]+(?:,| but\b)")
_ASKS = pattern(r"^@asks(?:(?<=')|(?![\w'-]))")
_FILLER = pattern("^(?:@list_of|@filler)(?: |$)|(?:^| )(?:ones|leads|@only_at_the_end)$")
_ARTICLE = pattern(r"^(?:los|las) ")
_EDGES = pattern(r"^[,;:!?¿¡ ]+|^\.+(?: |$)|[,.;:!? ]+$|(?<=[,;]) ?[,;]|^- | -$")
_FORM_TRADE = pattern(r"\b(?:trade|niche|business|keyword|what) ?:")
_ONLY = pattern(r"^(?:(?:ok|@but|no),? )*(?:keep )?(?:@only|que) (?!in |en |em )| @only_at_the_end\W*$")
_FORM_PLACE = re.compile(r"\b(?:city|town|location|area|where) ?:", re.IGNORECASE)
_PICTURES = re.compile("[\U0001f000-\U0001faff\u2600-\u2604\u2606-\u27bf]")
_BOLD = re.compile(r"(?<!\S)([*_])(\w[^*_]*\w)\1(?!\w)")

_NUMBER = r"(?P<number>\d{1,3}(?:[,.]\d{3})+|\d{1,3}k|\d{1,9})(?![\w./+-])"
_COUNTS = [
    pattern(rf"(?<!\w)(?:@up_to )?{_NUMBER} @rows\b(?: (?:of|for|de))?"),
    pattern(rf"(?<!\w)(?:@up_to:? |x)(?!\d{{5}}){_NUMBER}"),
    pattern(rf"(?<!\w)(?!\d{{5}}){_NUMBER} (?:max|only)$"),
    pattern(r"(?<=[^\W\d] )(?P<number>25|[3-9]0|[1-9][05]0)$"),  # round, so "Paris 15" stays a place
    pattern(rf"(?:, ?|\()(?!\d{{4}}){_NUMBER}\)?$"),
]
_LEADING_COUNT = pattern(rf"^(?:@about )?{_NUMBER}(?! ?@after_no_count\b)(?: @best\b)?")
_SPELT_COUNT = pattern(rf"^(?:one |top )?({'|'.join(COUNTS)}) (?!star|guys|pin)")
_NO_LIMIT = pattern(r"\b@no_limit\b")


def parse(text: str, homes: Homes) -> Said:
    """Take apart *text*, which has been through `tidy`."""
    said = Said()
    for link in LINK.findall(text):
        _read_link(unquote(link), said)
    text = _BOLD.sub(r"\2", _PICTURES.sub(" ", LINK.sub(" ", text)))
    wording = Wording(_FORM_PLACE.sub("in ", text))
    wording.take(_FORM_TRADE)
    if found := wording.take(_POINT):
        _set_pin(found, said)
    wording.take_all(_COURTESY)
    _take_file_options(wording, said, homes)
    _take_filters(wording, said)
    _take_radius(wording, said)
    if wording.take(_NEAR_ME):
        said.notes.append(Note.NEEDS_PIN)
    said.categories = take_categories(wording, homes)
    said.unwanted = take_unwanted(wording, homes)
    said.only = bool(_ONLY.search(shadow(wording.text)))
    _take_openings(wording, said, homes)
    # In "mexican or thai only", neither word is the place of the other.
    items = items_of(wording.text) if said.only else []
    lists_kinds = len(items) > 1 and all(divide(i, homes).unsure for i in items)
    said.subjects = Subjects(unsure=wording.text) if lists_kinds else divide(wording.text, homes)
    return said


def _read_link(link: str, said: Said) -> None:
    if found := next(filter(None, (point.search(link) for point in _POINTS_IN_LINKS)), None):
        _set_pin(found, said)
    elif _MAP_HOST.search(link):
        said.notes.append(Note.LINK_UNREADABLE)


def _set_pin(found: re.Match[str], said: Said) -> None:
    latitude, longitude = float(found[1]), float(found[2])
    if abs(latitude) <= 90 and abs(longitude) <= 180:
        said.pin = latitude, longitude
    else:
        said.notes.append(Note.LINK_UNREADABLE)


def _take_file_options(wording: Wording, said: Said, homes: Homes) -> None:
    include_sent, format = take_include_sent(wording), take_format(wording)
    fresh = take_fresh(wording)
    columns, any_unknown = take_columns(wording, homes)
    options = {"include_sent": include_sent, "format": format, "columns": columns, "fresh": fresh}
    said.file = {name: value for name, value in options.items() if value is not None}
    if any_unknown:
        said.notes.append(Note.COLUMN_UNKNOWN)


def _take_filters(wording: Wording, said: Said) -> None:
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


def _take_radius(wording: Wording, said: Said) -> None:
    found = _RADIUS.search(shadow(wording.text))
    # "3m dealers" and "5k runs" are trades.
    if not found or (
        found.start() == 0 and re.fullmatch(r"\d[km]", found[0]) and found.end() < len(wording.text)
    ):
        return
    unit = 1.0 if found["km"] else 1.609 if found["miles"] else 0.001
    said.radius_km = round(float(found["number"].replace(",", ".")) * unit, 2)
    after = Wording(wording.text[found.end() :])
    joint = " near " if after.take(_FROM) else " "
    wording.text = f"{wording.text[: found.start()].strip()}{joint}{after.text}".strip()


def _take_openings(wording: Wording, said: Said, homes: Homes) -> None:
    """Peel off what stands before the trade, in whatever order it comes: "ok and can u get me the top 50"."""
    said.corrects = bool(wording.take(_NOT_THAT))
    if wording.take(_NO_LIMIT):
        said.count = 0
    for _ in range(_MAX_OPENINGS):
        before = wording.text
        wording.take_all(_EDGES)
        if not re.search(r"\d", wording.text) and " " in wording.text and look_up(wording.text, homes):
            return  # "The Woodlands", "Los Angeles", "Salt Lake City"
        said.corrects |= bool(wording.take(_CORRECTS))
        if again := wording.take(_SAME):
            said.same = True
            said.says_same |= bool(again["same"])
        said.adds |= bool(wording.take(_ADDS))
        said.removes |= bool(wording.take(_REMOVES))
        said.asks |= bool(wording.take(_ASKS))
        if said.count is None:
            said.count = _take_count(wording, homes)
        if wording.text == before and not (wording.take(_HELLO) or wording.take(_FILLER)):
            words = wording.text.split()
            if not (len(words) > 1 and is_trade(words[1]) and wording.take(_ARTICLE)):
                return


def _take_count(wording: Wording, homes: Homes) -> int | None:
    if spelt := wording.take(_SPELT_COUNT):
        return COUNTS[spelt[1]]
    found = next(filter(None, map(wording.take, _COUNTS)), None)
    if not found and (leading := _LEADING_COUNT.search(shadow(wording.text))):
        # What could be a postcode is the count only when the message names some other place.
        could_be_postcode = look_up(leading["number"], homes) or re.fullmatch(r"\d{5}", leading["number"])
        rest = divide(wording.text[leading.end() :], homes) if could_be_postcode else None
        if rest is None or (rest.places and rest.trades and leading["number"].endswith("00")):
            found = wording.take(_LEADING_COUNT)
    return int(re.sub("[,.]", "", found["number"]).replace("k", "000")) if found else None

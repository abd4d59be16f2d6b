"""Takes a message apart.

The parts with a shape of their own (links, filters, distances, counts) and the courtesies are taken out
first. What is left is trades and places, which `sentence` finds.
"""

import re
from urllib.parse import unquote

from attrs import evolve

from nursery_tasks.chat.parsing.details import take_conditions, take_filters, take_radius
from nursery_tasks.chat.parsing.file_options import take_columns, take_format, take_fresh, take_include_sent
from nursery_tasks.chat.parsing.lists import trim
from nursery_tasks.chat.parsing.narrowing import take_categories, take_unwanted
from nursery_tasks.chat.parsing.openings import HELLOS
from nursery_tasks.chat.parsing.place_lists import known_places
from nursery_tasks.chat.parsing.preambles import after_preamble
from nursery_tasks.chat.parsing.repeat_words import take_repeat, unclear_among
from nursery_tasks.chat.parsing.said import Note, Said
from nursery_tasks.chat.parsing.sentence import CUE, with_subjects
from nursery_tasks.chat.parsing.subjects import Subjects
from nursery_tasks.chat.parsing.trades import is_trade
from nursery_tasks.chat.parsing.wording import LINK, SHORT_MAP_LINKS, Wording, fold_letters, pattern, without
from nursery_tasks.places.gazetteer import Homes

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
_NEAR_ME = pattern(r"\b@near_me(?!\w)")
# Not "outside my territory", nor "my territory of Guam". Some prepositions are joined to the next word.
_TERRITORY = pattern(
    r"""(?:^|(?<=, )|(?<![\w'-])(?:@in|@likely_in|@maybe_in|@near|@meant_for) |(?<!\S)(?=im |ب))
    @own_territory(?![\w'-]| @of\b)"""
)
_AND = pattern(r"(?<!\S)@between_items $|^ @between_items ")

_COURTESY = pattern(r"\b(?:@politeness|@courtesy)\b")
_SIGN_OFF = pattern(r"(?<=[.,!?]) (?:@sign_off|@thanks(?=,))\b[,.! ]*(?:[^\W\d]+[ .]*){0,3}$")
# "Greetings from Toronto" and "thanks Austin" name no place to search.
_HAILS = pattern(rf"^(?:{'|'.join(HELLOS)}|@thanks|@sign_off)(?: @hails_from)? (?![,!.])")
_FORM_TRADE = pattern(r"\b@trade_label ?:")
_ONLY = pattern(
    r"""^(?:(?:@well_then|@but|@no),? )*(?:@keep )?(?:@only|@only_at_the_start) (?!@plain_in )
    | @only_at_the_end\W*$"""
)
_FORM_PLACE = pattern(r"\b@place_label ?:")
_THIS_LIST = pattern(r"^(?:(?:@asks|@send|@next|@same|@i_meant|@well_then|do) ){0,3}@this_list(?=\W*$)")
_SAME_WORD = "same"  # English is always among the languages
_NEW = pattern("^@new_ones | @new_ones$")
_PICTURES = re.compile("[\U0001f000-\U0001faff\u2600-\u2604\u2606-\u27bf]")
_BOLD = re.compile(r"(?<!\S)([*_])(\w[^*_]*\w)\1(?!\w)")


def parse(text: str, homes: Homes) -> Said:
    """Take apart *text*, which has been through `tidy`."""
    said = Said()
    for link in LINK.findall(text):
        _read_link(unquote(link), said)
    text = _BOLD.sub(r"\2", _PICTURES.sub(" ", LINK.sub(" ", text)))
    wording = Wording(text)
    while label := _FORM_PLACE.search(fold_letters(wording.text)):
        wording.replace(label, "in")  # English is always among the languages
    hailed = _HAILS.match(fold_letters(wording.text))
    if hailed and known_places(trim(wording.text[hailed.end() :]), homes):
        return Said(Subjects(chatter=True))
    said.polite = bool(CUE.search(fold_letters(wording.text)))
    wording.take(_SIGN_OFF)
    wording.take(_FORM_TRADE)
    if found := wording.take(_POINT):
        _set_pin(found, said)
    wording.take_all(_COURTESY)
    besides = _take_territory(wording, said)
    _take_file_options(wording, said, homes)
    take_conditions(wording, said)
    said.repeat = take_repeat(wording, said.unread)
    if said.repeat and wording.take(_THIS_LIST):
        wording.text = f"{_SAME_WORD} {wording.text}".strip()
    take_filters(wording, said)
    take_radius(wording, said)
    if wording.take(_NEAR_ME):
        said.notes.append(Note.NEEDS_PIN)
    said.categories = take_categories(wording, homes)
    said.unwanted = take_unwanted(wording, homes)
    said.only = bool(_ONLY.search(fold_letters(wording.text)))
    plain = with_subjects(wording.text, said, homes)
    said = (plain.subjects.chatter and after_preamble(wording.text, said, homes)) or plain
    if besides and said.subjects.places:
        said.unread.append(besides)
    said.repeat = unclear_among(said.unread) or said.repeat
    if said.repeat:
        said.subjects = evolve(said.subjects, trades=tuple(map(_without_new, said.subjects.trades)))
    return said


def means_the_territory(place: str) -> bool:
    return bool(_TERRITORY.fullmatch(fold_letters(place)))


def _take_territory(wording: Wording, said: Said) -> str | None:
    """Returns its words if "and" joins them to others: an order cannot have it beside a place."""
    typed = wording.text
    if not (found := wording.take(_TERRITORY)):
        return None
    said.territory = True
    around = found.string[: found.start()], found.string[found.end() :]
    return typed[found.start() : found.end()] if any(map(_AND.search, around)) else None


def _without_new(trade: str) -> str:
    """A schedule brings only new ones anyway. But "new car dealers" are a trade of their own."""
    rest = without(trade, _NEW)
    return rest if " " not in rest and is_trade(rest) else trade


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

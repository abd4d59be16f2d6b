"""What a message says about the file: its format, its columns, its freshness, and whether to repeat leads."""

import re

from nursery_tasks.chat.parsing.known_places import is_surely_a_place
from nursery_tasks.chat.parsing.trades import is_trade
from nursery_tasks.chat.parsing.vocabulary import COLUMN_NAMES
from nursery_tasks.chat.parsing.wording import Wording, fold_letters, pattern
from nursery_tasks.files.formats import Column, Format
from nursery_tasks.places.gazetteer import Homes

_COLUMNS = {column: pattern(rf"(?:{'|'.join(names)})(?![\w-])") for column, names in COLUMN_NAMES.items()}
_JOINT = pattern(r"(?:[ ,;/&+]|(?!@email)@between_items(?= )|@joined_and)*")

_BEFORE = r"(?<!\w)(?:@before_columns ){0,3}"
_COLUMNS_FOLLOW = pattern(rf"{_BEFORE}@columns(?: ?(?P<colon>[:=])| (?=\w))")
_USUAL_COLUMNS = pattern(rf"{_BEFORE}(?:@usual @columns|@columns ?: ?@usual)(?!\w)")
_ANY_WORD = re.compile(r"[^ ,;]+")
_ONE_WORD = pattern(r"(?:[ ,]|@between_items )*(?P<word>[^\W\d]+)(?=,|$| @between_items )")

_SEND_IT = r"(?:@send(?:[ -]@after_send)* )?"
_AS = r"(?:@as(?: @an)?(?: @format| @file)? |@format ?:? ?)"
_FORMAT = pattern(
    rf"""(?<![\w.]){_SEND_IT}(?:{_AS}|(?P<bare>))\.?
    (?:(?P<csv>csv)|(?P<jsonl>json ?l(?:ines)?|(?:nd)?json)|(?P<xlsx>xlsx?|@excel))
    (?: @file| @format)?(?: @instead)?(?(bare)(?=[,;.!?]|$)|(?!\w))"""
)
_PHRASE_END = pattern(r"[,;.!?]|$")

_INCLUDE_SENT = pattern(r"(?<!\w)(?:(?:@add )?@including @had_before(?: @as_well)?|@all_again)(?!\w)")
_ONLY_NEW = pattern(r"(?<!\w)(?:(?:@but )?@excluding @had_before|@only_new)(?!\w)")
_WHOLLY_ALL_AGAIN = pattern(r"\W*@all_again(?:,? @courtesy)?\W*")
_FRESH_DATA = pattern(r"(?<!\w)(?:@but )?@fresh_data(?!\w)")
# The word alone counts only where a phrase ends: "fresh fish shops" is a trade.
_FRESH = pattern(r"(?<![\w-])(?:@but |--)?@fresh(?= ?(?:[,;:.!?]|$))")
_IN_A_NAME = pattern(r"(?<!\w)(?:@except|@remove|@named) [^,;]*$")


def asks_for_all_again(text: str) -> bool:
    """Word by word this is RESEND, but it asks for more than the last file."""
    return bool(_WHOLLY_ALL_AGAIN.fullmatch(fold_letters(text)))


def take_include_sent(wording: Wording) -> bool | None:
    return False if wording.take(_ONLY_NEW) else True if wording.take(_INCLUDE_SENT) else None


def take_fresh(wording: Wording) -> bool | None:
    if wording.take(_FRESH_DATA):
        return True
    folded = fold_letters(wording.text)
    if (found := _FRESH.search(folded)) and not _IN_A_NAME.search(folded[: found.start()]):
        wording.cut(*found.span())
        return True
    return None


def take_format(wording: Wording) -> Format | None:
    folded = fold_letters(wording.text)
    for found in _FORMAT.finditer(folded):
        # "a spreadsheet in excel" ends there; "courses in excel in Austin" is a trade.
        if not found["xlsx"] or _PHRASE_END.match(folded, found.end()):
            wording.cut(*found.span())
            return next(format for format in Format if found[format])
    return None


def take_columns(wording: Wording, homes: Homes) -> tuple[tuple[Column, ...] | None, bool]:
    """The columns asked for (None: not mentioned; empty: the usual ones), and whether one was unknown."""
    if wording.take(_USUAL_COLUMNS):
        return (), False
    if not (heading := _COLUMNS_FOLLOW.search(fold_letters(wording.text))):
        return None, False
    columns, rest = _leading_columns(wording.text[heading.end() :])
    if not columns and not heading["colon"]:
        return None, False  # "soccer fields in Austin"
    any_unknown = False
    while (next_ := _ONE_WORD.match(fold_letters(rest))) and not (
        is_trade(next_["word"]) or is_surely_a_place(next_["word"], homes, 1_000)
    ):
        any_unknown = True
        more, rest = _leading_columns(rest[next_.end() :])
        columns += more
    wording.cut(heading.start(), len(wording.text) - len(rest))
    return tuple(dict.fromkeys(columns)) or None, any_unknown or not columns


def columns_in(text: str) -> tuple[tuple[Column, ...], list[str]]:
    """The columns that *text* lists, and the words in it that name none."""
    columns: list[Column] = []
    unknown: list[str] = []
    folded, end = fold_letters(text), 0
    while True:
        found, end = _columns_at(folded, end)
        columns += found
        if not (stranger := _ANY_WORD.search(text, _after_joint(folded, end))):
            return tuple(dict.fromkeys(columns)), unknown
        unknown.append(stranger[0])
        end = stranger.end()


def _leading_columns(text: str) -> tuple[list[Column], str]:
    """The columns that *text* begins with, and what follows them."""
    columns, end = _columns_at(fold_letters(text), 0)
    return columns, text[end:]


def _columns_at(folded: str, end: int) -> tuple[list[Column], int]:
    columns: list[Column] = []
    while True:
        start = _after_joint(folded, end)
        ends = {
            column: found.end() for column, words in _COLUMNS.items() if (found := words.match(folded, start))
        }
        if not ends:
            return columns, end
        columns.append(max(ends, key=ends.__getitem__))  # "adresse mail" is not "adresse"
        end = ends[columns[-1]]


def _after_joint(folded: str, position: int) -> int:
    return joint.end() if (joint := _JOINT.match(folded, position)) else position

"""What stands before the trade: greetings, polite wording and the count."""

import re

from nursery_tasks.chat.parsing.counts import take_count
from nursery_tasks.chat.parsing.known_places import is_surely_a_place
from nursery_tasks.chat.parsing.lists import IN, joints
from nursery_tasks.chat.parsing.said import Said
from nursery_tasks.chat.parsing.small_talk import is_chatter
from nursery_tasks.chat.parsing.trades import could_be_trade, is_trade, looks_like_trade
from nursery_tasks.chat.parsing.vocabulary import GREETINGS
from nursery_tasks.chat.parsing.wording import Wording, fold_letters, pattern
from nursery_tasks.places.gazetteer import Homes

_MAX_OPENINGS = 12
HELLOS = sorted(map(fold_letters, GREETINGS), key=len, reverse=True)
_HELLO = pattern(rf"^(?:@dear|{'|'.join(HELLOS)}|@well_then)(?: @addressee)?(?![\w'-])")
_BEFORE_THE = pattern("^(?:@of|@meant_for) (?=@determiner )")
_LEAD_IN = pattern(r"(?<![\w'-])(?:(?P<list>@list_of)|@determiner)(?: |(?<='))")
_JOINS_A_NAME = pattern(r"(?<!\S)(?:@of|@meant_for|@between_items|@with|@likely_in|@maybe_in|&) $")
PAUSE = pattern(r"[.!?,:] ")
_CORRECTS = pattern(r"^(?:@i_meant(?![\w'-])|\*(?!.*\*))|\b@instead$")
_SAME = pattern(r"^(?:(?P<same>@same)|@next)(?![\w'-])")
_ADDS = pattern(r"^@add(?= )|^\+ ?(?=[^\W\d])|\b@as_well$")
_REMOVES = pattern("^@take_out ")
NOT_THAT = pattern(r"(?<=\w),? @not [^,]+$|^@not [^,]+(?:,| @yet\b)")
_ASKS = pattern(r"^@asks(?:(?<=')|(?![\w'-]))")
_FILLER = pattern("^@joined_list_of|^(?:@list_of|@filler)(?: |$|(?<='))|(?:^| )(?:@ones|@only_at_the_end)$")
_ARTICLE = pattern("^@trade_article ")
_EDGES = pattern(r"^[,;:!?¿¡ ]+|^\.+(?: |$)|[,.;:!? ]+$|(?<=[,;]) ?[,;]|^- | -$")
_NO_LIMIT = pattern(r"\b@no_limit\b")


def take_openings(wording: Wording, said: Said, homes: Homes) -> None:
    """Remove what stands before the trade, in whatever order it comes: "ok and can u get me the top 50"."""
    said.corrects |= bool(wording.take(NOT_THAT))
    if wording.take(_NO_LIMIT):
        said.count = 0
    for _ in range(_MAX_OPENINGS):
        before = wording.text
        wording.take_all(_EDGES)
        if not re.search(r"\d", wording.text) and " " in wording.text and _is_a_name(wording.text, homes):
            return  # "The Woodlands", "Los Angeles", "Salt Lake City"
        said.corrects |= bool(wording.take(_CORRECTS))
        if again := wording.take(_SAME):
            said.same = True
            said.says_same |= bool(again["same"])
        said.adds |= bool(wording.take(_ADDS))
        said.removes |= bool(wording.take(_REMOVES))
        said.asks |= bool(wording.take(_ASKS))
        if said.count is None:
            said.count = take_count(wording, homes)
        if wording.text == before and not (
            wording.take(_HELLO) or wording.take(_BEFORE_THE) or wording.take(_FILLER)
        ):
            words = wording.text.split()
            if not (len(words) > 1 and is_trade(words[1]) and wording.take(_ARTICLE)):
                return


def _is_a_name(text: str, homes: Homes) -> bool:
    return is_surely_a_place(text, homes, 1_000) and not is_chatter(text)


def take_lead_in(wording: Wording, said: Said) -> bool:
    """Whatever a request's verb, the trade begins after its "the": "would you mind digging out the vets"."""
    folded = fold_letters(wording.text)
    end = next((joint.start() for joint in joints(wording.text, IN)), len(folded))
    for found in _LEAD_IN.finditer(folded, 1, end + 1):
        before = wording.text[: found.start()]
        if is_trade(before) or any(map(looks_like_trade, before.split())) or PAUSE.search(before):
            return False
        is_request = found["list"] or (
            (said.asks or said.polite) and not _JOINS_A_NAME.search(fold_letters(before))
        )
        if is_request and could_be_trade(wording.text[found.end() : end]):
            wording.cut(0, found.end())
            return True
    return False

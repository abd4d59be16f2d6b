"""An order that comes after some talk."""

import re

from nursery_tasks.chat.parsing.known_places import is_surely_a_place
from nursery_tasks.chat.parsing.lists import IN, joints, trim
from nursery_tasks.chat.parsing.openings import PAUSE
from nursery_tasks.chat.parsing.said import Said
from nursery_tasks.chat.parsing.sentence import with_subjects
from nursery_tasks.chat.parsing.small_talk import is_chatter
from nursery_tasks.chat.parsing.subjects import Subjects
from nursery_tasks.chat.parsing.trades import could_be_trade, is_plural, is_trade, looks_like_trade
from nursery_tasks.chat.parsing.wording import fold_letters, pattern, without
from nursery_tasks.places.gazetteer import Homes

_MAX_FRESH_STARTS = 8
_REQUEST = pattern(r"(?<![\w'-])(?:@asks|@list_of)(?:(?<=')|(?![\w'-]))")
_REMARK = pattern(r"\b@remark\b")
_LEFT_OVER = pattern("^(?:@of|@meant_for|@with|@about_a_topic|@determiner) ")
_THERE = pattern(r" @there\W*$")


def after_preamble(text: str, so_far: Said, homes: Homes) -> Said | None:
    """The order that ends some talk: "We sell card terminals and would love to reach the bars in Miami"."""
    folded = fold_letters(text)
    requests = [found.start() for found in _REQUEST.finditer(folded) if found.start()]
    pauses = [found.end() for found in PAUSE.finditer(folded)]
    # "I'm keen on getting guest lodges in ..." has no wording that we list, but the talk ends somewhere.
    may_ask = so_far.polite or not _REMARK.search(folded)
    talk = [word.end() + 1 for word in re.finditer(r"\S+", text) if may_ask and is_chatter(word[0])]
    for start in (start for starts in (requests, pauses, talk) for start in starts[:_MAX_FRESH_STARTS]):
        preamble = text[:start]
        rest = without(text[start:], _THERE)
        said = with_subjects(rest if start in requests else without(rest, _LEFT_OVER), so_far, homes)
        trades = said.subjects.trades or ((said.subjects.unsure,) if said.subjects.unsure else ())
        is_asked_for = start in requests or said.asks
        places = said.subjects.places or (_mentioned(preamble, homes) if is_asked_for else ())
        is_plain = all(map(is_trade, trades)) or (all(map(could_be_trade, trades)) and bool(places))
        if start in talk and not (so_far.polite or said.asks or _is_surely_a_list(preamble, trades)):
            continue  # "I'm at the dentist in Reno"
        if trades and (is_plain or (is_asked_for and said.subjects.places)) and (places or is_asked_for):
            said.subjects = Subjects(trades, places)
            # Talk is passed over, but not an earlier wish: "I need vets, and I need gyms in Reno".
            for sentence in re.split("[.!?]", preamble):
                earlier = with_subjects(sentence.split(",")[0], Said(), homes).subjects
                said.unread += [trade for trade in earlier.trades if is_trade(trade)]
            return said
    return None


def _is_surely_a_list(preamble: str, trades: tuple[str, ...]) -> bool:
    """With no wording of a request. One small word may be a part of the trade itself."""
    is_talk = sum(map(is_chatter, preamble.split())) > 1
    return is_talk and all(
        is_plural(trade) and (is_trade(trade) or looks_like_trade(trade)) for trade in trades
    )


def _mentioned(talk: str, homes: Homes) -> tuple[str, ...]:
    """The place in "My client is opening in Boulder next month"."""
    for joint in joints(talk, IN)[::-1][:3]:
        words = talk[joint.end() :].split()
        for length in (4, 3, 2, 1):
            if is_surely_a_place(name := trim(" ".join(words[:length])), homes, 1_000):
                return (name,)
    names = re.findall(r"(?<=[a-z] )[A-Z]\w+(?: [A-Z]\w+)*", talk)[:_MAX_FRESH_STARTS]
    return tuple(name for name in names if is_surely_a_place(name, homes))[-1:]

"""Getting past greetings, polite wording and counts to the trades and places."""

import re

from attrs import evolve

from nursery_tasks.chat.parsing.known_places import is_surely_a_place, look_up
from nursery_tasks.chat.parsing.lists import IN, items_of, joints, trim
from nursery_tasks.chat.parsing.place_lists import known_places
from nursery_tasks.chat.parsing.said import Note, Said
from nursery_tasks.chat.parsing.small_talk import has_aside, is_chatter
from nursery_tasks.chat.parsing.subjects import Subjects, divide, divide_placed
from nursery_tasks.chat.parsing.trades import could_be_trade, is_plural, is_trade, looks_like_trade
from nursery_tasks.chat.parsing.vocabulary import COUNTS, GREETINGS
from nursery_tasks.chat.parsing.wording import Wording, pattern, shadow, without
from nursery_tasks.places.gazetteer import Homes

_MAX_OPENINGS = 12
_MAX_FRESH_STARTS = 8
_NEAR = pattern(r"(?<!\S)@near(?:(?<=')|(?!\S))")
HELLOS = sorted(map(shadow, GREETINGS), key=len, reverse=True)
_HELLO = pattern(rf"^(?:@dear|{'|'.join(HELLOS)}|@well_then)(?: @addressee)?(?![\w'-])")
_REQUEST = pattern(r"(?<![\w'-])(?:@asks|@list_of)(?:(?<=')|(?![\w'-]))")
CUE = pattern(r"\b@request_cue\b")
_REMARK = pattern(r"\b@remark\b")
_COMMENT = pattern(r"@comment\b")
_LEFT_OVER = pattern("^(?:@of|@meant_for|@with|@about_a_topic|@determiner) ")
_BEFORE_THE = pattern("^(?:@of|@meant_for) (?=@determiner )")
_LEAD_IN = pattern(r"(?<![\w'-])(?:(?P<list>@list_of)|@determiner)(?: |(?<='))")
_JOINS_A_NAME = pattern(r"(?<!\S)(?:@of|@meant_for|@between_items|@with|@likely_in|@maybe_in|&) $")
_PAUSE = pattern(r"[.!?,:] ")
_THERE = pattern(r" @there\W*$")
_CORRECTS = pattern(r"^(?:@i_meant(?![\w'-])|\*(?!.*\*))|\b@instead$")
_SAME = pattern(r"^(?:(?P<same>@same)|@next)(?![\w'-])")
_ADDS = pattern(r"^@add(?= )|^\+ ?(?=[^\W\d])|\b@as_well$")
_REMOVES = pattern("^@take_out ")
_NOT_THAT = pattern(r"(?<=\w),? @not [^,]+$|^@not [^,]+(?:,| @yet\b)")
_ASKS = pattern(r"^@asks(?:(?<=')|(?![\w'-]))")
_FILLER = pattern("^@joined_list_of|^(?:@list_of|@filler)(?: |$|(?<='))|(?:^| )(?:@ones|@only_at_the_end)$")
_ARTICLE = pattern("^@trade_article ")
_EDGES = pattern(r"^[,;:!?¿¡ ]+|^\.+(?: |$)|[,.;:!? ]+$|(?<=[,;]) ?[,;]|^- | -$")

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
_NO_LIMIT = pattern(r"\b@no_limit\b")


def with_heart(text: str, so_far: Said, homes: Homes) -> Said:
    said, wording = evolve(so_far), Wording(text)
    negated = _NOT_THAT.search(shadow(text))
    _take_openings(wording, said, homes)
    if _take_lead_in(wording, said):
        _take_openings(wording, said, homes)
    # In "mexican or thai only", neither word is the place of the other.
    items = items_of(wording.text) if said.only else []
    lists_kinds = len(items) > 1 and all(divide(i, homes).unsure for i in items)
    read = divide_placed if said.pin or said.territory or Note.NEEDS_PIN in said.notes else divide
    said.subjects = Subjects(unsure=wording.text) if lists_kinds else read(wording.text, homes)
    if _is_only_talk(text, said, homes):
        said.subjects = Subjects(chatter=True)
    if negated and negated.start() and said.subjects.trades and said.subjects.places:
        said.unread = [*said.unread, trim(text[negated.start() : negated.end()])]
    said.unread = [*said.unread, *said.subjects.unread]
    for words in said.subjects.unread:
        wording.text = wording.text.replace(words, "")
    said.nearby = bool(_NEAR.search(shadow(wording.text)))
    if said.subjects.chatter and wording.text:
        said.unread.append(wording.text)
    return said


def _take_lead_in(wording: Wording, said: Said) -> bool:
    """Whatever a request's verb, the trade begins after its "the": "would you mind digging out the vets"."""
    folded = shadow(wording.text)
    end = next((joint.start() for joint in joints(wording.text, IN)), len(folded))
    for found in _LEAD_IN.finditer(folded, 1, end + 1):
        before = wording.text[: found.start()]
        if is_trade(before) or any(map(looks_like_trade, before.split())) or _PAUSE.search(before):
            return False
        is_request = found["list"] or (
            (said.asks or said.polite) and not _JOINS_A_NAME.search(shadow(before))
        )
        if is_request and could_be_trade(wording.text[found.end() : end]):
            wording.cut(0, found.end())
            return True
    return False


def _is_only_talk(text: str, said: Said, homes: Homes) -> bool:
    """By what stood around the words that were left: "good point", "does it work in Spain?"."""
    subjects = said.subjects
    is_a_question = "?" in shadow(text) and not (said.asks or said.polite or said.same or said.adds)
    after = [shadow(words) for words in subjects.unread]
    if not (said.asks or said.polite) and any(map(_COMMENT.match, after)):
        return True  # "the dentists in Reno were great"
    if not subjects.trades and any(map(CUE.search, after)):
        return True  # "for Austin I need plumbers" has yet to be read from its request
    if subjects.unsure:
        is_dressed = subjects.unsure != trim(text) and has_aside(text) and not could_be_trade(subjects.unsure)
        return is_dressed or (is_a_question and not known_places(subjects.unsure, homes))
    is_a_sentence = any(len(trade.split()) > 2 and not could_be_trade(trade) for trade in subjects.trades)
    return is_a_question and is_a_sentence


def after_preamble(text: str, so_far: Said, homes: Homes) -> Said | None:
    """The order that ends some talk: "We sell card terminals and would love to reach the bars in Miami"."""
    folded = shadow(text)
    requests = [found.start() for found in _REQUEST.finditer(folded) if found.start()]
    pauses = [found.end() for found in _PAUSE.finditer(folded)]
    # "I'm keen on getting guest lodges in ..." has no wording that we list, but the talk ends somewhere.
    may_ask = so_far.polite or not _REMARK.search(folded)
    talk = [word.end() + 1 for word in re.finditer(r"\S+", text) if may_ask and is_chatter(word[0])]
    for start in (start for starts in (requests, pauses, talk) for start in starts[:_MAX_FRESH_STARTS]):
        preamble = text[:start]
        rest = without(text[start:], _THERE)
        said = with_heart(rest if start in requests else without(rest, _LEFT_OVER), so_far, homes)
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
                earlier = with_heart(sentence.split(",")[0], Said(), homes).subjects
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


def _take_openings(wording: Wording, said: Said, homes: Homes) -> None:
    """Peel off what stands before the trade, in whatever order it comes: "ok and can u get me the top 50"."""
    said.corrects |= bool(wording.take(_NOT_THAT))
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
            said.count = _take_count(wording, homes)
        if wording.text == before and not (
            wording.take(_HELLO) or wording.take(_BEFORE_THE) or wording.take(_FILLER)
        ):
            words = wording.text.split()
            if not (len(words) > 1 and is_trade(words[1]) and wording.take(_ARTICLE)):
                return


def _is_a_name(text: str, homes: Homes) -> bool:
    return is_surely_a_place(text, homes, 1_000) and not is_chatter(text)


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

"""Dividing an order into its trades, its places, and the words that are neither."""

import re

from attrs import evolve, frozen

from nursery_tasks.chat.parsing.known_places import (
    CITY,
    MAX_PLACE_WORDS,
    city_in,
    is_meant,
    is_surely_a_place,
    look_up,
    names_a_town,
    opens_with_region,
)
from nursery_tasks.chat.parsing.lists import AND, COMMA, IN, joints, trades_in, trim
from nursery_tasks.chat.parsing.place_lists import LIST, known_places, places_and_rest, places_in
from nursery_tasks.chat.parsing.small_talk import has_aside, is_all_asides, is_chatter
from nursery_tasks.chat.parsing.trades import (
    could_be_trade,
    is_spelt_as_trade,
    is_trade,
    looks_like_trade,
)
from nursery_tasks.chat.parsing.unmarked import STREET, Cut, at_a_known_place, before_other_words, cuts
from nursery_tasks.chat.parsing.vocabulary import CONTRACTIONS
from nursery_tasks.chat.parsing.wording import fold_letters, pattern, split, without
from nursery_tasks.places.gazetteer import UNMISTAKABLE, Homes

# These stand inside trades and town names too, so they divide only before a place that we know.
_MAYBE_IN = pattern(r"(?<!\S)(?:(?P<likely>@likely_in)|(?P<meant_for>@meant_for)|@maybe_in)(?:(?<=')|(?!\S))")
_PLAIN_IN = pattern("@plain_in")
_WHERE_I_AM = pattern("^@i_am$")
_ENDS_OPEN = pattern(" (?:@with|@without|@clause)$")  # "gyms with a pool"
_WISH = pattern("@with ")
_NO_TRADE = pattern("^(?:@likely_in|@maybe_in) @article |^@vague_trade$")
_BEFORE_IN = pattern(" @before_in$")
_CONDITION = pattern(r"(?<=\w),? (?=@condition(?![\w'-]) ?\S)")
_LEFT_BY_A_POINT = pattern(r" (?:@in|@near|@likely_in|@maybe_in)(?=,? @condition(?![\w'-])|$)")
_SAYS_WHERE_IT_IS = pattern(" (?:@comment|@not)$")  # "the vets that you sent are not near me"
_GOES_ON_TO_COMMENT = pattern(r",?(?: \S+){2,} @comment\b")  # "the gyms that you sent were closed"


@frozen
class Subjects:
    trades: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    unsure: str = ""  # a few words that could be either, or neither
    chatter: bool = False
    unread: tuple[str, ...] = ()


_CHATTER = Subjects(chatter=True)


def divide(text: str, homes: Homes) -> Subjects:
    text = trim(text)
    if not any(letter.isalnum() for letter in text):
        return Subjects()
    if (" " in text or not (is_chatter(text) or is_spelt_as_trade(text))) and not is_all_asides(text):
        places = known_places(text, homes, typos=False)
        is_long_name = " " in text and text.istitle() and len(places) == 1
        if places and is_meant(places[0], homes, 500 if is_long_name else 5_000, abroad=3 * CITY):
            return Subjects(places=places)
    if _WISH.match(fold_letters(text)) and not joints(text, IN) and not is_chatter(text):
        return Subjects(unread=(text,))
    if subjects := _at_preposition(text, homes):
        return subjects
    if cut := at_a_known_place(text, homes) or before_other_words(text, homes):
        return _of_cut(cut)
    what, condition = _trade_and_condition(text)
    if condition and is_trade(what) and not _GOES_ON_TO_COMMENT.match(fold_letters(text), len(what)):
        return Subjects(trades_in(what), unread=(condition,))
    if is_chatter(text) or not trades_in(text) or is_all_asides(text) or _NO_TRADE.search(fold_letters(text)):
        return _CHATTER
    if has_aside(text):
        return Subjects(unsure=text) if is_trade(text.split()[-1]) and text.endswith("s") else _CHATTER
    if is_trade(text) or (looks_like_trade(text) and len(text.split()) <= 3):
        return Subjects(trades=trades_in(text))
    if len(text) > 6 and is_meant(text, homes, CITY, abroad=UNMISTAKABLE):
        return Subjects(places=(text,))
    return Subjects(unsure=text)


def divide_placed(text: str, homes: Homes) -> Subjects:
    """Of words whose place has been taken out: "near me", a point or the territory."""
    subjects = divide(text, homes)
    what, condition = _trade_and_condition(trim(without(trim(text), _LEFT_BY_A_POINT)))
    names_a_place = any(is_surely_a_place(place, homes, 1_000) for place in subjects.places)
    is_talk = _is_no_trade(what) or _SAYS_WHERE_IT_IS.search(fold_letters(trim(text)))
    if not condition or names_a_place or joints(what, IN) or is_talk:
        return subjects
    return Subjects(trades_in(what), unread=(condition,))


def where_place_begins(text: str, homes: Homes, *, expected: bool) -> int | None:
    """The position of the "in" that opens a place. Unless one is *expected*, it must be a place we know."""
    plain = joints(text, IN)[:3]
    likely = [joint for joint in joints(text, _MAYBE_IN) if joint["likely"] or joint["meant_for"]]
    for joint in sorted(plain + likely[:3], key=re.Match.start):
        first, *_ = split(text[joint.end() :], LIST) or [""]
        words = first.split()[:MAX_PLACE_WORDS]
        if joint.start() and any(
            is_surely_a_place(" ".join(words[: n + 1]), homes, 1_000) for n in range(len(words))
        ):
            return joint.start()
    return plain[-1].start() if plain and expected else None


def _of_cut(cut: Cut) -> Subjects:
    last = _MAYBE_IN.fullmatch(fold_letters(cut.what.rpartition(" ")[2]))  # "plombiers à aix en provence"
    return _order(
        cut.what.rpartition(" ")[0] if last and not cut.place_first else cut.what, cut.places, cut.rest
    )


def _order(what: str, places: tuple[str, ...], rest: str = "") -> Subjects:
    what, condition = _trade_and_condition(what)
    return Subjects(trades_in(what), places, unread=tuple(filter(None, (condition, rest))))


def _trade_and_condition(what: str) -> tuple[str, str]:
    """As "dentists" and "that take Medicaid"."""
    what = without(what, _BEFORE_IN)
    found = _CONDITION.search(fold_letters(what))
    if found and could_be_trade(trade := what[: found.start()]) and not is_chatter(trade):
        return trade, what[found.end() :]
    return what, ""


def _is_no_trade(what: str) -> bool:
    trade, _ = _trade_and_condition(what)
    return (
        is_chatter(trade)
        or is_all_asides(trade)
        or not trades_in(trade)
        or bool(re.search(r"[!?]|: |\w{5}\. ", trade))
    )


def _at_preposition(text: str, homes: Homes) -> Subjects | None:
    plain = joints(text, IN)[:3]
    if plain and plain[-1].end() == len(text) and len(plain[-1][0]) == 2 and at_a_known_place(text, homes):
        plain.pop()  # "dentists gary in": Indiana
    if not plain:
        return _at_small_word(text, homes)
    joint = plain[0]
    for cut in cuts(text):
        spans_it = len(cut.where) > (joint.end() if cut.place_first else len(text) - joint.start())
        has_name = spans_it and not re.search(r"\d", cut.where) and names_a_town(cut.where, homes)
        if has_name and not _is_no_trade(cut.what):
            return _of_cut(evolve(cut, places=(cut.where,)))
    what, where = trim(text[: joint.start()]), trim(text[joint.end() :])
    if not where:
        return divide(what, homes)
    if _WHERE_I_AM.search(fold_letters(what)):
        return Subjects(unsure=where) if known_places(where, homes) else _CHATTER
    if not what:
        return _place_alone(where, homes)
    if _is_no_trade(what):
        return _CHATTER
    # "London hotels near the river" and "hotels à Paris près de la gare" have named their town already.
    if not known_places(where, homes) and not city_in(where, homes):
        earlier = _at_small_word(what, homes) or ((found := at_a_known_place(what, homes)) and _of_cut(found))
        if earlier and earlier.trades and is_surely_a_place(earlier.places[0], homes):
            return evolve(earlier, unread=(*earlier.unread, text[joint.start() :]))
    return _with_places(what, where, homes)


def _place_alone(where: str, homes: Homes) -> Subjects:
    if not known_places(where, homes) and (turned := at_a_known_place(where, homes)) and turned.place_first:
        return _of_cut(turned)  # "in austin, dentists"
    is_named = is_meant(where, homes, CITY // 2) or (where.istitle() and known_places(where, homes))
    if (is_chatter(where) or has_aside(where)) and not is_named:
        return _CHATTER
    places, rest = places_and_rest(where, homes)
    return _order("", places, rest) if _is_a_name(places, homes) else _CHATTER


def _is_a_name(places: tuple[str, ...], homes: Homes) -> bool:
    """With no known trade to vouch for it, a place is one that we know or that is written as a name."""
    return any(
        look_up(place, homes, typos=True)
        or city_in(place, homes)
        or place != place.lower()
        or not place.isascii()
        for place in places
    )


def _at_small_word(text: str, homes: Homes) -> Subjects | None:
    for joint in joints(text, _MAYBE_IN)[:6]:
        what, where = trim(text[: joint.start()]), trim(text[joint.end() :])
        if not where or (what and _is_no_trade(what)) or _ENDS_OPEN.search(fold_letters(what)):
            continue
        # "dentistas rio de janeiro" and "dentistes aix sur vienne" have the word inside the town's name.
        whole = at_a_known_place(text, homes)
        if whole and len(" ".join(whole.places)) > len(where) + len(joint[0]):
            return _of_cut(whole)
        if (article := CONTRACTIONS.get(joint[0])) and names_a_town(f"{article} {where}", homes):
            where = f"{article} {where}"  # "au Havre"
        places, rest = places_and_rest(where, homes)
        if (
            not places
            or is_all_asides(places[0])
            or (opens_with_region(where, homes) and not joint["likely"])
        ):
            continue
        is_known = all(look_up(place, homes, typos=True) for place in places)
        is_capitalised = where[0].isupper() and could_be_trade(what)
        needed = 500 if joint["likely"] and is_capitalised else 2_000 if joint["likely"] else 15_000
        if what and where.islower() and not (joint["likely"] or could_be_trade(what)):
            needed = CITY  # "aceite de oliva"
        if is_known and is_capitalised and look_up(places[0], homes):
            needed = 0
        if is_known and (needed == 0 or is_meant(places[0], homes, needed)):
            return _order(what, places, rest)
        # "salle à manger Lyon" has its town further on.
        is_vouched_for = is_capitalised or (
            is_trade(what) and (not whole or bool(STREET.match(fold_letters(where))))
        )
        if joint["likely"] and is_vouched_for and not is_chatter(places[0]):
            return _order(what, places, rest)
    return None


def _with_places(what: str, where: str, homes: Homes) -> Subjects:
    # "dentists in austin and vets in dallas": an order is every trade in every area.
    for joint in sorted(joints(where, AND) + joints(where, COMMA), key=re.Match.start)[:3]:
        first, *others = split(where[joint.end() :], IN) or [""]
        if len(others) == 1 and is_trade(first) and not is_chatter(first) and not known_places(first, homes):
            one = _order(what, *places_and_rest(where[: joint.start()], homes))
            two = _order(first, *places_and_rest(others[0], homes))
            return Subjects(one.trades + two.trades, one.places + two.places, unread=one.unread + two.unread)
    if not known_places(where, homes):
        for joint in joints(where, IN)[:2]:
            before, after = trim(where[: joint.start()]), trim(where[joint.end() :])
            if look_up(inside := f"{before}, {after}", homes):
                return _order(what, (inside,))  # "in Soho in London"
            is_topic = before.islower() and not any(
                is_surely_a_place(p, homes, 5_000) for p in places_in(before, homes)
            )
            if is_topic and _PLAIN_IN.fullmatch(joint[0]) and known_places(after, homes):
                # "lawyers specialising in divorce in austin", but "cafes near the station in Leeds"
                if not _PLAIN_IN.search(fold_letters(before)) and could_be_trade(what.split()[-1]):
                    return _order(what, known_places(after, homes), before)
                return _order(f"{what} {joint[0]} {before}", known_places(after, homes))
    places, rest = places_and_rest(where, homes)
    if not is_trade(what):
        is_talk = all(
            not look_up(place, homes) and (is_chatter(place) or has_aside(place)) for place in places
        )
        if is_talk or (is_all_asides(where.lower()) and where.islower()):
            return _CHATTER
        if not could_be_trade(what) and (has_aside(what.split()[-1]) or not _is_a_name(places, homes)):
            return _CHATTER
    return _order(what, places, rest)

"""Dividing the heart of an order into its trades and its places, with or without an "in" between them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from attrs import frozen

from nursery_tasks.chat.parsing.known_places import Homes, look_up
from nursery_tasks.chat.parsing.trades import is_trade, looks_like_trade, mend
from nursery_tasks.chat.parsing.vocabulary import CHATTER, COMPOUNDS, NOT_JUST_TOWNS
from nursery_tasks.chat.parsing.wording import between, pattern, shadow, split, without
from nursery_tasks.places.gazetteer import UNMISTAKABLE, is_region
from nursery_tasks.places.names import name_key

_MAX_TRADE_WORDS = 8
_MAX_PLACE_WORDS = 6
_MAX_UNMARKED_WORDS = 24  # with no preposition, every cut is tried, and that takes time

_IN = pattern(r"(?<!\S)@in(?:(?<=')|(?![^ ,:]))")
# These stand inside trades and town names too, so they divide only before a place that we know.
_MAYBE_IN = pattern(r"(?<!\S)(?:(?P<likely>@likely_in)|@maybe_in)(?!\S)")
_AND = pattern(r"(?<!\S)(?:@between_items|and|or|&|\+|/|y|e|o|ou|et|w|و|او)(?!\S)")
_COMMA = pattern(r"[,;]")
_OTHER_ANDS = pattern(r" (?:nor|ni|nem|ولا) | و(?=\w{3})")
_BETWEEN_ZIPS = pattern(r"(?<=\d{5})[ /](?=\d{5})")
_AROUND_A_PLACE = pattern("^(?:the )?@town_of |^the | @and_around$")
_LOOSE_ENDS = pattern(r"^[,;:!? ]+|^\.+(?: |$)|[,;:.!? ]+$|^- | -$|(?:^| )(?:and|or|only|that|leads|y|et)$")
_WHERE_I_AM = pattern("^@i_am$")


@frozen
class Subjects:
    trades: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    unsure: str = ""  # a few words that could be either, or neither
    chatter: bool = False


def divide(text: str, homes: Homes) -> Subjects:
    text = _trim(text)
    if not any(letter.isalnum() for letter in text):
        return Subjects()
    if not _is_chatter(text) or " " in text:
        places = _known_places(text, homes, typos=False)
        is_one_trade = is_trade(text) and len(text.split()) == 1
        if places and not is_one_trade and _is_meant(places[0], homes, 5_000, abroad=300_000):
            return Subjects(places=places)
    subjects = _at_preposition(text, homes) or _at_a_known_place(text, homes)
    if subjects is not None:
        return subjects
    if _is_chatter(text) or not _trades(text):
        return Subjects(chatter=True)
    if district := _at_a_city(text, homes):
        return district
    if is_trade(text) or (looks_like_trade(text) and len(text.split()) <= 3):
        return Subjects(trades=_trades(text))
    if len(text) > 6 and _is_meant(text, homes, 100_000, abroad=UNMISTAKABLE):
        return Subjects(places=(text,))
    return Subjects(unsure=text)


def items_of(text: str) -> list[str]:
    """The things that *text* lists. "Barnes & Noble" and "bed and breakfast" are one each."""
    items = []
    for piece in split(text, _COMMA):
        for part in between(piece, (joint for joint in _joints(piece, _AND) if joint[0] not in "&+")):
            items += split(part, _OTHER_ANDS)
    return [item for item in map(_trim, items) if name_key(item)]


def where_place_begins(text: str, homes: Homes, *, expected: bool) -> int | None:
    """The position of the "in" that opens a place. Unless one is *expected*, it must be a place we know."""
    joints = _joints(text, _IN)[:3]
    likely = [joint for joint in _joints(text, _MAYBE_IN) if joint["likely"] or joint[0] in ("for", "para")]
    for joint in sorted(joints + likely[:3], key=re.Match.start):
        first, *_ = split(text[joint.end() :], _LIST) or [""]
        words = first.split()[:_MAX_PLACE_WORDS]
        if joint.start() and any(
            is_surely_a_place(" ".join(words[: n + 1]), homes, 1_000) for n in range(len(words))
        ):
            return joint.start()
    return joints[-1].start() if joints and expected else None


def is_surely_a_place(text: str, homes: Homes, prominence: int = 50_000) -> bool:
    """As typed, with no typos: many a brand is one letter from a town, or the name of a small one."""
    return bool(look_up(text, homes)) and _is_meant(text, homes, prominence)


def _trim(text: str) -> str:
    return without(text, _LOOSE_ENDS)


def _is_chatter(text: str) -> bool:
    words = name_key(text).replace("all you can eat", "").split()
    # "IT services" and "do it yourself stores" are trades for all that; "are these dentists" is not.
    chatty = sum(word in CHATTER for word in words)
    if is_trade(text):
        return chatty > 0 and not {"it", "do", "will", "test", "testing", "to"} >= CHATTER & set(words)
    return chatty > 0 or bool(re.fullmatch(r"(?:[hjk]+[aei]?){3,}|ه+", "".join(words)))


def _inside_compound(text: str, joint: re.Match[str]) -> bool:
    before, after = name_key(text[: joint.start()]).split()[-1:], name_key(text[joint.end() :]).split()[:1]
    word = "and" if joint[0] in "&+" else joint[0]
    spans = ([*before, word, *after], [*before, word], [word, *after])
    return any(
        phrase in COMPOUNDS or phrase.removesuffix("s") in COMPOUNDS for phrase in map(" ".join, spans)
    )


def _joints(text: str, joint: re.Pattern[str]) -> list[re.Match[str]]:
    return [found for found in joint.finditer(shadow(text)) if not _inside_compound(text, found)]


def _at_preposition(text: str, homes: Homes) -> Subjects | None:
    joints = _joints(text, _IN)[:3]
    ends_with_in = joints and joints[-1].end() == len(text) and joints[-1][0] == "in"
    if ends_with_in and _at_a_known_place(text, homes):
        joints.pop()  # "dentists gary in": Indiana
    for joint in joints[:1]:
        for what, where, place_first in _cuts(text):
            spans_it = not place_first and len(text) - len(where) < joint.start()
            if spans_it and not re.search(r"\d", where) and _is_town(where, homes):
                last = _MAYBE_IN.fullmatch(shadow(what.rpartition(" ")[2]))  # "plombiers à aix en provence"
                return Subjects(_trades(what.rpartition(" ")[0] if last else what), (where,))
        what, where = _trim(text[: joint.start()]), _trim(text[joint.end() :])
        if not where:
            return divide(what, homes)
        if _WHERE_I_AM.search(shadow(what)):
            return Subjects(places=_known_places(where, homes))
        if what and (_is_chatter(what) or not _trades(what)):
            return _after_small_talk(what, where, homes)
        if not what and _is_chatter(where) and " " in text and not _is_meant(where, homes, 50_000):
            return Subjects(chatter=True)
        if not what and (turned := _at_a_known_place(where, homes)):
            return turned  # "in austin, dentists"
        return _with_places(what, where, homes)
    for joint in _joints(text, _MAYBE_IN)[:6]:
        what, where = _trim(text[: joint.start()]), _trim(text[joint.end() :])
        if not where or _is_chatter(what) or (what and not _trades(what)):
            continue
        places = _known_places(where, homes)
        # "dentistas rio de janeiro" and "dentistes aix sur vienne" have the word inside the town's name.
        whole = _at_a_known_place(text, homes)
        if whole and len(" ".join(whole.places)) > len(where) + len(joint[0]):
            return whole
        if places and (joint["likely"] or _is_meant(places[0], homes, 15_000)):
            return Subjects(_trades(what), places)
        if joint["likely"] and is_trade(what) and not _is_chatter(where):
            return Subjects(_trades(what), _places(where, homes))
    return None


def _after_small_talk(what: str, where: str, homes: Homes) -> Subjects:
    """Find the order in "i run an agency and i need roofers" + "denver"."""
    *talk, trade = split(
        what, pattern(r"[.!,:]|\b(?:need|want|find|looking for|me|necesito|busco|preciso de|cherche)\b")
    ) or [""]
    if talk and is_trade(trade) and not _is_chatter(trade):
        return _with_places(trade, where, homes)
    return Subjects(chatter=True)


def _with_places(what: str, where: str, homes: Homes) -> Subjects:
    # "dentists in austin and vets in dallas": an order is every trade in every area.
    for joint in sorted(_joints(where, _AND) + _joints(where, _COMMA), key=re.Match.start)[:3]:
        first, *others = split(where[joint.end() :], _IN) or [""]
        if len(others) == 1 and is_trade(first) and not _known_places(first, homes):
            places = _places(where[: joint.start()], homes) + _places(others[0], homes)
            return Subjects(_trades(what) + _trades(first), places)
    if not _known_places(where, homes):
        # "lawyers specialising in divorce in austin"
        for joint in _joints(where, _IN)[:2]:
            before, after = where[: joint.start()].strip(), where[joint.end() :]
            if (
                what
                and joint[0] in ("in", "en", "em")
                and not any(look_up(part, homes) for part in split(before, _AND))
                and _known_places(after, homes)
            ):
                return Subjects(_trades(f"{what} {joint[0]} {before}"), _known_places(after, homes))
        if _is_chatter(where) and not (is_trade(what) or looks_like_trade(what)):
            return Subjects(chatter=True)
    return Subjects(_trades(what), _places(where, homes))


def _cuts(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each way to cut *text* in two, as (trade, place, whether the place comes first); long places first."""
    gaps = [found.start() for found in re.finditer(" ", text)]
    for gap in gaps[:_MAX_TRADE_WORDS]:
        yield _trim(text[:gap]), _trim(text[gap:]), False
    for gap in reversed(gaps[:_MAX_PLACE_WORDS]):
        yield _trim(text[gap:]), _trim(text[:gap]), True


@lru_cache(maxsize=64)
def _at_a_known_place(text: str, homes: Homes) -> Subjects | None:
    if text.count(" ") >= _MAX_UNMARKED_WORDS:
        return None
    for typos in (False, True):
        for what, where, place_first in _cuts(text):
            known = is_trade(what)
            if not what or not where or (typos and not known) or _is_chatter(what):
                continue
            places = _known_places(where, homes, typos=typos)
            if not places or (is_trade(where) and " " not in where) or _is_chatter(where.split()[0]):
                continue
            if known:
                needed = 50_000 if place_first else 5_000
            else:
                needed = 100_000 if looks_like_trade(what) or not place_first else UNMISTAKABLE
            named_region = (
                is_region(places[0]) and (place_first or not known) and not _is_town(places[0], homes)
            )
            if _is_meant(places[0], homes, needed) and not named_region and _trades(what):
                if known and not place_first and (more := _at_a_known_place(what, homes)):
                    return Subjects(more.trades, more.places + places)  # "roofers dallas fort worth"
                return Subjects(_trades(what), places)
    return None


def _at_a_city(text: str, homes: Homes) -> Subjects | None:
    """A trade, a city and a district that we do not know: "avocats rabat agdal"."""
    for what, where, place_first in _cuts(text):
        city = where.partition(" ")[0]
        fits = not place_first and is_trade(what) and not is_trade(where) and _is_town(city, homes)
        if fits and _is_meant(city, homes, 500_000):
            return Subjects(_trades(what), (where,))
    return None


def _is_town(place: str, homes: Homes) -> bool:
    match = look_up(place, homes)
    return bool(match and match.areas[0].radius_km)


def _is_meant(place: str, homes: Homes, prominence: int, *, abroad: int = 100_000) -> bool:
    """Whether *place*, with no "in" before it, is likelier to be that place than ordinary words."""
    match = look_up(place, homes, typos=True)
    if match is None or name_key(place) in NOT_JUST_TOWNS:
        return False
    if homes and match.areas[0].country not in homes:
        prominence = max(prominence, abroad)
    return match.prominence >= prominence


def _trades(text: str) -> tuple[str, ...]:
    parts = []
    items = split(text, _COMMA)
    is_list = all(map(name_key, items)) and not re.search(r"\([^)]*[,;]", text)
    for item in items if is_list else [text]:
        start = 0
        for joint in _joints(item, _AND):
            before, after = item[start : joint.start()].strip(), item[joint.end() :].strip()
            # "tax and accounting firms" is one trade; "dentists and vets" is two.
            if not before or all(
                is_trade(s) or looks_like_trade(s) or s.endswith("s") for s in (before, after)
            ):
                parts.append(before)
                start = joint.end()
        parts += _joined_trades(item[start:])
    trades = [mend(part.strip()) for part in parts if any(letter.isalnum() for letter in part)]
    return () if any(len(trade.split()) > _MAX_TRADE_WORDS for trade in trades) else tuple(trades)


def _joined_trades(text: str) -> list[str]:
    """Arabic writes "and" onto the next word, but "ورش" merely begins with that letter."""
    rest = text.split(" و")[1:]
    return split(text, pattern(r" و(?=\w{3})")) if rest and all(map(is_trade, rest)) else [text]


@lru_cache(maxsize=256)
def _known(text: str, homes: Homes, *, typos: bool) -> str | None:
    """*text*, or the part of it that names a place we know."""
    if len(text.split()) > _MAX_PLACE_WORDS + 2:
        return None
    if look_up(text, homes):
        return text
    bare = without(text, _AROUND_A_PLACE)
    # Arabic writes "in" onto the name too.
    for name in (re.sub("(?i)^(?:the |la |el |[بفل](?=\\w{3}))", "", text), bare):
        match = look_up(name, homes) if name and name != text else None
        if match and (match.prominence >= 100_000 or not re.search("(?i)^the .* area$", text)):
            return name
    return text if typos and look_up(text, homes, typos=True) else None


@lru_cache(maxsize=64)
def _known_places(text: str, homes: Homes, *, typos: bool = True) -> tuple[str, ...]:
    """The places that *text* lists, if we know every one."""
    first, *_ = split(text, _LIST) or [""]
    if not (_known(first, homes, typos=typos) or _known(text, homes, typos=typos)):
        return ()
    places = _places(text, homes)
    return places if all(_known(place, homes, typos=typos) for place in places) else ()


_LIST = pattern(rf"{_COMMA.pattern}|{_AND.pattern}|{_BETWEEN_ZIPS.pattern}| و")


@lru_cache(maxsize=64)
def _places(text: str, homes: Homes) -> tuple[str, ...]:
    text = _trim(text)
    if whole := _known(text, homes, typos=False):
        return (whole,)
    places = []
    for group in split(text, _AND):
        if opening := _IN.match(shadow(group)):
            group = group[opening.end() :]
        parts = [_trim(part) for piece in split(group, _COMMA) for part in _run_together(piece, homes)]
        places += _with_their_regions([part for part in parts if name_key(part)], homes)
    return tuple(places)


def _run_together(text: str, homes: Homes) -> list[str]:
    parts = split(text, pattern(f"{_BETWEEN_ZIPS.pattern}| و"))
    return parts if all(part.isdecimal() or _known(part, homes, typos=False) for part in parts) else [text]


def _with_their_regions(parts: list[str], homes: Homes) -> list[str]:
    """Commas both separate places and join a town to its region: "austin, tx, dallas"."""
    places: list[str] = []
    for part in parts:
        joined = f"{places[-1]}, {part}" if places else part
        if places and (
            _known(joined, homes, typos=True)
            or (is_region(part) and not is_region(places[-1]) and not _is_town(part, homes))
        ):
            places[-1] = joined
        else:
            places.append(part)
    known = [_known(place, homes, typos=True) for place in places]
    # "Gueliz, Marrakech" and "Reading, Berkshire" are one place each, which the provider may know.
    if len(places) == 2 and not all(known) and not all(re.search(r"\d", place) for place in places):
        return [", ".join(places)]
    return [name or place for name, place in zip(known, places, strict=True)]

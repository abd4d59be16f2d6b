"""Finding the place in an order that has no "in": "vegan cafe Leeds", "부산 치과"."""

import re
from collections.abc import Iterator
from functools import lru_cache

from attrs import evolve, frozen

from nursery_tasks.chat.parsing.known_places import (
    CITY,
    MAX_PLACE_WORDS,
    city_in,
    is_prominent,
    is_surely_a_place,
    is_wide,
    look_up,
    opens_with_region,
)
from nursery_tasks.chat.parsing.lists import MAX_TRADE_WORDS, trades_in, trim
from nursery_tasks.chat.parsing.place_lists import known_places, places_and_rest
from nursery_tasks.chat.parsing.small_talk import has_aside, is_all_asides, is_chatter
from nursery_tasks.chat.parsing.trades import could_be_trade, is_spelt_as_trade, is_trade
from nursery_tasks.chat.parsing.vocabulary import NOT_JUST_TOWNS, SMALL_WORDS
from nursery_tasks.chat.parsing.wording import fold_letters, pattern, without
from nursery_tasks.places.gazetteer import Homes
from nursery_tasks.places.names import name_key

_MAX_WORDS = 24  # every cut is tried, and that takes time
_MAX_UNSPACED_LETTERS = 30

# Between two letters of Thai, Japanese or Chinese, which are written without spaces.
_UNSPACED = "\u0e01-\u0e5b\u3041-\u30ff\u3400-\u9fff"
_NO_GAP = re.compile(f"(?<=[{_UNSPACED}]{{2}})(?=[{_UNSPACED}]{{2}})")
_PARTICLES = pattern(r"^@particle ?(?=..)|(?<=..) ?@particle$")
STREET = pattern(r"(?<!\w)(?:\w+ @street_after|@street_before \w+|\w{3,}@street_ending)(?!\w)")


@frozen
class Cut:
    what: str
    where: str
    place_first: bool
    at_comma: bool = False
    places: tuple[str, ...] = ()
    rest: str = ""  # words after the place


def cuts(text: str) -> Iterator[Cut]:
    """Each way to cut *text* in two, long places first."""
    gaps = [found.start() for found in re.finditer(" |,(?=[^\\W\\d])", text)]
    unspaced = [found.start() for found in _NO_GAP.finditer(text[:_MAX_UNSPACED_LETTERS])]
    for place_first, some in (
        (False, gaps[:MAX_TRADE_WORDS]),
        (True, gaps[:MAX_PLACE_WORDS][::-1]),
        (True, unspaced[::-1]),
        (False, unspaced),
    ):
        for gap in some:
            left, right = (without(trim(side), _PARTICLES) for side in (text[:gap], text[gap:]))
            at_comma = bool(re.search("[,:|–-]", text[max(gap - 1, 0) : gap + 2]))
            yield Cut(right, left, True, at_comma) if place_first else Cut(left, right, False, at_comma)


@lru_cache(maxsize=128)
def at_a_known_place(text: str, homes: Homes) -> Cut | None:
    if text.count(" ") >= _MAX_WORDS:
        return None
    possible = [cut for cut in cuts(text) if cut.where and trades_in(cut.what) and not is_chatter(cut.what)]
    for typos in (False, True):
        fitting = [placed for cut in possible if (placed := _placed(cut, homes, typos=typos))]
        last = next((cut for cut in fitting if not cut.place_first), None)
        first = next((cut for cut in fitting if cut.place_first), None)
        # "Chicago pizza Boulder" is in Boulder, but "Boston dog walker" is not in Walker.
        if last and first and not could_be_trade(last.what.split()[-1]):
            last = max(last, first, key=lambda cut: (is_trade(cut.what), _prominence(cut, homes)))
        if cut := last or first:
            return cut if cut.place_first else _with_what_precedes(cut, homes)
    return None


def before_other_words(text: str, homes: Homes) -> Cut | None:
    """A trade, a city and then a district or a clause: "avocats rabat agdal", "gyms Leeds with a pool"."""
    for cut in cuts(text):
        if cut.place_first or not could_be_trade(cut.what) or is_chatter(cut.what) or not cut.where:
            continue
        places, rest = places_and_rest(cut.where, homes)
        if rest and (placed := _placed(evolve(cut, where=", ".join(places)), homes, typos=False)):
            return evolve(placed, rest=rest)
        opens_with_city = _placed(evolve(cut, where=trim(cut.where.split()[0])), homes, typos=False)
        if opens_with_city and not is_trade(cut.where) and city_in(cut.where, homes):
            return evolve(cut, places=places, rest=rest)
    return None


def _placed(cut: Cut, homes: Homes, *, typos: bool) -> Cut | None:
    what, where = cut.what, cut.where
    known = is_trade(what)
    if (typos and (not known or cut.place_first or is_trade(where))) or is_all_asides(what):
        return None
    if name_key(what) in SMALL_WORDS:
        return None
    if (
        STREET.match(fold_letters(f"{where.split()[-1]} {what}"))
        if cut.place_first
        else opens_with_region(where, homes)
    ):
        return None  # "Oxford Street cafes" is not in Oxford
    first, _, others = where.partition(" ")
    if not cut.place_first and is_spelt_as_trade(first) and is_surely_a_place(others, homes):
        return None  # "nail salon 90210" has no Salon in it
    places = known_places(where, homes, typos=typos)
    if (
        not places
        or (is_spelt_as_trade(where) and not others)
        or (is_chatter(first) and not (others and where.istitle()))
    ):
        return None
    match = look_up(places[0], homes, typos=typos)
    key = name_key(places[0])
    if match is None or (key in SMALL_WORDS and not where.isupper()):
        return None
    likely = known or could_be_trade(what)
    # A comma, a lone capital or a name of several words each show that a name is meant.
    marked = cut.at_comma or " " in where or (where[0].isupper() and what.split()[-1].islower())
    if key in NOT_JUST_TOWNS or is_all_asides(where):
        fits = likely and not cut.place_first and not is_wide(match.areas[0])
        needed = 10_000 if marked else CITY // 2
        fits = fits and is_prominent(places[0], homes, needed, abroad=CITY * (1 if marked else 100))
    elif is_wide(match.areas[0]):
        at_home = match.areas[0].country in homes
        fits = (likely and (at_home or not cut.place_first)) or (marked and not cut.place_first)
        fits = (fits or not where.isascii()) and is_prominent(places[0], homes, 5_000)
    else:
        needed = (500 if marked else 2_000) if likely else (2_000 if marked else 20_000)
        needed *= 5 if cut.place_first else 1
        abroad = CITY * (1 if likely or (marked and not cut.place_first) else 5)
        fits = is_prominent(places[0], homes, needed, abroad=abroad) and (
            likely or not has_aside(what.split()[-1])
        )
    # A spelling is corrected only at home: "vegan" is not Wigan.
    if typos and homes and match.areas[0].country not in homes:
        return None
    return evolve(cut, places=places) if fits else None


def _prominence(cut: Cut, homes: Homes) -> int:
    match = look_up(cut.places[0], homes, typos=True)
    return match.prominence if match else 0


def _are_cities_of_one_country(one: Cut, other: Cut, homes: Homes) -> bool:
    first, second = (look_up(cut.places[0], homes, typos=True) for cut in (one, other))
    if not (first and second) or first.prominence < CITY or is_wide(first.areas[0]):
        return False
    return first.areas[0].country == second.areas[0].country


def _with_what_precedes(cut: Cut, homes: Homes) -> Cut:
    """Between the trade and the town may stand another town, a street or a district."""
    words = cut.what.split()
    for start in range(1, len(words)):
        what, between = " ".join(words[:start]), " ".join(words[start:])
        if not could_be_trade(trim(what)):
            continue
        before = _placed(Cut(trim(what), between, False), homes, typos=False)
        if before and is_trade(what) and _are_cities_of_one_country(before, cut, homes):
            more = _with_what_precedes(before, homes)  # "roofers dallas fort worth"
            return evolve(more, places=more.places + cut.places)
        is_name = between.istitle() and words[start - 1].islower() and not is_trade(between)
        is_address = STREET.search(fold_letters(between)) and not could_be_trade(words[start])
        if (is_name or is_address or (before and " " in between)) and len(cut.places) == 1:
            return evolve(cut, what=trim(what), places=(f"{between}, {cut.places[0]}",))
    return cut

"""The places that the end of an order lists, and the words after them that name none."""

import re
from functools import lru_cache

from nursery_tasks.chat.parsing.known_places import CITY, is_meant, is_town, is_wide, look_up, names_a_town
from nursery_tasks.chat.parsing.lists import AND, COMMA, IN, trim
from nursery_tasks.chat.parsing.small_talk import is_all_asides, is_chatter
from nursery_tasks.chat.parsing.vocabulary import CHATTER
from nursery_tasks.chat.parsing.wording import fold_letters, pattern, split
from nursery_tasks.places.gazetteer import UNMISTAKABLE, Homes, is_region
from nursery_tasks.places.names import name_key

_MAX_GAPS = 40
_NEIGHBOURS_KM = 100

_RUN_TOGETHER = pattern(r"(?<=\d{5}) (?=\d{5})|/| @joined_and")
LIST = pattern(rf"{COMMA.pattern}|{AND.pattern}|{_RUN_TOGETHER.pattern}")
_SMALL_IN = pattern("@likely_in ")
_CLAUSE = pattern(r"(?:@clause|@with|@without)(?![\w'-])")
_SENTENCE_END = pattern(r"(?:\w{4}\.|[!?:]| [-–])$")
_SPILLS = pattern(r"(?:@near|@in|@between_items|@but)(?!\w)|\(")


@lru_cache(maxsize=256)
def known_places(text: str, homes: Homes, *, typos: bool = True) -> tuple[str, ...]:
    """The places that *text* lists, if we know every one."""
    first, *_ = split(text, LIST) or [""]
    if not (look_up(first, homes, typos=typos) or look_up(text, homes, typos=typos)):
        return ()
    places = places_in(text, homes)
    return places if all(look_up(place, homes, typos=typos) for place in places) else ()


def places_and_rest(text: str, homes: Homes) -> tuple[tuple[str, ...], str]:
    """As ("Denver",) and "every Monday"."""
    text = trim(text)
    if places := known_places(text, homes):
        return places, ""
    gaps = [gap.start() for gap in re.finditer(" ", text)][:_MAX_GAPS]
    cuts = [(text[:gap], text[gap + 1 :]) for gap in gaps]
    # The list ends where a clause begins, though "Newcastle under Lyme" and "St. Louis" have none in them.
    whole_names = (head for head, _ in cuts if trim(head) == head.rstrip(",;:.!?-– "))
    known_up_to = max(
        (len(head) for head in whole_names if known_places(trim(head), homes, typos=False)), default=0
    )
    for head, rest in cuts:
        if len(head) >= known_up_to and _opens_a_clause(
            head, rest, homes, after_a_place=len(head) == known_up_to
        ):
            return places_in(head, homes), trim(rest)
    return places_in(text, homes), ""


def _opens_a_clause(head: str, rest: str, homes: Homes, *, after_a_place: bool) -> bool:
    folded = fold_letters(rest)
    if _CLAUSE.match(folded) or _SENTENCE_END.search(fold_letters(head)):
        return True
    if not after_a_place:
        return name_key(rest.split()[0]) in CHATTER and len(rest.split()[0]) > 3
    if is_chatter(rest) or is_all_asides(rest):
        return True
    # "Austin near the airport", but "Austin and Nowhereville" is a list.
    return bool(_SPILLS.match(folded)) and not AND.match(folded) and is_meant(trim(head), homes, 1_000)


@lru_cache(maxsize=256)
def places_in(text: str, homes: Homes) -> tuple[str, ...]:
    text = trim(text)
    if look_up(text, homes):
        return (text,)
    places = []
    groups = split(text, AND)
    for group in groups:
        if not look_up(group, homes) and (
            opening := IN.match(fold_letters(group)) or _SMALL_IN.match(fold_letters(group))
        ):
            group = group[opening.end() :]
        parts = [trim(part) for piece in split(group, COMMA) for part in _run_together(piece, homes)]
        places += _with_their_regions(
            [part for part in parts if name_key(part)], homes, listed=len(groups) > 1
        )
    if len(groups) == 1 and len(places) == 2 and "," in text and _is_a_district(places[0], places[1], homes):
        return (", ".join(places),)
    return _sharing_a_region(places, homes)


def _is_a_district(name: str, city: str, homes: Homes) -> bool:
    """In "Palermo, Buenos Aires" the first is a part of the city that we lack, and not its far namesake."""
    inner, outer = look_up(name, homes), look_up(city, homes, typos=True)
    if not outer or outer.prominence < CITY or name.isdecimal():
        return False
    if not inner:
        return True
    one, other = inner.areas[0], outer.areas[0]
    if not is_town(one) or is_wide(other):
        return False
    is_close = (one.km_to(other.latitude, other.longitude) or 0) < _NEIGHBOURS_KM
    stands_alone = inner.prominence >= (CITY if one.country == other.country else UNMISTAKABLE)
    return not (stands_alone or (is_close and inner.prominence >= CITY // 10))


def _run_together(text: str, homes: Homes) -> list[str]:
    parts = split(text, _RUN_TOGETHER)
    is_list = not look_up(text, homes) and all(part.isdecimal() or look_up(part, homes) for part in parts)
    return parts if is_list else [text]


def _with_their_regions(parts: list[str], homes: Homes, *, listed: bool) -> list[str]:
    """Commas both separate places and join a town to its region: "austin, tx, dallas"."""
    places: list[str] = []
    for part in parts:
        joined = f"{places[-1]}, {part}" if places else part
        # In "Bonn, Köln and Aachen", Köln is the city and not the district that Bonn lies in.
        if (
            places
            and listed
            and not is_region(part)
            and all(_is_a_city(one, homes) for one in (places[-1], part))
        ):
            places.append(part)
        elif places and (
            look_up(joined, homes, typos=True)
            or (is_region(part) and not is_region(places[-1]) and not names_a_town(part, homes))
        ):
            places[-1] = joined
        else:
            places.append(part)
    # "Gueliz, Marrakech" and "12 High Street, Soho, London" are one place each.
    unknown = [not look_up(place, homes, typos=True) for place in places]
    is_one = any(unknown) and (len(places) == 2 or (len(places) <= 4 and unknown[0]))
    return [", ".join(places)] if is_one and not all(map(str.isdecimal, places)) else places


def _is_a_city(name: str, homes: Homes) -> bool:
    match = look_up(name, homes)
    return match is not None and match.areas[0].kind == "town" and match.prominence >= CITY // 2


def _sharing_a_region(places: list[str], homes: Homes) -> tuple[str, ...]:
    """In "Paris and Tyler, Texas" the region is that of both."""
    words = places[-1].replace(",", " ").split() if len(places) > 1 else []
    ends = (" ".join(words[cut:]) for cut in range(1, len(words)))
    region = next((end for end in ends if is_region(end) and look_up(places[-1], homes)), None)
    if region is None or not look_up(" ".join(words)[: -len(region)].strip(), homes):
        return tuple(places)
    return (
        *(inside if look_up(inside := f"{place}, {region}", homes) else place for place in places[:-1]),
        places[-1],
    )

"""The order that a person is putting together, and how each message changes it."""

from typing import Any

from attrs import evolve, field, frozen

from nursery_tasks.chat.parsing.commands import read_choice
from nursery_tasks.chat.parsing.known_places import (
    city_in,
    is_meant,
    is_prominent,
    is_surely_a_place,
    is_town,
    is_wide,
    locate,
    look_up,
)
from nursery_tasks.chat.parsing.lists import items_of
from nursery_tasks.chat.parsing.narrowing import Unwanted, can_be_term
from nursery_tasks.chat.parsing.order_parser import means_the_territory, parse
from nursery_tasks.chat.parsing.place_lists import known_places
from nursery_tasks.chat.parsing.repeat import Repeat
from nursery_tasks.chat.parsing.repeat_words import amended, without_once
from nursery_tasks.chat.parsing.said import Note, Said
from nursery_tasks.chat.parsing.subjects import divide
from nursery_tasks.chat.parsing.trades import could_be_trade, mend
from nursery_tasks.chat.parsing.wording import MAX_TEXT, tidy
from nursery_tasks.files.formats import Format
from nursery_tasks.orders.request import Request
from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import MAX_CHOICES, Homes, is_region, town_name
from nursery_tasks.places.names import singulars
from nursery_tasks.runtime.text import fold, one_line

MAX_TRADES = 5
MAX_TRADE_LENGTH = 80
MAX_AREAS = 20
_MAX_FROM_RANGES = 1000  # a range of postcodes counts as one area
MAX_TERMS = 10  # in each list of categories or names
MAX_TERM_LENGTH = 40
MAX_COUNT = 100_000
MIN_RADIUS_KM = 0.1
MAX_RADIUS_KM = 100.0
PIN_RADIUS_KM = 3.0


@frozen
class Draft:
    request: Request = field(factory=Request)
    questions: tuple[tuple[Area, ...], ...] = ()  # for each ambiguous town, what it may be
    radius_km: float | None = None  # kept here too, because it may come before the place it applies to
    notes: tuple[Note, ...] = ()  # about the last message only
    unread: tuple[str, ...] = ()  # its words that nothing honours
    shown_at: float = field(default=0, eq=False)  # when the person last saw it
    plain: bool = False  # a format was asked for that the client's importer layout does not have
    repeat: Repeat | None = None  # START then makes a schedule

    @property
    def choices(self) -> tuple[Area, ...]:
        """The towns to pick from now, by a number from 1."""
        return self.questions[0] if self.questions else ()

    @property
    def begun(self) -> bool:
        return bool(self.request.trades or self.request.areas or self.questions or self.repeat)

    @property
    def ready(self) -> bool:
        request = self.request
        is_open = self.questions or (self.repeat and self.repeat.unclear)
        return bool(request.trades and (request.areas or request.whole_territory) and not is_open)


def revise(draft: Draft, text: str, *, last: Request | None, homes: Homes) -> Draft:
    """*draft* after the message *text*; *last* is the person's previous order.

    A few words that `read` could not place become the trade or the town, if the draft lacks just that.
    """
    draft = evolve(draft, notes=(Note.TEXT_CUT,) if len(text.strip()) > MAX_TEXT else (), unread=())
    text = tidy(text)
    if (number := read_choice(text)) is not None:
        return _choose(draft, number)
    # Before parsing, because "OR", "IN" and "ME" are states here and small words anywhere else.
    if draft.questions and len(text) <= 3 and (narrowed := _narrowed(draft, text, homes)):
        return narrowed
    if draft.repeat and (repeat := amended(draft.repeat, text)):
        return evolve(draft, repeat=repeat)
    if draft.repeat and (rest := without_once(text)) is not None:
        draft = evolve(draft, repeat=None)
        return revise(draft, rest, last=last, homes=homes) if rest else draft
    said = parse(text, homes)
    if said.subjects.chatter and not said.changes_details:
        return draft
    before = draft
    said = _with_categories_told_from_trades(said, draft.request.trades or (last.trades if last else ()))
    draft = _noting(_starting_point(draft, said, last), *said.notes)
    trades, places = said.subjects.trades, said.subjects.places
    if unsure := said.subjects.unsure:
        if narrowed := _narrowed(draft, unsure, homes):
            return narrowed
        trades, places = _unsure_words(draft, said, homes)
        if not (trades or places or said.changes_details or said.says_same):
            return before
        said.unread += [] if trades or places else [unsure]
    draft = evolve(
        draft, unread=tuple(dict.fromkeys(one_line(words, MAX_TRADE_LENGTH) for words in said.unread))
    )
    trades = tuple(mend(trade, homes) for trade in trades)
    if said.removes:
        draft = _without(draft, trades, places, homes)
    else:
        if trades:
            draft = _with_trades(draft, (draft.request.trades if said.adds else ()) + trades)
        if places:
            draft = _with_places(draft, places, homes, adding=said.adds, nearby=said.nearby)
        elif said.territory:
            draft = evolve(_asking(draft, areas=()), questions=())  # With no place, all of it is meant.
    draft = _with_details(draft, said)
    if said.categories:
        draft = _with_terms(draft, "categories", said.categories)
    for unwanted in said.unwanted:
        draft = _dropping(draft, unwanted, homes)
    return draft


def draft_of(draft: Draft, trades: tuple[str, ...], places: tuple[str, ...], homes: Homes) -> Draft:
    """*draft* with trades and places that are told apart already. The trades are taken as they are."""
    draft = _with_trades(draft, tuple(map(tidy, trades)))
    places = tuple(place for place in map(tidy, places) if not means_the_territory(place))
    return _with_places(draft, places, homes, adding=True, nearby=False)


def with_pin(draft: Draft, latitude: float, longitude: float) -> Draft:
    """*draft* with a circle around the pin as its only area."""
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        return evolve(draft, notes=(Note.LINK_UNREADABLE,))
    pin = Area("", None, None, latitude, longitude, draft.radius_km or PIN_RADIUS_KM, kind="pin")
    return evolve(_asking(draft, areas=(pin,)), questions=())


def with_radius(draft: Draft, radius_km: float) -> Draft:
    areas = tuple(_circle(area, radius_km) for area in draft.request.areas)
    return evolve(_asking(draft, areas=areas), radius_km=radius_km)


def _noting(draft: Draft, *notes: Note) -> Draft:
    return evolve(draft, notes=tuple(dict.fromkeys(draft.notes + notes)))


def _asking(draft: Draft, **changes: Any) -> Draft:
    return evolve(draft, request=evolve(draft.request, **changes))


def _with_categories_told_from_trades(said: Said, searched: tuple[str, ...]) -> Said:
    """A category narrows a trade, so with none to narrow it is the trade. *searched* are those so far."""
    subjects = said.subjects
    if subjects.trades or (subjects.unsure and said.categories):
        named = subjects.trades
    elif said.categories and (subjects.places or said.pin or said.territory or not searched):
        return evolve(said, subjects=evolve(subjects, trades=said.categories), categories=())
    else:
        named = tuple(items_of(subjects.unsure))
    if not (said.only and named and searched) or subjects.places or said.pin or said.categories:
        return said
    # Of "gyms and vets", "only vets" chooses one; and no search for gyms would find "only dentists".
    chooses = set(map(fold, named)) < set(map(fold, searched))
    related = not subjects.trades or set(singulars(" ".join(named))) & set(singulars(" ".join(searched)))
    if chooses or not related or not all(map(can_be_term, named)):
        return said
    return evolve(said, subjects=evolve(subjects, trades=(), unsure=""), categories=named)


def _starting_point(draft: Draft, said: Said, last: Request | None) -> Draft:
    """A whole new order starts afresh; a remark with no draft to change is about the last order."""
    trades = said.subjects.trades or said.subjects.unsure
    places = said.subjects.places or said.pin or said.territory
    refers_back = said.same or said.adds or said.removes or said.corrects
    if trades and places and not refers_back:
        # Unless it is the answer to "which list, every Monday?".
        is_answer = not (draft.request.trades and (draft.request.areas or draft.questions))
        return Draft(notes=draft.notes, repeat=draft.repeat if is_answer else None)
    if draft.begun or (trades and places and not said.same):
        return draft
    only_narrows = not trades and not places and said.narrows
    if last is not None and (refers_back or only_narrows):
        # The last list in another shape would be empty without the leads that it held.
        reshapes = only_narrows and bool(said.file.keys() & {"format", "columns", "fresh"})
        return Draft(evolve(last, include_sent=reshapes, fresh=False), notes=draft.notes)
    return _noting(draft, Note.NO_LAST_ORDER) if said.same and not (trades and places) else draft


def _unsure_words(draft: Draft, said: Said, homes: Homes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """As trades and places. They count only as what the draft lacks, and only as a place that we know."""
    words = said.subjects.unsure
    has_place = bool(draft.request.areas or draft.questions or said.pin or said.territory)
    if said.removes:
        return (words,), (words,)
    if draft.request.trades:
        is_wanted = not has_place or said.same or said.corrects or said.adds or is_region(words)
        places = known_places(words, homes) or ((words,) if "," in words and city_in(words, homes) else ())
        is_name = is_meant(words, homes, 0) or not words.islower() or is_prominent(words, homes, 50_000)
        if is_wanted and places and is_name:
            return (), places
        is_another = (said.adds or said.says_same) and could_be_trade(words)
        return ((words,) if is_another else ()), ()
    is_asked_for = (said.asks and could_be_trade(words)) or said.has_details
    return ((words,) if (has_place or is_asked_for) and not is_surely_a_place(words, homes) else ()), ()


def _choose(draft: Draft, number: int) -> Draft:
    if 1 <= number <= len(draft.choices):
        return _answered(draft, (draft.choices[number - 1],))
    if not draft.questions and draft.request.trades and number > MAX_CHOICES:
        return _asking(draft, count=number)
    return _noting(draft, Note.NO_SUCH_CHOICE)


def _narrowed(draft: Draft, region: str, homes: Homes) -> Draft | None:
    """*draft* with the town in question, or its last town, moved to *region*, if there is one there."""
    areas = draft.request.areas
    town = draft.choices[0] if draft.questions else areas[-1] if areas else None
    if town is None or not town.label or not (is_town(town) or (draft.questions and not town.postcode)):
        return None
    match = look_up(f"{town_name(town)} {region}", homes, typos=True)
    if match is None or match.areas[0].postcode or (match.areas == (town,) and not draft.questions):
        return None
    moved = tuple(evolve(area, nearby=town.nearby) for area in match.areas)
    if draft.questions:
        return _answered(draft, moved)
    return _adding(_asking(draft, areas=areas[:-1]), [moved])


def _answered(draft: Draft, areas: tuple[Area, ...]) -> Draft:
    return _adding(evolve(draft, questions=draft.questions[1:]), [areas], MAX_AREAS + _MAX_FROM_RANGES)


def _with_trades(draft: Draft, trades: tuple[str, ...]) -> Draft:
    distinct = tuple({fold(trade): trade[:MAX_TRADE_LENGTH].strip() for trade in trades}.values())
    if any(len(trade) > MAX_TRADE_LENGTH for trade in trades):
        draft = _noting(draft, Note.TEXT_CUT)
    if len(distinct) > MAX_TRADES:
        draft = _noting(draft, Note.TOO_MANY_TRADES)
    return _asking(draft, trades=distinct[:MAX_TRADES])


def _with_places(draft: Draft, places: tuple[str, ...], homes: Homes, *, adding: bool, nearby: bool) -> Draft:
    found = [areas for place in places[: MAX_AREAS + 1] for areas in _located(place, homes)]
    found = [tuple(map(_near, areas)) for areas in found] if nearby else found
    room = (
        MAX_AREAS + min(len(found) - len(places), _MAX_FROM_RANGES) if len(places) <= MAX_AREAS else MAX_AREAS
    )
    if adding:
        return _adding(draft, found, room)
    if len(found) == 1:
        could_be_region = is_region(places[0]) or is_wide(found[0][0])
        if could_be_region and (narrowed := _narrowed(draft, places[0], homes)):
            return narrowed
        if draft.questions and is_region(places[0]) and is_wide(found[0][0]):
            # A Springfield that we lack is still likelier to be meant than the whole of Texas.
            region = found[0][0]
            town = Area(f"{town_name(draft.choices[0])}, {region.label}", region.country)
            return _answered(draft, (town,))
        if len(found[0]) == 1 and found[0][0] in draft.choices:
            return _answered(draft, found[0])
    return _adding(evolve(_asking(draft, areas=()), questions=()), found, room)


def _located(place: str, homes: Homes) -> list[tuple[Area, ...]]:
    """The choices for each area that *place* names: a range of postcodes names many."""
    match = look_up(place, homes)
    return [(area,) for area in match.areas] if match and match.together else [locate(place, homes)]


def _near(area: Area) -> Area:
    """A postcode such as LS6 1AA is one street, so what is near it has other postcodes."""
    area = evolve(area, nearby=True)
    is_one_street = area.postcode and len(area.postcode) > 5 and not area.postcode.isdecimal()
    return _circle(area, PIN_RADIUS_KM) if is_one_street else area


def _adding(draft: Draft, found: list[tuple[Area, ...]], room: int = MAX_AREAS) -> Draft:
    for areas in found:
        if len(draft.request.areas) + len(draft.questions) >= room:
            return _noting(draft, Note.TOO_MANY_AREAS)
        if len(areas) > 1:
            draft = evolve(draft, questions=tuple(dict.fromkeys((*draft.questions, areas))))
        else:
            area = _circle(areas[0], draft.radius_km)
            draft = _asking(draft, areas=tuple(dict.fromkeys((*draft.request.areas, area))))
    return draft


def _circle(area: Area, radius_km: float | None) -> Area:
    """With a distance, a postcode only gives the centre."""
    if radius_km is None or area.latitude is None or is_wide(area):
        return area
    return evolve(area, postcode=None, radius_km=radius_km, radius_asked=bool(area.label))


def _without(draft: Draft, trades: tuple[str, ...], places: tuple[str, ...], homes: Homes) -> Draft:
    matches = filter(None, (look_up(place, homes, typos=True) for place in places))
    labels = {*places, *(area.label for match in matches for area in match.areas)}
    return _asking(
        evolve(draft, questions=tuple(asked for asked in draft.questions if asked[0].label not in labels)),
        trades=tuple(trade for trade in draft.request.trades if fold(trade) not in map(fold, trades)),
        areas=tuple(area for area in draft.request.areas if area.label not in labels),
    )


def _dropping(draft: Draft, unwanted: Unwanted, homes: Homes) -> Draft:
    """Whatever names a part of the order is taken out of it. The rest is for dropping businesses."""
    # As a whole first: "Austin, TX" and "tax and accounting firms" are no lists.
    named = divide(unwanted.text, homes)
    only_places = named.places and not named.trades and all(look_up(place, homes) for place in named.places)
    places = named.places if only_places else (unwanted.text,)
    if (shorter := _without(draft, (unwanted.text,), places, homes)) != draft:
        return shorter
    if unwanted.chains:
        draft = _asking(draft, filters=evolve(draft.request.filters, no_chains=True))
    for term in unwanted.terms:
        filters = draft.request.filters
        kept = tuple(category for category in filters.categories if fold(category) != fold(term))
        if kept != filters.categories:
            draft = _asking(draft, filters=evolve(filters, categories=kept))
        elif (shorter := _without(draft, (mend(term, homes),), (term,), homes)) != draft:
            draft = shorter
        elif not unwanted.kind and is_surely_a_place(term, homes):
            draft = _noting(draft, Note.FILTER_UNUSED)  # An area cannot have a hole.
        else:
            for kind in (unwanted.kind,) if unwanted.kind else ("categories", "names"):
                field_name = f"without_{kind}"
                draft = _with_terms(draft, field_name, (*getattr(filters, field_name), term))
    return draft


def _with_terms(draft: Draft, field_name: str, terms: tuple[str, ...]) -> Draft:
    # Half a word would match nothing, so a long term is left out rather than cut.
    distinct = tuple({fold(term): term for term in terms if len(term) <= MAX_TERM_LENGTH}.values())
    if any(len(term) > MAX_TERM_LENGTH for term in terms):
        draft = _noting(draft, Note.FILTER_UNUSED)
    if len(distinct) > MAX_TERMS:
        draft = _noting(draft, Note.TOO_MANY_TERMS)
    changes: dict[str, Any] = {field_name: distinct[:MAX_TERMS]}
    return _asking(draft, filters=evolve(draft.request.filters, **changes))


def _with_details(draft: Draft, said: Said) -> Draft:
    if said.pin:
        draft = with_pin(draft, *said.pin)
    if Note.NEEDS_PIN in draft.notes:
        if said.subjects.places or any(not area.label for area in draft.request.areas):
            draft = evolve(draft, notes=tuple(note for note in draft.notes if note is not Note.NEEDS_PIN))
        else:
            draft = evolve(_asking(draft, areas=()), questions=())
    if said.radius_km is not None:
        radius = min(max(said.radius_km, MIN_RADIUS_KM), MAX_RADIUS_KM)
        draft = with_radius(draft, radius)
        if radius != said.radius_km:
            draft = _noting(draft, Note.RADIUS_CAPPED)
        if any(area.latitude is None for area in draft.request.areas):
            draft = _noting(draft, Note.RADIUS_UNUSED)
        if any(map(is_wide, draft.request.areas)):
            draft = _noting(draft, Note.FILTER_UNUSED)
    if said.repeat:
        draft = evolve(draft, repeat=said.repeat)
    if said.count is not None:
        draft = _asking(draft, count=min(said.count, MAX_COUNT) or None)
        if said.count > MAX_COUNT:
            draft = _noting(draft, Note.COUNT_CAPPED)
    if "format" in said.file:
        draft = evolve(draft, plain=said.file["format"] is not Format.CSV)
    filters = evolve(draft.request.filters, **said.filters)
    # A new bound replaces an earlier one that it contradicts.
    earlier: dict[str, Any] = {
        name: None for pair in filters.clashes for name in pair if name not in said.filters
    }
    return _asking(draft, filters=evolve(filters, **earlier), **said.file)

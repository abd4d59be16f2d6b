"""The order that a person is putting together, and the changes that can be made to it, within its limits."""

from typing import Any

from attrs import evolve, field, frozen

from nursery_tasks.chat.parsing.known_places import (
    is_town,
    is_wide,
    locate,
    look_up,
)
from nursery_tasks.chat.parsing.order_parser import means_the_territory
from nursery_tasks.chat.parsing.repeat import Repeat
from nursery_tasks.chat.parsing.said import Note
from nursery_tasks.chat.parsing.wording import tidy
from nursery_tasks.orders.request import Request
from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import MAX_CHOICES, Homes, is_region, town_name
from nursery_tasks.runtime.text import fold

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


def draft_of(draft: Draft, trades: tuple[str, ...], places: tuple[str, ...], homes: Homes) -> Draft:
    """*draft* with trades and places that are told apart already. The trades are taken as they are."""
    draft = with_trades(draft, tuple(map(tidy, trades)))
    places = tuple(place for place in map(tidy, places) if not means_the_territory(place))
    return with_places(draft, places, homes, adding=True, nearby=False)


def with_pin(draft: Draft, latitude: float, longitude: float) -> Draft:
    """*draft* with a circle around the pin as its only area."""
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        return evolve(draft, notes=(Note.LINK_UNREADABLE,))
    pin = Area("", None, None, latitude, longitude, draft.radius_km or PIN_RADIUS_KM, kind="pin")
    return evolve(asking(draft, areas=(pin,)), questions=())


def with_radius(draft: Draft, radius_km: float) -> Draft:
    areas = tuple(_circle(area, radius_km) for area in draft.request.areas)
    return evolve(asking(draft, areas=areas), radius_km=radius_km)


def noting(draft: Draft, *notes: Note) -> Draft:
    return evolve(draft, notes=tuple(dict.fromkeys(draft.notes + notes)))


def asking(draft: Draft, **changes: Any) -> Draft:
    return evolve(draft, request=evolve(draft.request, **changes))


def with_choice(draft: Draft, number: int) -> Draft:
    if 1 <= number <= len(draft.choices):
        return _answered(draft, (draft.choices[number - 1],))
    if not draft.questions and draft.request.trades and number > MAX_CHOICES:
        return asking(draft, count=number)
    return noting(draft, Note.NO_SUCH_CHOICE)


def moved_to(draft: Draft, region: str, homes: Homes) -> Draft | None:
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
    return _adding(asking(draft, areas=areas[:-1]), [moved])


def _answered(draft: Draft, areas: tuple[Area, ...]) -> Draft:
    return _adding(evolve(draft, questions=draft.questions[1:]), [areas], MAX_AREAS + _MAX_FROM_RANGES)


def with_trades(draft: Draft, trades: tuple[str, ...]) -> Draft:
    distinct = tuple({fold(trade): trade[:MAX_TRADE_LENGTH].strip() for trade in trades}.values())
    if any(len(trade) > MAX_TRADE_LENGTH for trade in trades):
        draft = noting(draft, Note.TEXT_CUT)
    if len(distinct) > MAX_TRADES:
        draft = noting(draft, Note.TOO_MANY_TRADES)
    return asking(draft, trades=distinct[:MAX_TRADES])


def with_places(draft: Draft, places: tuple[str, ...], homes: Homes, *, adding: bool, nearby: bool) -> Draft:
    found = [areas for place in places[: MAX_AREAS + 1] for areas in _located(place, homes)]
    found = [tuple(map(_near, areas)) for areas in found] if nearby else found
    room = (
        MAX_AREAS + min(len(found) - len(places), _MAX_FROM_RANGES) if len(places) <= MAX_AREAS else MAX_AREAS
    )
    if adding:
        return _adding(draft, found, room)
    if len(found) == 1:
        could_be_region = is_region(places[0]) or is_wide(found[0][0])
        if could_be_region and (narrowed := moved_to(draft, places[0], homes)):
            return narrowed
        if draft.questions and is_region(places[0]) and is_wide(found[0][0]):
            # A Springfield that we lack is still likelier to be meant than the whole of Texas.
            region = found[0][0]
            town = Area(f"{town_name(draft.choices[0])}, {region.label}", region.country)
            return _answered(draft, (town,))
        if len(found[0]) == 1 and found[0][0] in draft.choices:
            return _answered(draft, found[0])
    return _adding(evolve(asking(draft, areas=()), questions=()), found, room)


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
            return noting(draft, Note.TOO_MANY_AREAS)
        if len(areas) > 1:
            draft = evolve(draft, questions=tuple(dict.fromkeys((*draft.questions, areas))))
        else:
            area = _circle(areas[0], draft.radius_km)
            draft = asking(draft, areas=tuple(dict.fromkeys((*draft.request.areas, area))))
    return draft


def _circle(area: Area, radius_km: float | None) -> Area:
    """With a distance, a postcode only gives the centre."""
    if radius_km is None or area.latitude is None or is_wide(area):
        return area
    return evolve(area, postcode=None, radius_km=radius_km, radius_asked=bool(area.label))


def without(draft: Draft, trades: tuple[str, ...], places: tuple[str, ...], homes: Homes) -> Draft:
    matches = filter(None, (look_up(place, homes, typos=True) for place in places))
    labels = {*places, *(area.label for match in matches for area in match.areas)}
    return asking(
        evolve(draft, questions=tuple(asked for asked in draft.questions if asked[0].label not in labels)),
        trades=tuple(trade for trade in draft.request.trades if fold(trade) not in map(fold, trades)),
        areas=tuple(area for area in draft.request.areas if area.label not in labels),
    )


def with_terms(draft: Draft, field_name: str, terms: tuple[str, ...]) -> Draft:
    # Half a word would match nothing, so a long term is left out rather than cut.
    distinct = tuple({fold(term): term for term in terms if len(term) <= MAX_TERM_LENGTH}.values())
    if any(len(term) > MAX_TERM_LENGTH for term in terms):
        draft = noting(draft, Note.FILTER_UNUSED)
    if len(distinct) > MAX_TERMS:
        draft = noting(draft, Note.TOO_MANY_TERMS)
    changes: dict[str, Any] = {field_name: distinct[:MAX_TERMS]}
    return asking(draft, filters=evolve(draft.request.filters, **changes))

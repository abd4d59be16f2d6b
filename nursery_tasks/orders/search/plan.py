"""The searches that an order still has to make. Pure: it is rebuilt by replaying the pages that were stored.

Each area is first asked for by name. Only one that comes back full is covered view by view.
"""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from attrs import define, evolve, frozen

from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Box, Cover, Disc, Dot
from nursery_tasks.places.gazetteer import locate, zips_beginning
from nursery_tasks.places.postcodes import ANY, read_entry, split_entry
from nursery_tasks.places.sources.source import Search

MAX_TERRITORY_AREAS = 50_000  # more than there are ZIPs
# Answers vary from call to call, so an area with this many is asked for again while that brings more.
_WORTH_ANOTHER_LOOK = 10
_MAX_LOOKS = 3


@frozen
class Question:
    trade: str
    area: Area | None = None  # asked for by name
    view: Box | None = None


@frozen
class Step:
    question: Question
    limit: int
    offset: int = 0
    doubting: bool = False  # the first answer was empty, which is sometimes spurious


@frozen
class Page:
    step: Step
    dots: tuple[Dot, ...]


def areas_of(territory: Sequence[str | None], country: str) -> tuple[Area, ...]:
    typed = dict.fromkeys(code for entry in territory for code in split_entry(entry or ""))
    codes = (code for entry in typed for code in _codes_of(read_entry(entry, country) or entry, country))
    found = (locate(code, country)[0] for code in islice(codes, MAX_TERRITORY_AREAS))
    return tuple(dict.fromkeys(area for area in found if area.postcode))


def _codes_of(entry: str, country: str) -> list[str]:
    """Only ZIPs can be listed by their beginning."""
    if not entry.endswith(ANY):
        return [entry]
    return zips_beginning(entry.removesuffix(ANY)) if country == "US" else []


@define(eq=False, slots=False)
class Plan:
    _trades: Sequence[str]
    _areas: Sequence[Area]
    _page_size: int
    _exhaustive: bool = False  # the source leaves nothing out
    _in_territory: bool = False

    def __attrs_post_init__(self) -> None:
        self._outline_known = not self._in_territory and not all(area.postcode for area in self._areas)
        self._unasked = dict.fromkeys(Question(trade, area) for area in self._areas for trade in self._trades)
        self._begun: dict[Question, dict[str, Dot]] = {}
        self._next_pages: dict[Question, Step] = {}
        self._covers: dict[str, Cover] = {}
        self._done: Counter[str] = Counter()
        self._looks: dict[Question, list[set[str]]] = {}
        self._answers_vary: bool | None = None
        self._unmapped = 0

    @property
    def searches(self) -> int:
        return self._done.total()

    @property
    def crowded(self) -> int:
        """Spots that were full and could not be divided."""
        return self._unmapped + sum(cover.crowded for cover in self._covers.values())

    def searches_left(self) -> int:
        """A guess, but 0 only when the plan is finished."""
        left = len(self._unasked) + len(self._begun) + sum(c.views_left() for c in self._covers.values())
        return left or int(self._next_view() is not None)

    def take(self) -> Step | None:
        """None when nothing can be asked until a step that was taken is recorded."""
        if self._next_pages:
            return self._next_pages.pop(next(iter(self._next_pages)))
        if question := next(iter(self._unasked), None) or self._next_view():
            self._unasked.pop(question, None)
            self._begun[question] = {}
            return Step(question, self._page_size)
        return None

    def record(self, page: Page) -> None:
        """A short page is not the last. The last is empty, only repeats, or is all padding from far away."""
        step, question = page.step, page.step.question
        self._unasked.pop(question, None)
        self._next_pages.pop(question, None)
        found = self._begun.setdefault(question, {})
        new = [dot for dot in page.dots if dot.key not in found]
        found.update((dot.key, dot) for dot in new)
        if not found and not step.doubting and not self._exhaustive:
            self._next_pages[question] = evolve(step, doubting=True)
        elif new and (not step.offset or self._exhaustive or _near(question, new, found.values())):
            self._next_pages[question] = Step(question, step.limit, step.offset + step.limit)
        else:
            self._conclude(question, list(self._begun.pop(question).values()))

    def search_for(self, step: Step) -> Search:
        question, view = step.question, _view(step.question)
        area = question.area or self._nearest_area(question)
        named = question.area and area.label and not area.radius_asked
        search = Search(
            question.trade,
            area if named else None,
            country=area.country.lower() if area.country else None,
            latitude=area.latitude,
            longitude=area.longitude,
            limit=step.limit,
            offset=step.offset,
        )
        if question.view:
            search = evolve(search, latitude=question.view.centre[0], longitude=question.view.centre[1])
        return evolve(search, zoom=view.zoom) if view else search

    def _conclude(self, question: Question, dots: list[Dot]) -> None:
        self._done[question.trade] += 1
        if self._exhaustive:
            return
        cover = self._covers.setdefault(question.trade, Cover())
        if question.view:
            cover.record(question.view, dots, outline_known=self._outline_known)
        elif len(_near(question, dots, dots)) < cover.full_at:
            self._look_again(question, {dot.key for dot in dots if dot.inside})
        elif question.area and (disc := _extent(question.area, dots)):
            cover.add(disc, dots)
        else:
            self._unmapped += 1

    def _look_again(self, question: Question, keys: set[str]) -> None:
        looks = self._looks.setdefault(question, [])
        new = keys.difference(*looks)
        if looks:
            self._answers_vary = self._answers_vary or keys != looks[0]
        looks.append(keys)
        gained = len(new) >= _WORTH_ANOTHER_LOOK if len(looks) == 1 else len(new) > len(keys) / 10
        if gained and len(looks) < _MAX_LOOKS and self._answers_vary is not False:
            self._unasked = {question: None} | self._unasked

    def _next_view(self) -> Question | None:
        """The trades take turns, so that a list that ends early has some of each."""
        for trade in sorted(self._covers, key=self._done.__getitem__):
            asked = [question.view for question in self._begun if question.trade == trade and question.view]
            if view := self._covers[trade].next_view(asked):
                return Question(trade, view=view)
        return None

    def _nearest_area(self, question: Question) -> Area:
        assert question.view
        centre = question.view.centre
        return min(
            self._areas,
            key=lambda area: math.dist(centre, (area.latitude or 0, area.longitude or 0)),
            default=Area(""),
        )


def _disc(area: Area) -> Disc | None:
    if area.latitude is None or area.longitude is None or not area.radius_km:
        return None
    return Disc.around(area.latitude, area.longitude, area.radius_km)


def _view(question: Question) -> Box | None:
    disc = question.area and _disc(question.area)
    return disc.view if disc else question.view


def _near(question: Question, dots: list[Dot], found: Iterable[Dot]) -> list[Dot]:
    """Those that are no padding. A postcode whose position is unknown lies where it was *found* to."""
    view = _view(question)
    if not view and question.area and (disc := _extent(question.area, found)):
        view = disc.view
    return [dot for dot in dots if (dot.inside and question.area) or (view and view.holds(dot.x, dot.y))]


def _extent(area: Area, dots: Iterable[Dot]) -> Disc | None:
    """A postcode has no outline, so it reaches as far as its businesses do, strays aside."""
    disc = _disc(area)
    points = [(dot.x, dot.y) for dot in dots if dot.inside and dot.placed]
    if not area.postcode or len(points) < _WORTH_ANOTHER_LOOK:
        return disc
    x, y = disc[:2] if disc else (statistics.median_low(axis) for axis in zip(*points, strict=True))
    reach = sorted(math.dist((x, y), point) for point in points)[len(points) * 9 // 10]
    return Disc(x, y, max(math.ceil(1.5 * reach), disc.radius if disc else 1))

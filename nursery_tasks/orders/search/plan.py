"""The searches that an order still has to make. Pure: it is rebuilt by replaying the pages that were stored.

Each area is first asked for as a whole. What that does not settle is covered view by view. Whether the plan
is finished follows from its pages alone; what is remembered of the source only steers.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from attrs import define, evolve, field

from nursery_tasks.orders.search.first_looks import FirstLooks
from nursery_tasks.orders.search.paging import Look, Paging
from nursery_tasks.orders.search.share import Searched, searched_ground, share_covered
from nursery_tasks.orders.search.steps import Page, Question, Step, box_of, patch_of
from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Answer, Behaviour, Box, Cover, Ground
from nursery_tasks.places.cover.answer import ANY_VIEW, Reach
from nursery_tasks.places.cover.density import Square, squares_of
from nursery_tasks.places.cover.evidence import Evidence, weigh
from nursery_tasks.places.cover.plane import Boxes
from nursery_tasks.places.cover.steering import Steering
from nursery_tasks.places.sources.source import Search

# All the answers are weighed again when they have grown by this much, so the work grows as they do.
_GROWTH = 1.25
_VIEWS_TO_MEASURE = 3
# Views placed before anything is known of the ground are mostly wasted, so their number at once grows.
_ANSWERS_FOR_ANOTHER = 2.5
# Where waiting for each view saves calls, only long orders place a few at once: they need the time.
_PATIENT_PAGES = 80
_FEW_AT_ONCE = 3
_UNSEEN_SHARE = 0.005  # more than this is worth a warning


@define(eq=False, slots=False)
class Plan:
    _trades: Sequence[str]
    _areas: Sequence[Area]
    _page_size: int
    _exhaustive: bool = False  # the source leaves nothing out
    _in_territory: bool = False
    _remembered: Behaviour = field(factory=Behaviour)
    _density: Mapping[str, list[Square]] = field(factory=dict)  # by trade

    def __attrs_post_init__(self) -> None:
        self._regions = [patch for area in self._areas if (patch := patch_of(area))]
        self._outline_known = bool(self._regions) or not (
            self._in_territory or all(area.postcode for area in self._areas)
        )
        self._unasked = dict.fromkeys(question for area in self._areas for question in self._openings(area))
        self._own = set(self._unasked)
        self._area_in = {box: area for area in self._areas if (box := box_of(area))}
        self._unplaced = [area for area in self._areas if not box_of(area)]
        self._outlines = Boxes()
        for box in sorted(self._area_in):
            self._outlines.add(box)
        self._paging = Paging(exhaustive=self._exhaustive)
        self._taken: set[Question] = set()
        self._unfinished: dict[Look, None] = {}
        self._answers: dict[Look, Answer] = {}
        self._unweighed: list[Look] = []
        self._weighed = self._pages = 0
        self._lost: set[Question] = set()
        self._stale = self._replayed = False
        self._done: Counter[str] = Counter()
        self._evidence = Evidence()
        self._first = FirstLooks({}, self._evidence)
        self._covers: dict[str, Cover] = {}
        self._projected = 0  # the searches in all, going by the share that the first ones covered

    @property
    def searches(self) -> int:
        return len(self._answers)

    @property
    def crowded(self) -> int:
        """Spots that were full and could not be divided."""
        return self._first.unmapped + sum(cover.crowded for cover in self._covers.values())

    @property
    def unsure(self) -> bool:
        """Whether the answers suggest that businesses are missing even where the search is done."""
        unseen = max([self._first.unseen, *(cover.unseen for cover in self._covers.values())])
        return self._evidence.doubtful or unseen > _UNSEEN_SHARE

    def covered(self) -> float | None:
        """The share that is searched in full. None for an order of one town or postcode."""
        if not self._regions and len(self._areas) < 2:
            return None
        answered = {look.question for look in self._answers}
        return share_covered(self._trades, self._areas, answered, self._first.to_cover, self._closed())

    def ground(self) -> list[Searched]:
        """Where each trade is searched in full."""
        self._weigh()
        answered, closed = {look.question for look in self._answers}, self._closed()
        return [
            searched_ground(
                trade, self._areas, answered, self._first.to_cover.get(trade, {}), closed.get(trade)
            )
            for trade in self._trades
        ]

    def _closed(self) -> dict[str, Boxes]:
        closed = {trade: cover.closed for trade, cover in self._covers.items()}
        for question in (look.question for look in self._answers if self._exhaustive):
            if question.view:
                closed.setdefault(question.trade, Boxes()).add(question.view)
        return closed

    def searches_left(self) -> int:
        """A guess, but 0 only when the plan is finished."""
        self._catch_up()
        if not (left := self._left()) and self._stale:
            self._weigh()
            return self._left()
        return left

    def take(self) -> Step | None:
        """None when nothing can be asked until a step that was taken is recorded."""
        step = next((look.wants for look in self._unfinished if look.question not in self._taken), None)
        if not step:
            if self._replayed and self._stale:
                self._weigh()  # All the pages together may leave nothing to pay for.
            self._replayed = False
            self._catch_up()
            # Weighing is slow, and can wait for the answers that are on their way.
            if not (question := self._next_question()) and self._stale and self._taken <= self._lost:
                self._weigh()
                question = self._next_question()
            if not question:
                return None
            step = Step(question, self._limit)
        self._taken.add(step.question)
        return step

    def record(self, page: Page) -> None:
        """Any page for one of the trades helps, whether or not this plan asked for it."""
        self._pages += 1
        self._replayed |= page.step.question not in self._taken
        self._unasked.pop(page.step.question, None)
        self._taken.discard(page.step.question)
        self._first.again.pop(page.step.question, None)
        for look in self._paging.record(page):
            self._unfinished.pop(look, None)
            if not look.answer:
                self._stale |= bool(self._answers.pop(look, None))
                if look.question in self._own or self._is_own_view(look.question):
                    self._unfinished[look] = None
            elif self._answers.get(look) is not look.answer:
                self._answers[look], self._stale = look.answer, True
                self._done[look.question.trade] += 1
                self._unweighed.append(look)

    def give_up(self, step: Step) -> None:
        """*step* will not be answered. It stays undone, but nothing waits for it."""
        self._lost.add(step.question)

    def area_of(self, question: Question) -> Area:
        return question.area or (question.view and self._area_at(question.view)) or self._areas[0]

    def search_for(self, step: Step) -> Search:
        question = step.question
        area = self.area_of(question)
        search = Search(
            question.trade,
            area if question.named else None,
            country=area.country.lower() if area.country else None,
            latitude=area.latitude,
            longitude=area.longitude,
            limit=step.limit,
            offset=step.offset,
        )
        if question.view:
            search = evolve(search, latitude=question.view.centre[0], longitude=question.view.centre[1])
            search = evolve(search, extent=question.view.extent if self._exhaustive else None)
        return evolve(search, zoom=question.aim.zoom) if question.aim else search

    def is_last(self, step: Step, rows: int) -> bool:
        """Whether earlier orders show that no page follows. The caller stores that with the page."""
        trusted = self._remembered.short_page_is_last and self._paging.rule.short_is_last is not False
        # About 20, or a round number, may be the page of a source that has changed.
        return bool(trusted) and 0 < rows < step.limit / 2 and rows % 10 != 0 and not 15 <= rows <= 20

    def learnt(self) -> Behaviour:
        if self._stale:
            self._weigh()
        evidence, rule = self._evidence, self._paging.rule
        # Only a view that had more than it could show is likely to have been filled to its edges.
        measured = evidence.cap and self._views() >= _VIEWS_TO_MEASURE and not evidence.ignores_the_map
        width, height = (round(2 * half, 2) if measured else None for half in evidence.reach)
        return Behaviour(width, height, rule.page_size, evidence.cap, rule.short_is_last)

    def density(self) -> dict[str, list[Square]]:
        """By trade, where it took views to cover. Half a cover would make the rest look empty."""
        if self.searches_left():
            return {}
        return {
            trade: squares_of(dot for answer in answers for dot in answer.dots)
            for trade, answers in self._by_trade().items()
            if any(map(self._evidence.is_full, answers))
        }

    @property
    def _limit(self) -> int:
        return self._paging.rule.page_size or self._page_size

    def _openings(self, area: Area) -> list[Question]:
        """A region is never asked for by name: that would bring a sample, with no sign that it is one."""
        if not (patch := patch_of(area)):
            return [Question(trade, area) for trade in self._trades]
        views = [patch.view]
        if self._exhaustive:
            views = [part.box for part in sorted(patch.listings(), key=lambda part: part.rank)]
        return [Question(trade, view=view) for view in views for trade in self._trades]

    def _is_own_view(self, question: Question) -> bool:
        """Half an answer for some other ground is not worth finishing."""
        return bool(question.view and question.trade in self._trades and self._area_at(question.view))

    def _left(self) -> int:
        begun = self._taken.union(look.question for look in self._unfinished)
        views = sum(cover.views_left() for cover in self._covers.values())
        left = len(self._unasked) + len(begun) + len(self._first.again) + views
        return left and max(left, self._projected - self.searches)

    def _views(self) -> int:
        return sum(not answer.named for answer in self._answers.values())

    def _by_trade(self) -> dict[str, list[Answer]]:
        trades: dict[str, list[Answer]] = {}
        for look, answer in self._answers.items():
            trades.setdefault(look.question.trade, []).append(answer)
        return trades

    def _catch_up(self) -> None:
        if self._unweighed and len(self._answers) >= _GROWTH * self._weighed:
            self._weigh()
        for look in self._unweighed:
            if look.answer and (cover := self._covers.get(look.question.trade)):
                cover.record(look.answer)
        self._unweighed = []

    def _weigh(self) -> None:
        self._unweighed, self._weighed, self._stale = [], len(self._answers), False
        if self._exhaustive:
            return
        trades = self._by_trade()
        self._evidence = evidence = weigh(trades.values())
        firsts: dict[Question, list[Answer]] = {}
        for look, answer in self._answers.items():
            if look.question.area and look.question in self._own:
                firsts.setdefault(look.question, []).append(answer)
        self._first = FirstLooks(firsts, evidence)
        for question in self._taken.union(look.question for look in self._unfinished):
            self._first.again.pop(question, None)
        self._covers = {
            trade: Cover(grounds, answers, evidence, self._steering(trade), outline_known=self._outline_known)
            for trade, answers in trades.items()
            if (grounds := self._grounds(trade)) and not evidence.ignores_the_map
        }
        if self._regions and (share := self.covered()):
            self._projected = math.ceil(self.searches / max(share, 0.01))

    def _grounds(self, trade: str) -> list[Ground]:
        return [*self._first.to_cover.get(trade, {}).values(), *self._regions]

    def _steering(self, trade: str) -> Steering:
        evidence, before = self._evidence, self._remembered
        reach = evidence.reach
        if (self._first.any_full or self._regions) and self._views() < _VIEWS_TO_MEASURE:
            known = (
                before.view_width and before.view_height and (before.view_width / 2, before.view_height / 2)
            )
            reach = Reach(*map(max, reach, known or evidence.named_reach))
        limit = min(self._limit, before.page_size or self._limit)
        return Steering(reach, evidence.overspill, evidence.full_at, limit, self._density.get(trade, []))

    def _next_question(self) -> Question | None:
        for waiting in (self._first.again, self._unasked):
            if question := next(iter(waiting), None):
                del waiting[question]
                return question
        in_flight = len(self._taken - self._lost)
        if self._regions and in_flight >= _FEW_AT_ONCE:
            return None  # More would spread a budget over many cities, and finish none.
        # A region has other patches to go on with. Where the nearest come first, a view's yield is unknown.
        if self._regions or self._evidence.nearest_first:
            hurried = self._pages >= _PATIENT_PAGES and in_flight < _FEW_AT_ONCE
        else:
            hurried = in_flight * _ANSWERS_FOR_ANOTHER <= self._views()
        return self._next_view(patient=True) or (self._next_view(patient=False) if hurried else None)

    def _next_view(self, *, patient: bool) -> Question | None:
        """A patient plan has one view at a time in each town, or each patch of a region."""
        # The trades take turns, so that a list that ends early has some of each.
        for trade in sorted(self._covers, key=self._done.__getitem__):
            asked = sorted(one.view for one in self._taken if one.trade == trade and one.view)
            awaited = [view for view in asked if patient and Question(trade, view=view) not in self._lost]
            if view := self._covers[trade].next_view(asked, awaited):
                return Question(trade, view=view)
        return None

    def _area_at(self, view: Box) -> Area | None:
        """The nearest of those that a search aimed by *view* may show some of."""
        near = self._outlines.overlapping(ANY_VIEW.around(view))
        box = min(near, key=lambda box: math.dist(box.middle, view.middle), default=None)
        return self._area_in[box] if box else next(iter(self._unplaced), None)

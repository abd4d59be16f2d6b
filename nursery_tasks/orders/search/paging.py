"""Joins pages into answers, and learns from them which page is the last. Pure; pages may come in any order.

A short page is not taken to be the last until the source has shown that its pages are otherwise full.
"""

from collections import Counter
from collections.abc import Iterator

from attrs import define, evolve, field, frozen

from nursery_tasks.orders.search.steps import Page, Question, Step
from nursery_tasks.places.cover import Answer, Dot
from nursery_tasks.places.cover.answer import ANY_VIEW

_FULL_PAGES = 5
_SHORT_ENDS = 3
_LEAST_PAGE = 10


@define(eq=False)
class Look:
    """One asking of a question. It has an answer, or else wants a step."""

    question: Question
    pages: dict[tuple[int, bool], Page] = field(factory=dict)  # by offset and doubt
    answer: Answer | None = None
    wants: Step | None = None
    found: dict[str, Dot] = field(factory=dict)  # in the pages before the one that it wants


@frozen
class _Rule:
    page_size: int | None = None  # where it is less than was asked for
    widest: int = 0
    short_is_last: bool | None = None
    up_to: int | None = None  # rows; None for any short page


class Paging:
    def __init__(self, *, exhaustive: bool) -> None:
        self._exhaustive = exhaustive
        self.looks: dict[Question, list[Look]] = {}
        self.rule = _Rule()
        self._widest = self._full_pages = 0
        self._ended: Counter[int] = Counter()  # the rows of short pages that nothing followed
        self._went_on: set[tuple[int, int]] = set()  # the rows and limit of those that more followed

    def record(self, page: Page) -> Iterator[Look]:
        """Yields the looks that changed."""
        step = page.step
        slot, looks = (step.offset, step.doubting), self.looks.setdefault(step.question, [])
        free = [look for look in looks if slot not in look.pages]
        if not (look := next((look for look in free if not look.answer), free[0] if free else None)):
            looks.append(look := Look(step.question))
        look.pages[slot] = page
        self._learn(page, look)
        rule, self.rule = self.rule, self._rule()
        same = evolve(rule, widest=self.rule.widest) == self.rule and not self.rule.page_size
        for one in [look] if same or rule == self.rule else (x for xs in self.looks.values() for x in xs):
            self._follow(one)
            yield one

    def _learn(self, page: Page, look: Look) -> None:
        self._widest = max(self._widest, len(page.dots))
        self._full_pages += len(page.dots) == page.step.limit
        for other in look.pages.values():
            for before, after in ((page, other), (other, page)):
                rows, step = len(before.dots), before.step
                if 0 < rows < step.limit and after.step.offset in (
                    step.offset + rows,
                    step.offset + step.limit,
                ):
                    if {dot.key for dot in after.dots} - {dot.key for dot in before.dots}:
                        self._went_on.add((rows, step.limit))
                    else:
                        self._ended[rows] += 1

    def _rule(self) -> _Rule:
        narrow = any(self._widest < 0.7 * limit for _, limit in self._went_on)
        size = self._widest if narrow and self._widest >= _LEAST_PAGE else None
        if any(rows != size for rows, _ in self._went_on):
            return _Rule(size, self._widest, False)
        if self._full_pages >= _FULL_PAGES:
            return _Rule(size, self._widest, True)
        if self._ended.total() >= _SHORT_ENDS:
            return _Rule(size, self._widest, True, max(self._ended))
        return _Rule(size, self._widest)

    def _follow(self, look: Look) -> None:
        question, found = look.question, dict[str, Dot]()
        some = next(iter(look.pages.values()))
        step: Step | None = Step(question, some.step.limit)
        if self._exhaustive and look.wants:  # No rule changes its pages, which may be hundreds.
            step, found = look.wants, look.found
        while step and (page := look.pages.get((step.offset, step.doubting))):
            new = [dot for dot in page.dots if dot.key not in found]
            found.update((dot.key, dot) for dot in new)
            if not found and not step.doubting and not self._exhaustive:
                step = evolve(page.step, doubting=True)
            elif new and not page.last and (not step.offset or self._exhaustive or _any_near(question, new)):
                step = self._after(page, look)
            else:
                step = None
        look.wants, look.found = step, found if step else {}
        if step:
            look.answer = None
        elif not look.answer or len(look.answer.dots) != len(found):
            look.answer = Answer(question.aim, tuple(found.values()), question.named)

    def _after(self, page: Page, look: Look) -> Step | None:
        step, rows, rule = page.step, len(page.dots), self.rule
        whole = Step(step.question, step.limit, step.offset + step.limit)
        # If the source gives less than is asked for, a step of the whole limit would skip the rest.
        narrow = Step(step.question, rows, step.offset + rows)
        if rows >= step.limit or self._exhaustive:
            return whole
        may_be_narrow = _LEAST_PAGE <= rows < 0.7 * step.limit and step.limit > 20 and not step.offset
        if may_be_narrow and (narrow.offset, False) in look.pages:
            return narrow
        if (whole.offset, False) in look.pages:
            return whole
        if rule.short_is_last and rows != rule.page_size and rows <= (rule.up_to or rows):
            return None
        return narrow if may_be_narrow and rows >= 0.8 * rule.widest else whole


def _any_near(question: Question, dots: list[Dot]) -> bool:
    """A page that is all padding from far away is the last."""
    return Answer(question.aim, tuple(dots), question.named).count(ANY_VIEW) > 0

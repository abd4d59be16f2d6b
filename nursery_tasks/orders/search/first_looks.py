"""What follows from asking for each area as a whole: nothing, another look, or a cover by views. Pure."""

import math
import statistics
from collections.abc import Mapping, Sequence

from attrs import evolve

from nursery_tasks.orders.search.steps import Question, disc_of
from nursery_tasks.places.area import TOWN_REACH, Area
from nursery_tasks.places.cover import Answer, Disc
from nursery_tasks.places.cover.answer import ANY_VIEW
from nursery_tasks.places.cover.evidence import Evidence

# Answers vary from call to call, so an area with this many is asked for again while that brings more.
_WORTH_ANOTHER_LOOK = 10
_MAX_LOOKS = 3


class FirstLooks:
    def __init__(self, answers: Mapping[Question, Sequence[Answer]], evidence: Evidence) -> None:
        self.to_cover: dict[str, dict[Area, Disc]] = {}  # by trade
        self.again: dict[Question, None] = {}
        self.unmapped = 0  # areas that were full, and whose position is unknown
        self.any_full = False
        self._evidence = evidence
        settled = {
            question: [{dot.key for dot in answer.dots if dot.inside} for answer in looks]
            for question, looks in answers.items()
            if self._settles(question, looks)
        }
        repeated = [looks for looks in settled.values() if len(looks) > 1]
        if not repeated or any(keys != looks[0] for looks in repeated for keys in looks):
            self.again = dict.fromkeys(question for question, looks in settled.items() if _gaining(looks))
        self.unseen = _unseen(repeated)  # a share

    def _settles(self, question: Question, looks: Sequence[Answer]) -> bool:
        assert question.area
        answer = max(looks, key=lambda answer: len(answer.dots))
        disc = _extent(question.area, answer)
        if self._evidence.is_full(answer if answer.aim or not disc else evolve(answer, aim=disc.view)):
            self.any_full = True
            self.unmapped += not disc
        elif not (disc := _beyond_the_view(question, answer, self._evidence)):
            return True
        if disc:
            self.to_cover.setdefault(question.trade, {})[question.area] = disc
        return False


def _beyond_the_view(question: Question, answer: Answer, evidence: Evidence) -> Disc | None:
    """An answer with room may still be cut off by a view that is smaller than the area."""
    assert question.area
    disc = disc_of(question.area)
    if not disc or (not answer.spread and (question.named or answer.count(ANY_VIEW) > 1)):
        return None
    if question.area.postcode:
        far = [math.dist(disc[:2], (dot.x, dot.y)) for dot in answer.dots if dot.inside and dot.placed]
        disc = disc._replace(radius=min(math.ceil(1.5 * max(far, default=0)), disc.radius))
    settled = evidence.settled_by(answer)
    return disc if not settled or any(map(disc.clip, disc.box.minus(settled))) else None


def _extent(area: Area, answer: Answer) -> Disc | None:
    """A town or a postcode has no outline, so it reaches as far as its businesses do, strays aside."""
    disc = disc_of(area)
    points = [(dot.x, dot.y) for dot in answer.dots if dot.inside and dot.placed]
    if area.is_town_alone and disc:
        far = (math.dist(disc[:2], point) for point in points)
        farthest = max((away for away in far if away <= TOWN_REACH * disc.radius), default=0)
        return disc._replace(radius=math.ceil(1.1 * farthest)) if farthest > disc.radius else disc
    if not area.postcode or len(points) < _WORTH_ANOTHER_LOOK:
        return disc
    x, y = disc[:2] if disc else (statistics.median_low(axis) for axis in zip(*points, strict=True))
    reach = sorted(math.dist((x, y), point) for point in points)[len(points) * 9 // 10]
    return Disc(x, y, max(math.ceil(1.5 * reach), disc.radius if disc else 1))


def _gaining(looks: list[set[str]]) -> bool:
    new = looks[-1].difference(*looks[:-1])
    gained = len(new) >= _WORTH_ANOTHER_LOOK if len(looks) == 1 else len(new) > len(looks[-1]) / 10
    return gained and len(looks) < _MAX_LOOKS


def _unseen(repeated: list[list[set[str]]]) -> float:
    unseen = seen = 0.0
    for looks in repeated:
        if known := len(set[str]().union(*looks)):
            unseen += known * (1 - statistics.mean(map(len, looks)) / known) ** len(looks)
            seen += known
    return unseen / max(seen, 1)

"""What a set of answers proves about the source: its view, its cap, and whether it leaves businesses out.

A result shows that the view reaches that far. A known business that an answer with room lacks shows that it
does not, or that the source omits some. Nothing here depends on the order of the answers, or on memory.
"""

import math
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from attrs import evolve, frozen

from nursery_tasks.places.cover.answer import ANY_VIEW, FARTHEST, Answer, Reach, sure_of
from nursery_tasks.places.cover.plane import Box, Spots, tile_width
from nursery_tasks.runtime.sorting import sorted_in_runs

# Taken on trust until a business goes missing from it: the short side of a wide view of two tiles.
LEAST_VIEW = Reach(0.5, 0.5)
_WIDEST_REACH = 6
_LEAST_CAP = 45  # 60, with gaps. A lower one is noticed only if it is a round number
_USUAL_CAP = 120
_FULL = 0.96
# Until the source is seen to leave nothing out, an answer this near the cap may be a full one with gaps.
_FULL_WITH_GAPS = 0.75
_ENOUGH_TRIALS = 30
_CHANCE_MISSES = 4
_MARGIN = 0.99


class Trial(NamedTuple):
    """A business that another answer showed, at this offset from the centre of a view."""

    east: float
    north: float
    missed: bool


@frozen
class Evidence:
    reach: Reach = LEAST_VIEW  # a view shows at least this
    padding_beyond: Reach = ANY_VIEW
    named_reach: Reach = LEAST_VIEW  # of searches that name their place
    overspill: float = 1  # how much wider than its reach a view draws from, as a round one does
    full_at: int = _LEAST_CAP
    cap: int | None = None  # once the longest answer is seen to lack something
    miss_rate: float = 0
    nearest_first: bool = False
    ignores_the_map: bool = False

    @property
    def leaks(self) -> bool:
        """Results come from around the view too, so its edge is only an estimate."""
        return self.padding_beyond != ANY_VIEW

    @property
    def doubtful(self) -> bool:
        """Whether room in an answer proves little, since the source keeps to no view."""
        edgeless = max(self.reach) > _WIDEST_REACH and not self.nearest_first
        return edgeless or self.leaks or self.ignores_the_map

    def is_full(self, answer: Answer) -> bool:
        count = answer.count(self.padding_beyond)
        # No closer view could check a lower cap where all share one spot.
        return count >= self.full_at and bool(
            answer.spread or self.cap or count >= _FULL_WITH_GAPS * _USUAL_CAP
        )

    def settled_by(self, answer: Answer) -> Box | None:
        """The ground of which *answer* showed every business."""
        if not answer.aim:
            return None
        reach = self.named_reach if answer.named else self.reach
        if self.nearest_first and answer.sorted_radius and len(answer.dots) >= self.full_at:
            return _inside_circle(reach, answer.sorted_radius).around(answer.aim)
        return None if self.is_full(answer) else reach.around(answer.aim)


class Sightings:
    """The businesses of one trade, and how many answers showed each."""

    def __init__(self, answers: Sequence[Answer]) -> None:
        self.times = Counter(key for answer in answers for key in answer.keys)
        zooms = sorted_in_runs(
            (answer.aim.zoom, key) for answer in answers if answer.aim for key in answer.keys
        )
        self.closest = {key: zoom for zoom, key in zooms}  # the closest zoom that showed each
        self._spots = Spots[tuple[int, int, str]]()
        for spot in sorted_in_runs({(dot.x, dot.y, dot.key) for answer in answers for dot in answer.dots}):
            self._spots.add(*spot[:2], spot)

    def within(self, box: Box) -> list[tuple[int, int, str]]:
        return self._spots.within(box)

    def trials(self, answer: Answer, box: Box) -> list[Trial]:
        assert answer.aim
        (middle_x, middle_y), tile = answer.aim.middle, tile_width(answer.aim.zoom)
        # By position, since stored pages may know a business by another key.
        spots = {(dot.x, dot.y) for dot in answer.dots}
        return [
            Trial(abs(x - middle_x) / tile, abs(y - middle_y) / tile, (x, y) not in spots)
            for x, y, key in self.within(box)
            if self.times[key] > (key in answer.keys)
        ]


Aimed = list[tuple[Answer, Box, Sightings]]


def weigh(trades: Collection[Sequence[Answer]]) -> Evidence:
    """*trades* holds the answers for each trade."""
    answers = [answer for trade in trades for answer in trade]
    views: Aimed = []
    for trade in trades:
        seen = Sightings(trade)
        views += [(answer, answer.aim, seen) for answer in trade if answer.aim and not answer.named]
    most = max((answer.count(ANY_VIEW) for answer in answers), default=0)
    may_be_cap = most >= _LEAST_CAP or (most >= 20 and most % 5 == 0)
    roomy_below = math.ceil(_FULL_WITH_GAPS * most) if may_be_cap else _LEAST_CAP
    shown = _reach_of(answer for answer, _, _ in views)
    evidence = Evidence(shown, full_at=roomy_below, ignores_the_map=_ignores_the_map(views, roomy_below))
    evidence = evolve(evidence, nearest_first=_gives_the_nearest(views, evidence))
    trials = _trials(views, evidence)
    for _ in range(2):  # Once padding is told apart, more answers turn out to have had room.
        if (reach := _trimmed(evidence.reach, trials)) == evidence.reach:
            break
        leaks = shown.east > 1.5 * reach.east or shown.north > 1.5 * reach.north
        beyond = Reach(1.15 * reach.east, 1.15 * reach.north) if leaks else ANY_VIEW
        trimmed = evolve(evidence, reach=reach, padding_beyond=beyond)
        if _miss_rate(retried := _trials(views, trimmed)) > _miss_rate(trials):
            break  # What it took for padding had filled the answers.
        evidence, trials = trimmed, retried

    lacking = [
        count
        for answer, aim, seen in views
        if (count := answer.count(ANY_VIEW)) >= roomy_below
        and any(trial.missed for trial in seen.trials(answer, evidence.reach.around(aim)))
    ]
    exact = len(trials) >= _ENOUGH_TRIALS and _miss_rate(trials) < 0.01 and not evidence.leaks
    if exact and may_be_cap:
        # Advertisements and unreadable rows shorten some full answers more than others.
        evidence = evolve(evidence, full_at=max(math.ceil(_FULL * min([most, *lacking])), roomy_below))
    named = _reach_of(answer for answer in answers if answer.named)
    capped = (exact and most in lacking) or _outgrown(trades, most)
    spills = [
        answer.count(evidence.padding_beyond) / max(answer.count(evidence.reach), 1)
        for answer, _, _ in views
        if evidence.is_full(answer)
    ]
    return evolve(
        evidence,
        overspill=min(math.sqrt(statistics.median(spills or [1])), 1.3),
        named_reach=Reach(*map(max, named, evidence.reach)),
        cap=most if may_be_cap and capped else None,
        miss_rate=_miss_rate(trials),
    )


def _gives_the_nearest(views: Aimed, evidence: Evidence) -> bool:
    """An answer may be sorted by distance after it was chosen by something else. Closer views show that."""
    supposed = evolve(evidence, nearest_first=True)
    by_distance = [view for view in views if view[0].sorted_radius and len(view[0].dots) >= evidence.full_at]
    checked = sum(
        seen.closest.get(key, 0) > aim.zoom
        for answer, aim, seen in by_distance
        for _, _, key in seen.within(supposed.settled_by(answer) or aim)
    )
    return checked >= _ENOUGH_TRIALS and _miss_rate(_trials(by_distance, supposed)) < 0.02


def _outgrown(trades: Collection[Sequence[Answer]], most: int) -> bool:
    """Whether far more businesses than the longest answer showed are known to lie among its own."""
    for trade in trades:
        longest = next((answer for answer in trade if answer.count(ANY_VIEW) == most), None)
        if longest and longest.aim:
            among = _reach_of([longest]).around(longest.aim)
            if sum(1 for _ in Sightings(trade).within(among)) > 1.4 * most:
                return True
    return False


def _reach_of(answers: Iterable[Answer]) -> Reach:
    """A rectangle that the results fill. Those beyond a wide empty ring are padding."""
    aimed = ((answer.offsets, answer.aim.zoom) for answer in answers if answer.aim)
    offsets = sorted(
        ((x, sure_of(y, zoom) if y <= FARTHEST else y) for ats, zoom in aimed for x, y in ats), key=max
    )
    edge = east = north = LEAST_VIEW.east
    kept = []
    for x, y in offsets:
        if max(x, y) > min(2 * edge + 0.25, FARTHEST):
            break
        edge, east, north = max(edge, x, y), max(east, x), max(north, y)
        kept.append((x, y))
    # Empty corners may mean a round view: 2 is a corner, and a circle reaches 1.41.
    corner = max((x / east + y / north for x, y in kept), default=0)
    scale = _MARGIN * (1 if corner >= 1.7 else corner / 2)
    return Reach(max(scale * east, LEAST_VIEW.east), max(scale * north, LEAST_VIEW.north))


def _inside_circle(reach: Reach, radius: float) -> Reach:
    radius *= _MARGIN**2
    side = min(radius / math.sqrt(2), *reach)
    other = math.sqrt(radius**2 - side**2)
    return Reach(min(reach.east, other), min(reach.north, other))


def _trials(views: Aimed, evidence: Evidence) -> list[Trial]:
    return [
        trial
        for answer, _, seen in views
        if (settled := evidence.settled_by(answer))
        for trial in seen.trials(answer, settled)
    ]


def _miss_rate(trials: Sequence[Trial]) -> float:
    return min(sum(trial.missed for trial in trials) / max(len(trials), 1), 0.5)


def _trimmed(reach: Reach, trials: list[Trial]) -> Reach:
    """Without the edges, if businesses go missing there far more than in the middle."""
    if sum(trial.missed for trial in trials) <= _CHANCE_MISSES:
        return reach
    middle = sorted(trials, key=lambda trial: max(trial.east, trial.north))[: max(len(trials) // 8, 10)]
    tolerated = min(_miss_rate(middle), 0.25) + 0.3
    east, north = reach
    # The square first, or misses to the north would seem to lie at every distance to the east.
    square = _edge([(max(x, y), missed) for x, y, missed in trials], tolerated, max(reach))
    east = _edge([(x, missed) for x, y, missed in trials if y <= square], tolerated, east)
    north = _edge([(y, missed) for x, y, missed in trials if x <= east], tolerated, north)
    return Reach(east, north)


def _edge(trials: list[tuple[float, bool]], tolerated: float, otherwise: float) -> float:
    """The distance beyond which the misses most exceed their *tolerated* share."""
    excess, worst, edge = 0.0, _CHANCE_MISSES + tolerated * math.sqrt(len(trials)), otherwise
    for distance, missed in sorted(trials, reverse=True):
        excess += missed - tolerated
        if excess > worst:
            worst, edge = excess, max(_MARGIN * distance, LEAST_VIEW.east)
    return edge


def _ignores_the_map(views: Aimed, full_at: int) -> bool:
    """Every view brings the same long list, even one that cannot hold all of it."""
    answers = [answer for answer, _, _ in views]
    return (
        len(answers) > 2
        and len({answer.keys for answer in answers}) == 1
        and len(answers[0].keys) >= full_at
        and any(answer.spread for answer in answers)
        and any(
            dot.inside and dot.placed and max(at) > FARTHEST
            for answer in answers
            for dot, at in zip(answer.dots, answer.offsets, strict=True)
        )
    )

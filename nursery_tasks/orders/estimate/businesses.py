"""How many businesses a request will meet: a guess from inhabitants and trade, corrected by past orders."""

import math
from collections.abc import Sequence
from typing import Self

from attrs import frozen

from nursery_tasks.places.area import Area
from nursery_tasks.places.population import inhabitants
from nursery_tasks.places.trade_rates import read_trade

_AREAS_LOOKED_UP = 12
# Variances of the logarithm of the first guess's error, by what the error is shared with.
_EVERY_ORDER, _SAME_TRADE, _SAME_PLACE, _SAME_BOTH = 0.12, 0.3, 0.15, 0.2


@frozen
class Subject:
    """Some trades in some areas."""

    trades: frozenset[object]
    areas: frozenset[Area]
    districts: frozenset[object]  # what neighbouring areas have in common
    # The first guess for each trade in a sample of the areas, and how many such searches each stands for.
    guesses: list[tuple[Area, float]]
    weight: float

    @classmethod
    def of(cls, trades: Sequence[str], areas: Sequence[Area]) -> Self:
        read = [read_trade(trade) for trade in trades]
        sample = areas[:: math.ceil(len(areas) / _AREAS_LOOKED_UP)]
        return cls(
            frozenset(key for key, _ in read),
            frozenset(areas),
            frozenset(map(_district, areas)),
            [(area, inhabitants(area) * rate) for area in sample for _, rate in read],
            len(areas) / len(sample),
        )

    @property
    def guess(self) -> float:
        return self.weight * sum(count for _, count in self.guesses)

    def share_in(self, other: Self) -> float:
        return (
            len(self.trades & other.trades)
            / len(self.trades)
            * len(self.areas & other.areas)
            / len(self.areas)
        )


def _district(area: Area) -> object:
    if area.latitude is None or area.longitude is None:
        return area
    return round(area.latitude * 4), round(area.longitude * 4)


@frozen
class Count:
    subject: Subject
    businesses: float
    exact: bool


def correction(subject: Subject, counts: Sequence[Count]) -> tuple[float, float]:
    """The mean and the deviation of the logarithm of what the first guess must be multiplied by.

    The errors are taken as jointly normal, so each count corrects the others as far as they are alike.
    """
    subjects = [*(count.subject for count in counts), subject]
    means = [0.0] * len(subjects)
    shared = [[_covariance(one, other) for other in subjects] for one in subjects]
    for index, count in enumerate(counts):
        surprise = math.log((count.businesses + 0.5) / (count.subject.guess + 0.5)) - means[index]
        row = shared[index]
        variance = row[index] + (0.005 if count.exact else 0.25) + 0.25 / (count.businesses + 0.5)
        gains = [value / variance for value in row]
        means = [mean + gain * surprise for mean, gain in zip(means, gains, strict=True)]
        shared = [
            [value - gain * known for value, known in zip(line, row, strict=True)]
            for line, gain in zip(shared, gains, strict=True)
        ]
    return means[-1], math.sqrt(shared[-1][-1])


def _covariance(one: Subject, other: Subject) -> float:
    trade, area = _overlap(one.trades, other.trades), _overlap(one.areas, other.areas)
    place = (area + 2 * _overlap(one.districts, other.districts)) / 3
    return _EVERY_ORDER + _SAME_TRADE * trade + _SAME_PLACE * place + _SAME_BOTH * trade * (place + area) / 2


def _overlap(one: frozenset[object], other: frozenset[object]) -> float:
    return len(one & other) / math.sqrt(len(one) * len(other))

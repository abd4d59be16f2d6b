"""The calls that a plan makes for so many businesses, fitted to plans played on simulated maps."""

import math

from attrs import frozen

from nursery_tasks.orders.estimate.businesses import Subject
from nursery_tasks.places.area import Area

_TO_LEARN = 2  # calls that an order spends on finding out where pages end
_FEW = 30  # a first look settles this many
_LOOKS = 1.8
_BORDER = 1.4  # a region's views also take in empty country, and its neighbours' businesses
_LEAST_VIEWS = 4
_VIEWS_FOR_A_CAP = 3.1


@frozen
class Shape:
    page_size: int
    cap: int
    names_last_page: bool = False


@frozen
class Work:
    calls: float
    businesses: float
    at_first: float  # those that the first search shows

    def calls_for(self, businesses: float, shape: Shape) -> float:
        """To see only so many of them."""
        first = math.ceil(min(businesses, self.at_first) / shape.page_size)
        return min(first + self.calls * max(businesses - self.at_first, 0) / self.businesses, self.calls)

    def seen_in(self, calls: float, shape: Shape) -> float:
        first = min(calls * shape.page_size, self.at_first)
        return min(
            first + self.businesses * max(calls - first / shape.page_size, 0) / self.calls, self.businesses
        )


def work_for(subject: Subject, factor: float, shape: Shape) -> Work:
    """If there are *factor* times as many businesses as first guessed."""
    searches = [_search(area, factor * guess, shape) for area, guess in subject.guesses]
    calls, businesses = (subject.weight * sum(column) for column in zip(*searches, strict=True))
    return Work(
        calls + (0 if shape.names_last_page else min(_TO_LEARN, calls)),
        businesses,
        min(businesses / subject.weight / len(searches), 0.9 * shape.cap),
    )


def _search(area: Area, businesses: float, shape: Shape) -> tuple[float, float]:
    """The calls for one trade in one area, and the businesses that they find."""
    if area.latitude is None and not area.postcode:  # It cannot be divided.
        shown = min(businesses, shape.cap)
        return _LOOKS * math.ceil(shown / shape.page_size), shown
    if businesses < _FEW and not area.is_region:
        return (1 if businesses < 2 else _LOOKS * math.ceil(businesses / shape.page_size)), businesses
    views = _LEAST_VIEWS + _VIEWS_FOR_A_CAP * businesses / shape.cap
    views *= _BORDER if area.is_region else 1
    rows = min(22 + businesses / 10, 0.55 * shape.cap)  # of a usual view
    return views * (max(rows / shape.page_size + 0.6, 1) if shape.page_size < shape.cap else 1), businesses

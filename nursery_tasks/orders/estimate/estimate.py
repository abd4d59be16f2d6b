"""Puts the businesses, the source's shape, the cache and the limits together into ranges. Pure."""

import math
from collections.abc import Sequence
from statistics import NormalDist

from attrs import frozen

from nursery_tasks.orders.estimate.businesses import Count, Subject, correction
from nursery_tasks.orders.estimate.calls import Shape, work_for
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.search.cache_preview import Held
from nursery_tasks.places.cover.behaviour import USUAL_CAP

WIDEST = 4  # the top of a range of calls, against its bottom
_LEFT_OUT = 0.02  # of the outcomes, at each end of a range
_PLAN_SPREAD = 0.25  # of the logarithm of the calls for a known number of businesses
_FITS = 0.8  # of the outcomes must, or the budget is said to be short
_NEW_SHARE = 0.93  # the rest are closed, or share a website


def _evenly(count: int) -> list[float]:
    return [NormalDist().inv_cdf((index + 0.5) / count) for index in range(count)]


_COUNTS, _PLANS = _evenly(41), _evenly(9)


@frozen
class Range:
    low: int
    likely: int
    high: int


@frozen
class Budget:
    calls: int
    page_size: int


@frozen
class Estimate:
    calls: Range
    leads: Range
    share: float = 1  # of the calls that it needs, that the budget allows


@frozen
class PastOrder:
    subject: Subject
    count: Count | None = None  # None where it says too little of what is there
    calls: int | None = None  # only if it searched everything, and paid for all of it
    had: int = 0  # its leads, if they went to the same client


def estimate(
    request: Request, subject: Subject, shape: Shape, budget: float, held: Held, past: Sequence[PastOrder]
) -> Estimate:
    had = 0 if request.include_sent else sum(one.had * one.subject.share_in(subject) for one in past)
    wanted = request.count or math.inf
    in_hand = max(_NEW_SHARE * held.leads - had if had else held.leads, 0)
    if not held.searches_left or in_hand >= wanted:
        leads = round(min(in_hand, wanted))
        return Estimate(Range(0, 0, 0), Range(leads, leads, leads))

    mean, spread = correction(subject, [one.count for one in past if one.count])
    thrift, kept = _thrift(subject, shape, past), _kept_share(request)
    least = math.log((held.leads / kept + 0.01) / subject.guess)
    all_calls, all_leads, all_needed = [], [], []
    for luck in _COUNTS:
        work = work_for(subject, math.exp(max(mean + spread * luck, least)), shape)
        needed = work.calls_for((wanted + had) / kept, shape)
        for waste in _PLANS:
            # The first pages are certain, however the rest goes.
            scale = math.exp((thrift + _PLAN_SPREAD * waste) * (needed > 1))
            all_needed.append(max(round(scale * needed) - held.pages, 1))
            calls = min(all_needed[-1], budget)
            seen = work.seen_in((budget + held.pages) / scale, shape)
            all_calls.append(int(calls))
            all_leads.append(round(min(max(kept * seen - had, in_hand), wanted)))
    all_needed.sort()
    usual, unlucky = all_needed[len(all_needed) // 2], all_needed[int(_FITS * len(all_needed))]
    share = 1 if unlucky <= budget else min(budget / usual, _FITS)
    return Estimate(_range(all_calls, WIDEST), _range(all_leads, math.inf), share)


def share_within(budget: Budget, request: Request) -> float:
    """Of a region or of several areas, by the first guess alone: a reply cannot wait for the history."""
    if len(request.areas) < 2 and not any(area.is_region for area in request.areas):
        return 1
    subject = Subject.of(request.trades, request.areas)
    return estimate(request, subject, Shape(budget.page_size, USUAL_CAP), budget.calls, Held(), ()).share


def _thrift(subject: Subject, shape: Shape, past: Sequence[PastOrder]) -> float:
    """The logarithm of the calls that this source really takes, against the model's."""
    total, weights = 0.0, 1.0
    for one in past:
        if one.calls and one.count:
            weight = 1 + 3 * one.subject.share_in(subject)
            modelled = work_for(one.subject, (one.count.businesses + 0.01) / one.subject.guess, shape).calls
            total, weights = total + weight * math.log(one.calls / modelled), weights + weight
    return total / weights


def _kept_share(request: Request) -> float:
    """Guesses: the filters come after the calls, so they matter only to the leads and to a wanted count."""
    filters = request.filters
    shares = [
        {None: 1, True: 0.75, False: 0.25}[filters.website],
        0.4 if filters.emails else 1,
        (0.5 if filters.min_rating > 4.4 else 0.75) if filters.min_rating else 1,
        30 / (30 + (filters.min_reviews or 0)),
        0.6 if filters.categories else 1,
        0.9 if filters.phone else 1,
        (0.4 if filters.rating_below > 4.4 else 0.15) if filters.rating_below else 1,
        filters.reviews_below / (30 + filters.reviews_below) if filters.reviews_below else 1,
        0.2 if filters.unclaimed else 1,
        0.85 if filters.no_chains else 1,
    ]
    return _NEW_SHARE * math.prod(shares)


def _range(outcomes: list[int], widest: float) -> Range:
    """Nearly all the *outcomes*, or else as many as a range of that width can hold."""
    outcomes, cut = sorted(outcomes), int(_LEFT_OUT * len(outcomes))
    low, likely, high = outcomes[cut], outcomes[len(outcomes) // 2], outcomes[-1 - cut]
    if low and high > widest * low:
        least, most = math.ceil(likely / widest), min(likely, math.ceil(high / widest))
        lows = {min(max(one, least), most) for one in outcomes}
        low = max(sorted(lows), key=lambda start: sum(start <= one <= widest * start for one in outcomes))
        high = min(int(widest * low), high)
    return Range(low, likely, high)

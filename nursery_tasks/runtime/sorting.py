"""Sorting in a thread without holding up the event loop."""

import heapq
from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

T = TypeVar("T", bound=str | tuple[Any, ...])

RUN = 10_000


def sorted_in_runs(items: Iterable[T]) -> list[T]:
    """As ``sorted``, which keeps the interpreter from every other thread until it ends."""
    rest, runs = iter(items), []
    while run := sorted(islice(rest, RUN)):
        runs.append(run)
    return list(heapq.merge(*runs))

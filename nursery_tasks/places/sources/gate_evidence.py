"""What the provider's recent answers say about it, and when they call for a canary. Pure.

A canary is a search that is known to find something. An answer vouches only for what came before its
call began, since calls from before an outage still come in after its first failures.
"""

import math

from attrs import evolve

from nursery_tasks.places.sources.source import Found, Search
from nursery_tasks.runtime.recent import remember

FAILURE_RUN = 3
# The run doubles, up to the longest, each time that it proves honest.
EMPTY_RUN = 10
_LONGEST_EMPTY_RUN = 40
_THROTTLES = 3
_REMEMBERED = 1000
STOCK_CANARY = Search("restaurants in New York", country="us", latitude=40.7549, longitude=-73.984, limit=20)


class Evidence:
    def __init__(self) -> None:
        self.canary: Search | None = None
        # When the latest call began that was answered, and that found something.
        self.answered_at = self.found_at = -math.inf
        self._failure_run = 0
        self._empty_at: list[float] = []
        self._empty_run = EMPTY_RUN
        self._throttled: dict[tuple[str, int], tuple[int, float]] = {}  # how often, and when last
        self._canary_failed = False

    def note_answer(self, search: Search, found: Found, began: float, *, is_canary: bool = False) -> None:
        self.answered_at = max(self.answered_at, began)
        self._failure_run = 0
        self._throttled.pop((search.text, search.offset), None)
        if not found.places:
            return
        self.found_at = max(self.found_at, began)
        self._empty_at = [at for at in self._empty_at if at > began]
        self._empty_run = min(2 * self._empty_run, _LONGEST_EMPTY_RUN) if is_canary else EMPTY_RUN
        if not (is_canary or search.offset):
            self.canary = search

    def too_many_empty(self, now: float) -> bool:
        """Counts one more first page with nothing on it."""
        self._empty_at = [*self._empty_at[-_LONGEST_EMPTY_RUN:], now]
        return len(self._empty_at) >= self._empty_run

    def too_many_failures(self) -> bool:
        """Counts one more."""
        self._failure_run += 1
        return self._failure_run >= FAILURE_RUN

    def throttled_alone(self, search: Search, now: float) -> bool:
        """Counts one more. Return whether it keeps being throttled while others are answered."""
        times, last = self._throttled.get((search.text, search.offset), (0, now))
        remember(self._throttled, (search.text, search.offset), (times + 1, now), _REMEMBERED)
        return times + 1 >= _THROTTLES and self.answered_at > last

    def makes_a_poor_probe(self, search: Search) -> bool:
        return self._throttled.get((search.text, search.offset), (0, 0))[0] >= _THROTTLES - 1

    def canary_for(self, suspect: Search, *, was_empty: bool) -> Search:
        """One that has stopped working must not keep the provider paused, so after a failure they swap.

        The suspect's words may be what fails, but the same words on another spot can vouch for an empty one.
        """
        alike = self.canary and (self.canary == suspect if was_empty else self.canary.trade == suspect.trade)
        if not self.canary or alike or self._canary_failed:
            return STOCK_CANARY
        return evolve(self.canary, territory=None)

    def note_canary(self, *, worked: bool) -> None:
        self._canary_failed = not worked and not self._canary_failed

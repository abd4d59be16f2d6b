"""One order's or one query's calls: what they have cost, and the tries that a search gets."""

import math
from collections.abc import Callable
from decimal import Decimal

import structlog
import trio
from attrs import define, field

from nursery_tasks.places.sources.cost import DOLLARS, Cost, total
from nursery_tasks.places.sources.gate import BudgetSpent, Gate
from nursery_tasks.places.sources.gate_turns import Line, ProviderPaused
from nursery_tasks.places.sources.source import Found, Search, SearchFailed

log = structlog.get_logger()


@define
class Caller:
    gate: Gate
    calls: int = 0  # paid ones, counted as they go out. One that meets a refusal or an outage is taken back
    budget: float = math.inf
    outwaits_refusals: bool = True
    _cost: Cost = field(factory=dict)  # of the calls made before, and those whose cost was reported
    _unreported: int = 0
    _in_line: int = 0

    @property
    def cost(self) -> Cost:
        """Every call that is counted has its price, until the provider says what it cost."""
        if self._unreported and (price := self.gate.price):
            return total(self._cost, {price.currency: price.amount * self._unreported})
        return self._cost

    def may_call(self) -> bool:
        return not self.gate.source.traits.paid or self.calls + self._in_line < self.budget

    async def once(
        self, search: Search, line: Line, *, last_try: bool = False, doubt_nothing: bool = False
    ) -> Found:
        """Raises ``BudgetSpent``, ``ProviderPaused`` or ``SearchFailed``."""
        if not self.may_call():
            raise BudgetSpent
        self._in_line += 1
        try:
            is_probe = await self.gate.turns.wait_turn(line)
        finally:
            self._in_line -= 1
        self.count(1)
        try:
            found = await self.gate.call(
                search, self, is_probe=is_probe, last_try=last_try, doubt_nothing=doubt_nothing
            )
        except ProviderPaused:
            self.count(-1)
            raise
        except SearchFailed as failure:
            self.note_reported(failure.cost)
            raise
        self.note_reported(found.cost)
        return found

    def count(self, calls: int) -> None:
        if self.gate.source.traits.paid:
            self.calls += calls
            self._unreported += calls

    def note_reported(self, dollars: Decimal | None) -> None:
        if dollars is not None:
            self._unreported -= 1
            self._cost = total(self._cost, {DOLLARS: dollars})

    async def with_retries(
        self, search: Search, line: Line, wait_after: Callable[[int], float], *, doubt_nothing: bool = False
    ) -> Found:
        """*wait_after* gives the seconds after so many failures; infinity gives up. A pause is waited for."""
        failures = 0
        while True:
            try:
                last_try = wait_after(failures + 1) == math.inf
                return await self.once(search, line, last_try=last_try, doubt_nothing=doubt_nothing)
            except ProviderPaused as pause:
                if pause.lasting and not self.outwaits_refusals:
                    raise SearchFailed(str(pause)) from None
                await self.gate.turns.wait_open()
            except SearchFailed as failure:
                failures += 1
                log.warning("A search failed.", error=str(failure), attempt=failures)
                if (wait := wait_after(failures)) == math.inf or not self.may_call():
                    raise
                await trio.sleep(wait)

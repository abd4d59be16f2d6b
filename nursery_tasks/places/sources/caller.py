"""One order's or one query's calls: what they have cost, and the tries that a search gets."""

import math
from collections.abc import Callable

import structlog
import trio
from attrs import define

from nursery_tasks.places.sources.gate import Gate, Line, ProviderPaused
from nursery_tasks.places.sources.source import Found, Search, SearchFailed

log = structlog.get_logger()


class BudgetSpent(Exception):
    pass


@define
class Caller:
    gate: Gate
    calls: int = 0  # paid ones, counted as they go out. One that meets a refusal or an outage is taken back
    budget: float = math.inf
    outwaits_refusals: bool = True
    _in_line: int = 0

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
            is_probe = await self.gate.wait_turn(line)
        finally:
            self._in_line -= 1
        paid = self.gate.source.traits.paid
        self.calls += paid
        try:
            return await self.gate.call(
                search, is_probe=is_probe, last_try=last_try, doubt_nothing=doubt_nothing
            )
        except ProviderPaused:
            self.calls -= paid
            raise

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
                await self.gate.wait_open()
            except SearchFailed as failure:
                failures += 1
                log.warning("A search failed.", error=str(failure), attempt=failures)
                if (wait := wait_after(failures)) == math.inf or not self.may_call():
                    raise
                await trio.sleep(wait)

"""An order as it runs, how it ends, and who puts that into words."""

from collections import Counter
from enum import StrEnum
from typing import Protocol

from attrs import frozen

from nursery_tasks.orders.request import Request
from nursery_tasks.orders.verdicts import Verdict


@frozen
class Order:
    id: int
    run: int
    account_id: int
    client_tag: str | None
    instance: str
    chat: str
    language: str
    request: Request


class Ending(StrEnum):
    COMPLETE = "complete"
    ENOUGH = "enough"  # the wanted count was reached
    BUDGET = "budget"
    DEADLINE = "deadline"
    PROVIDER = "provider"  # some searches kept failing
    CRASHED = "crashed"
    STOPPED = "stopped"


@frozen
class Receipt:
    """Every distinct business seen, under exactly one verdict."""

    verdicts: Counter[Verdict]
    ending: Ending
    calls: int
    nearby_postcode: str | None = None  # the commonest among those outside the area

    @property
    def leads(self) -> int:
        return self.verdicts[Verdict.NEW]


class Notices(Protocol):
    """The words for what happens to an order."""

    def queued(self, language: str) -> str: ...
    def started(self, order: Order) -> str | None: ...
    def progress(self, order: Order, searches: int, leads: int) -> str: ...
    def summary(self, order: Order, receipt: Receipt) -> str: ...
    def stopped(self, order: Order, receipt: Receipt) -> str: ...
    def about(self, order: Order, receipt: Receipt) -> list[tuple[str, str | int]]:
        """The rows of the spreadsheet's second sheet."""

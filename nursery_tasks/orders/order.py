"""An order as it runs, how it ends, and who puts that into words."""

from collections import Counter
from enum import StrEnum
from typing import Protocol

from attrs import define, frozen

from nursery_tasks.orders.request import Request
from nursery_tasks.places.place import Gap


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


@define
class Progress:
    calls: int = 0  # paid ones, counted as they start
    seconds_run: float = 0
    searches: int = 0
    planned: int = 1  # a guess at the searches in all; equal to `searches` only when none is left
    crowded: int = 0  # spots with more businesses than a search shows
    leads: int = 0


class Verdict(StrEnum):
    NEW = "new"
    OUTSIDE = "outside"
    SENT_BEFORE = "sent_before"
    REPEAT = "repeat"  # another listing in this order has the same website
    SUPPRESSED = "suppressed"  # on the account's or the client's own list
    CLOSED = "closed"
    OTHER_TRADE = "other_trade"
    FILTERED = "filtered"
    NO_EMAIL = "no_email"
    UNREAD = "unread"  # the order wanted e-mails, and ended before this site was read; kept for MORE
    SPARE = "spare"  # a lead beyond the wanted count, kept for MORE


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
    nearby_postcode: str | None = None  # the commonest among those outside the postcodes asked for
    crowded: int = 0
    source: str = ""
    gap: Gap | None = None  # why the source had nothing

    @property
    def leads(self) -> int:
        return self.verdicts[Verdict.NEW]

    @property
    def partial(self) -> bool:
        return self.ending not in (Ending.COMPLETE, Ending.ENOUGH)

    @property
    def has_more(self) -> bool:
        return (
            self.ending is not Ending.COMPLETE
            or self.verdicts[Verdict.SPARE] + self.verdicts[Verdict.UNREAD] > 0
        )


class Notices(Protocol):
    """The words for what happens to an order."""

    def queued(self, language: str) -> str: ...
    def started(self, order: Order) -> str | None: ...
    def progress(self, order: Order, progress: Progress) -> str: ...
    def summary(self, order: Order, receipt: Receipt) -> str: ...
    def stopped(self, order: Order, receipt: Receipt) -> str: ...
    def about(self, order: Order, receipt: Receipt) -> list[tuple[str, str | int]]:
        """The rows of the spreadsheet's second sheet."""

"""An order as it runs, and how it ends."""

from collections import Counter
from enum import StrEnum
from typing import Literal

from attrs import define, field, frozen

from nursery_tasks.database.pool import Row
from nursery_tasks.files.document import Fit
from nursery_tasks.orders.request import Request, request_of
from nursery_tasks.places.sources.cost import Cost
from nursery_tasks.places.sources.source import Gap


class Superseded(Exception):
    """Another run has the order now, or it has ended."""


@frozen
class Origin:
    """Where an order came from, and where its news goes."""

    kind: str
    instance: str
    chat: str = ""
    language: str = "en"

    @property
    def watched(self) -> bool:
        """Whether a command waits for the order, and collects its file."""
        return self.kind == SHELL.kind

    @property
    def kept(self) -> bool:
        """Whether its file stays in the database to be fetched, and so is delivered once it is made."""
        return self.kind in KEPT_KINDS


CHAT = "chat"
SHELL = Origin("shell", "shell")
KEPT_KINDS = ("api", "console", "schedule")


def kept_origin(kind: Literal["api", "console", "schedule"], reference: str = "") -> Origin:
    """For an order that nobody watches. *reference* says which key or schedule it came from."""
    return Origin(kind, kind, reference)


@frozen
class Order:
    id: int
    run: int
    account_id: int
    client_tag: str | None
    origin: Origin
    request: Request
    max_calls: int | None = None
    max_seconds: float | None = None
    schedule_id: int | None = None  # the schedule that placed it


def order_of(row: Row) -> Order:
    origin = Origin(row["origin"], row["instance"], row["chat"], row["language"])
    plain = {
        name: row[name]
        for name in ("id", "run", "account_id", "client_tag", "max_calls", "max_seconds", "schedule_id")
    }
    return Order(origin=origin, request=request_of(row["request"]), **plain)


@define
class Progress:
    calls: int = 0  # paid ones
    seconds_run: float = 0
    searches: int = 0
    planned: int = 1  # a guess at the searches in all; equal to `searches` only when none is left
    crowded: int = 0  # spots with more businesses than a search shows
    unsure: bool = False
    leads: int = 0
    cost: Cost = field(factory=dict)  # for the operator only, so it is no part of the receipt


class Verdict(StrEnum):
    NEW = "new"
    OUTSIDE = "outside"
    OTHER_TOWN = "other_town"  # near the town that was ordered, but its address names another
    SENT_BEFORE = "sent_before"
    REPEAT = "repeat"  # another listing in this order has the same website
    JOINED = "joined"  # another listing with its phone and building stands for it
    SUPPRESSED = "suppressed"  # on the account's or the client's own list
    CLOSED = "closed"
    OTHER_TRADE = "other_trade"
    FILTERED = "filtered"
    NO_EMAIL = "no_email"
    UNREAD = "unread"  # the order wanted e-mails, and ended before this site was read; kept for MORE
    SPARE = "spare"  # a lead beyond the wanted count or the client's balance, kept for MORE


class Ending(StrEnum):
    COMPLETE = "complete"
    ENOUGH = "enough"  # the wanted count was reached
    BUDGET = "budget"
    CREDIT = "credit"  # the client's balance covers no more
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
    pause: str | None = None  # why the provider was paused
    data_age: float | None = None  # seconds since its oldest answer was given; None for a free source
    reused: int = 0  # answers that came from the search cache
    unsure: bool = False  # the source's answers suggest that it left businesses out
    covered: float | None = None  # the share of a region, or of several areas, that is searched in full
    lacking: tuple[str, ...] = ()  # large towns of a region where the source has no places at all
    fit: Fit | None = None  # of its file, if that is for an importer

    @property
    def leads(self) -> int:
        return self.verdicts[Verdict.NEW]

    @property
    def partial(self) -> bool:
        return self.ending not in (Ending.COMPLETE, Ending.ENOUGH)

    @property
    def complete(self) -> bool:
        """Whether everything was searched, and nothing suggests that businesses are missing."""
        return self.ending is Ending.COMPLETE and not (self.crowded or self.unsure or self.lacking)

    @property
    def has_more(self) -> bool:
        return (
            self.ending is not Ending.COMPLETE
            or self.verdicts[Verdict.SPARE] + self.verdicts[Verdict.UNREAD] > 0
        )

"""A schedule as it is stored, and what became of its runs."""

from datetime import datetime
from enum import StrEnum

import cattrs
from attrs import evolve, frozen

from nursery_tasks.clients.accounts import Account
from nursery_tasks.database.pool import Row
from nursery_tasks.orders.order import CHAT, Ending, Origin, Receipt
from nursery_tasks.orders.refusals import Refusal
from nursery_tasks.orders.request import Request, request_of
from nursery_tasks.schedules.recurrence import SHOWN_RUNS, Recurrence, in_new_zone, next_runs, run_after


class Wait(StrEnum):
    """Why a run that is due has not begun. It begins when the cause has gone."""

    QUEUE = "queue"
    QUOTA = "quota"
    OWN_ORDER = "own_order"  # the person has an order open
    WINDOW = "window"  # the person may not be written to until they write
    CHAT = "chat"  # the chat cannot take a file now
    FAULT = "fault"  # placing it crashed


class Skip(StrEnum):
    """Why a due time placed no order, beside the codes of ``Refusal``."""

    STILL_RUNNING = "still_running"
    NO_ACCESS = "no_access"  # blocked, revoked, or with another client now


_REASONS: dict[str, str] = {
    Wait.QUEUE: "the queue of orders is full",
    Wait.QUOTA: "the daily limit of orders is used up",
    Wait.OWN_ORDER: "its person has another order open",
    Wait.WINDOW: "WhatsApp's 24-hour window is closed until its person writes",
    Wait.CHAT: "its chat cannot take a file",
    Wait.FAULT: "it crashed, and the log has the cause",
    Skip.STILL_RUNNING: "the run before it has not ended",
    Skip.NO_ACCESS: "its account is blocked, or its person has no access for the client",
    Refusal.ARCHIVED: "the client is archived",
    Refusal.NO_TERRITORY: "the client has no territory",
    Refusal.OUTSIDE_TERRITORY: "the place is outside the client's territory",
    Refusal.NO_CREDIT: "the prepaid leads are used up",
}


def reason_text(code: str) -> str:
    """For a ``Wait``, a ``Skip`` or a ``Refusal``, in English."""
    return _REASONS.get(code, "the source cannot answer it")


@frozen
class Run:
    ran_at: datetime
    due_at: datetime | None  # None: somebody asked for it
    order_id: int | None
    skipped: str | None  # a Skip or a Refusal
    state: str | None  # its order's
    leads: int | None
    partial: bool
    receipt: Receipt | None


@frozen
class Change:
    """None leaves a thing as it is."""

    request: Request | None = None
    recurrence: Recurrence | None = None
    time_zone: str | None = None
    max_calls: int | None = None


@frozen
class Schedule:
    id: int
    account_id: int
    client_tag: str | None
    origin: Origin
    request: Request
    recurrence: Recurrence
    time_zone: str
    next_run_at: datetime  # in the past while the run waits
    created_at: datetime
    zone_fixed: bool = False  # otherwise it follows the person's, the client's or TIME_ZONE
    paused: bool = False
    max_calls: int | None = None
    waiting_for: Wait | None = None
    last_run: Run | None = None

    @property
    def recipient(self) -> str | None:
        """None if its lists are kept."""
        if self.origin.kind != CHAT:
            return None
        phone, is_phone, _ = self.origin.chat.partition("@c.us")
        return f"+{phone}" if is_phone else f"#{self.account_id}"

    def acting(self, account: Account) -> Account:
        """Its account as it orders. A kept schedule's has no code: it is a client's, or the operator's."""
        if self.origin.kind == CHAT:
            return account
        return evolve(account, client_tag=self.client_tag, admin=self.client_tag is None)

    def changed(self, change: Change, now: datetime) -> "Schedule":
        """New times begin after *now*. Otherwise the next run stays, by the wall clock."""
        recurrence, zone = change.recurrence or self.recurrence, change.time_zone or self.time_zone
        due = self.next_run_at
        if recurrence != self.recurrence:
            (due,) = next_runs(recurrence, zone, now, 1)
        elif zone != self.time_zone:
            due = in_new_zone(recurrence, due, self.time_zone, zone, now)
        return evolve(
            self,
            request=change.request or self.request,
            recurrence=recurrence,
            time_zone=zone,
            zone_fixed=self.zone_fixed or change.time_zone is not None,
            max_calls=change.max_calls or self.max_calls,
            next_run_at=due,
        )

    def is_due(self, now: datetime) -> bool:
        return not self.paused and self.next_run_at <= now

    def next_runs(self, now: datetime, count: int = SHOWN_RUNS) -> list[datetime]:
        runs = [] if self.paused else [self.next_run_at]
        while 0 < len(runs) < count:
            runs.append(run_after(self.recurrence, self.time_zone, runs[-1], now))
        return runs


def run_of(row: Row) -> Run:
    plain = {name: row[name] for name in ("ran_at", "due_at", "order_id", "skipped", "state", "leads")}
    partial = row["ending"] not in (None, Ending.COMPLETE, Ending.ENOUGH)
    return Run(**plain, partial=partial, receipt=row["receipt"] and cattrs.structure(row["receipt"], Receipt))


def schedule_of(row: Row) -> Schedule:
    plain = "id account_id client_tag time_zone next_run_at created_at zone_fixed paused max_calls".split()
    return Schedule(
        origin=Origin(row["origin"], row["instance"], row["chat"], row["language"]),
        request=request_of(row["request"]),
        recurrence=Recurrence(row["cron"], row["stride"]),
        waiting_for=row["waiting_for"] and Wait(row["waiting_for"]),
        last_run=row["ran_at"] and run_of(row),
        **{name: row[name] for name in plain},
    )

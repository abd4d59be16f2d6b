"""Rows that are claimed, worked on and given back: bulk queries, and the sites to read for e-mails.

Each claim has a token, and a lease on the database's clock. Every later write names the token, so a worker
that lost its claim changes nothing.
"""

import math
import random
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import Generic, Protocol, TypeVar
from uuid import UUID

import trio

from config.settings import Settings
from nursery_tasks.database.incidents import raise_alert
from nursery_tasks.database.pool import Connection, Database, DatabaseAway, Refused, Row, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.backoff import Backoff
from nursery_tasks.runtime.job_nursery import JobNursery
from nursery_tasks.runtime.wakeup import Wakeup

SQL = load_statements(__file__)

IDLE = Backoff(first=1, maximum=60)
RECHECK_SECONDS = 1
_LONGEST_RETRY_WAIT = 3600
_LONGEST_SWEEP_GAP = 10
# A worker without leases may make up to three calls for one row.
_GRACE_CALLS = 3
_MOST_SKIPPED = 1000
_SKIP_SECONDS = 600


class Claimed(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def claim(self) -> UUID: ...


C = TypeVar("C", bound=Claimed)
Job = Callable[[C, trio.CancelScope], Awaitable[None]]


def retry_wait(attempt: int, settings: Settings) -> float:
    """Seconds from failed *attempt* to the next. Infinity parks the row."""
    if attempt >= settings.max_attempts:
        return math.inf
    return Backoff(settings.retry_delay, _LONGEST_RETRY_WAIT, jitter=0.1).delay(attempt, random.Random())


class Leases(Generic[C]):
    """One table's. It needs the columns id, status, api_status and leadline_claim, _due_at and _attempts."""

    table: str

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._sql = {name: text.format(table=self.table) for name, text in SQL.items()}
        self._skipped_until: dict[int, float] = {}

    async def claim(self, at_most: int) -> list[C]:
        raise NotImplementedError

    async def _take(self, sql: Mapping[str, str], token: UUID, *choice: object) -> list[Row]:
        """Runs ``choose`` with *choice* and the ids to leave out, then ``claim`` with the token and lease."""
        fetch = self._database.fetch_by_index
        choice = *choice, self._skipped()
        try:
            return await fetch(sql["choose"] + sql["claim"], *choice, token, self._settings.lease_seconds)
        except Refused:
            chosen = await fetch(sql["choose"] + "SELECT id FROM chosen", *choice)
            if not await self._skip_those_refusing("auto_processing", [row["id"] for row in chosen]):
                raise
            return []

    async def seconds_to_next_retry(self) -> float:
        ((seconds,),) = await self._database.fetch_by_index(self._sql["seconds_to_next_retry"])
        return math.inf if seconds is None else max(float(seconds), 0.01)

    async def renew(self, held: Collection[C]) -> list[C]:
        """Extend the leases, and return the rows that are no longer ours."""
        try:
            rows = await self._database.fetch_by_index(
                self._sql["renew"], [row.id for row in held], _tokens(held), self._settings.lease_seconds
            )
        except Refused as refusal:
            await self.alert("renew", f"Leases in {self.table} cannot be renewed: {refusal}")
            return []
        kept = {(row["id"], row["leadline_claim"]) for row in rows}
        return [row for row in held if (row.id, row.claim) not in kept]

    async def rescue(self, held: Collection[C]) -> int:
        settings = self._settings
        grace = _GRACE_CALLS * settings.provider_timeout + settings.lease_seconds
        arguments = _tokens(held), settings.max_attempts, grace, self._skipped()
        try:
            return len(await self._database.fetch_by_index(self._sql["rescue"], *arguments))
        except Refused as refusal:
            expired = await self._database.fetch(self._sql["expired"], self._skipped(), _MOST_SKIPPED)
            if not await self._skip_those_refusing("auto_error", [row["id"] for row in expired]):
                await self.alert("rescue", f"Rows of {self.table} cannot be rescued: {refusal}")
            return 0

    def _skipped(self) -> list[int]:
        """Rows that Postgres will not let us change, so that they cannot even be marked as parked."""
        now = time.monotonic()
        self._skipped_until = {id: until for id, until in self._skipped_until.items() if until > now}
        return list(self._skipped_until)

    async def alert(self, about: object, text: str) -> None:
        await raise_alert(self._database, f"{self.table}:{about}", text)

    async def _skip_those_refusing(self, status: str, ids: list[int]) -> bool:
        """One such row fails the statement for all. Return whether any was found."""

        async def rehearse(connection: Connection, id: int) -> None:
            await connection.execute("SAVEPOINT rehearsal")
            await connection.execute(self._sql["set_status"], id, status)
            await connection.execute("SET CONSTRAINTS ALL IMMEDIATE; ROLLBACK TO rehearsal")

        before = len(self._skipped_until)
        for id in ids[: _MOST_SKIPPED - before]:
            try:
                await self._database.transaction(rehearse, id)
            except Refused as refusal:
                self._skipped_until[id] = time.monotonic() + _SKIP_SECONDS
                await self.alert(
                    id, f"Row {id} of {self.table} cannot be changed, and is left out: {refusal}"
                )
        return len(self._skipped_until) > before


class LeasedJobs(Generic[C]):
    """The rows in hand, with a job for each.

    A job does its slow part inside the cancel scope that it is given, which ends when the lease is lost or
    the row is to be handed back. It then stores what it has.
    """

    def __init__(self, noun: str, leases: Leases[C], job: Job[C], settings: Settings) -> None:
        self.nursery = JobNursery()
        self.slot_freed = Wakeup()
        self._noun = noun
        self._leases = leases
        self._job = job
        self._lease_seconds = settings.lease_seconds
        self._in_hand: dict[C, trio.CancelScope] = {}

    @property
    def active(self) -> int:
        return len(self._in_hand)

    async def keep_filled(self, wait_for_slots: Callable[[], Awaitable[int]], work_arrived: Wakeup) -> None:
        """Claims rows for the free slots, and backs off while there are none."""
        idle_waits = IDLE.delays()
        while True:
            await self.nursery.wait_ready()
            free = await wait_for_slots()
            try:
                # A claim that was cancelled halfway may have committed, and nobody would hand its rows back.
                with trio.CancelScope(shield=True):
                    self._start(rows := await self._leases.claim(free))
                if rows:
                    idle_waits = IDLE.delays()
                    continue
                wait = min(next(idle_waits), await self._leases.seconds_to_next_retry())
            except DatabaseAway:
                wait = RECHECK_SECONDS
            except Refused as refusal:
                text = f"No {self._noun} can be claimed: {refusal}"
                await patiently(self._leases.alert, "claim", text)
                await trio.sleep(next(idle_waits))
                continue
            await work_arrived.wait(wait)

    async def keep_leases(self) -> None:
        while True:
            await trio.sleep(self._lease_seconds / 3)
            if self._in_hand:
                for lost in await patiently(lambda: self._leases.renew(list(self._in_hand))):
                    if slow_part := self._in_hand.get(lost):
                        slow_part.cancel()

    async def sweep(self, after_each: Callable[[int], Awaitable[None]]) -> None:
        """Frees the rows of dead workers, and says how many."""
        while True:
            await after_each(await patiently(lambda: self._leases.rescue(list(self._in_hand))))
            await trio.sleep(min(self._lease_seconds / 4, _LONGEST_SWEEP_GAP))

    async def hand_back(self) -> None:
        """Abandon the slow parts. What has come already is still stored."""
        for slow_part in self._in_hand.values():
            slow_part.cancel()
        await self.nursery.wait_idle()

    def _start(self, rows: Sequence[C]) -> None:
        for row in rows:
            self._in_hand[row] = trio.CancelScope()
            self.nursery.start_soon(f"{self._noun} {row.id}", self._hold, row)

    async def _hold(self, row: C) -> None:
        try:
            await self._job(row, self._in_hand[row])
        except Exception as error:
            # Its lease runs out, which spends the attempt, so in the end it is parked.
            cause = error if isinstance(error, Refused) else type(error).__name__
            text = f"The {self._noun} with id {row.id} cannot be finished: {cause}"
            await patiently(self._leases.alert, row.id, text)
            raise
        finally:
            del self._in_hand[row]
            self.slot_freed.ring()


def _tokens(held: Collection[Claimed]) -> list[UUID]:
    return list({row.claim for row in held})

"""Who runs now and who waits: a CapacityLimiter behind a memory-channel FIFO.

One dispatcher takes each ticket's slot on its behalf and launches it. A task per waiter would reach the
limiter out of order, since Trio runs the tasks of one tick in random order. A channel can neither remove
an item nor tell its place, so an ordered registry stands beside it.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import StrEnum

import trio
from attrs import define, field, frozen

from config.settings import MAX_QUEUE_LIMIT, MAX_SCRAPE_LIMIT
from nursery_tasks.runtime.job_nursery import JobNursery

Hook = Callable[[], Awaitable[None]]

CAPACITY = MAX_QUEUE_LIMIT + MAX_SCRAPE_LIMIT


class Outcome(StrEnum):
    STARTED = "started"
    QUEUED = "queued"
    ALREADY_RUNNING = "already_running"
    ALREADY_QUEUED = "already_queued"


@frozen
class AdmissionStatistics:
    limit: int
    running: int
    waiting: int


@define(eq=False)
class _Ticket:
    user_id: int
    start: Hook
    update_session: Hook | None
    has_slot: bool = False
    launched: bool = False
    # Interrupts the dispatcher's wait for this ticket's slot.
    dispatching: trio.CancelScope = field(factory=trio.CancelScope)


class Admission:
    def __init__(self, limit: int) -> None:
        self.nursery = JobNursery()
        self._limiter = trio.CapacityLimiter(limit)
        self._send, self._receive = trio.open_memory_channel[_Ticket](CAPACITY)
        self._tickets: dict[int, _Ticket] = {}

    def statistics(self) -> AdmissionStatistics:
        running = self._limiter.borrowed_tokens
        return AdmissionStatistics(self.get_limit(), running, len(self._tickets) - running)

    def get_limit(self) -> int:
        return int(self._limiter.total_tokens)

    def set_limit(self, limit: int) -> None:
        """Whatever now fits starts. Lowering it cancels nothing, and 0 only holds the line."""
        self._limiter.total_tokens = limit

    async def start_scraping(
        self,
        user_id: int,
        start: Hook,
        *,
        update_session: Hook | None = None,
        notify_queued: Hook | None = None,
    ) -> Outcome:
        """Run *start* now or in its turn; its slot is freed however it ends.

        *update_session* is awaited just before it, in strict order of arrival. *notify_queued* is awaited
        once if it has to wait. Raises ``trio.WouldBlock`` beyond ``CAPACITY``.
        """
        if theirs := self._tickets.get(user_id):
            return Outcome.ALREADY_RUNNING if theirs.has_slot else Outcome.ALREADY_QUEUED
        if len(self._tickets) >= CAPACITY:
            raise trio.WouldBlock
        ticket = _Ticket(user_id, start, update_session)
        # A free slot belongs to whoever waits, even if the dispatcher has yet to take it for them.
        if not self.statistics().waiting:
            with suppress(trio.WouldBlock):
                self._limiter.acquire_on_behalf_of_nowait(ticket)
                ticket.has_slot = True
        self._tickets[user_id] = ticket
        self._send.send_nowait(ticket)
        if ticket.has_slot:
            return Outcome.STARTED
        if notify_queued:
            await notify_queued()
        return Outcome.QUEUED

    def finish_scraping(self, user_id: int) -> None:
        """Give up the user's slot or place in line. Doing so twice does nothing."""
        if ticket := self._tickets.get(user_id):
            self._finish(ticket)

    def clear(self) -> None:
        for ticket in list(self._tickets.values()):
            self._forget(ticket)
        self._empty_channel()

    async def dispatch(self) -> None:
        # An earlier dispatcher may have ended with a ticket in its hand.
        self._empty_channel()
        for ticket in self._tickets.values():
            if not ticket.launched:
                self._send.send_nowait(ticket)
        async for ticket in self._receive:
            with trio.CancelScope() as ticket.dispatching:
                if self._holds(ticket):
                    await self._launch(ticket)

    async def _launch(self, ticket: _Ticket) -> None:
        if not ticket.has_slot:
            await self._limiter.acquire_on_behalf_of(ticket)
            ticket.has_slot = True
        if ticket.update_session and self._holds(ticket):
            await ticket.update_session()
        await self.nursery.wait_ready()
        if self._holds(ticket):
            ticket.launched = True
            self.nursery.start_soon(f"order of account {ticket.user_id}", self._run, ticket)

    async def _run(self, ticket: _Ticket) -> None:
        try:
            # It may have been withdrawn, and its slot passed on, since the dispatcher launched it.
            if self._holds(ticket):
                await ticket.start()
        finally:
            # By ticket and not by user, so that a late end cannot free the slot of the user's next job.
            self._finish(ticket)

    def _holds(self, ticket: _Ticket) -> bool:
        return self._tickets.get(ticket.user_id) is ticket

    def _finish(self, ticket: _Ticket) -> None:
        self._forget(ticket)
        if not ticket.launched:
            # A withdrawn ticket must not go on taking up room.
            for other in filter(self._holds, self._empty_channel()):
                self._send.send_nowait(other)

    def _forget(self, ticket: _Ticket) -> None:
        if self._holds(ticket):
            del self._tickets[ticket.user_id]
        ticket.dispatching.cancel()
        # has_slot cannot tell: the limiter hands a slot over a moment before the dispatcher wakes to see it.
        with suppress(RuntimeError):
            self._limiter.release_on_behalf_of(ticket)

    def _empty_channel(self) -> list[_Ticket]:
        tickets = []
        with suppress(trio.WouldBlock):
            while True:
                tickets.append(self._receive.receive_nowait())
        return tickets

"""One instance's pump: the only caller of its gateway's send, one job at a time, at the allowed pace.

A message is marked as being sent before the try, and is sent again only when the try is known to have
failed. The pump outlives the socket, and waits while the link is down.
"""

import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import structlog
import trio

from config.settings import RateLimits
from nursery_tasks.database.pool import DatabaseAway, patiently
from nursery_tasks.send_pump.delivery import OPEN_STATES, Entry, Settlement, State, after_check, after_fault
from nursery_tasks.send_pump.errands import Call, Errand, Errands
from nursery_tasks.send_pump.memory_outbox import MemoryOutbox
from nursery_tasks.send_pump.outbox import Outbox
from nursery_tasks.send_pump.pacing import Kind, Pace, Priority, choose
from nursery_tasks.wakeup import Changes, Wakeup
from nursery_tasks.whatsapp.gateway import Ack, Fault, GatewayError, Outbound
from nursery_tasks.whatsapp.link import Link

log = structlog.get_logger()

_DATABASE_RECHECK_SECONDS = 1
# The messages behind an errand wait for it, so it gets far less time than a send.
_ERRAND_SECONDS = 10


class Pump:
    def __init__(
        self,
        link: Link,
        outbox: Outbox,
        wakeup: Wakeup,
        limits: RateLimits,
        *,
        in_doubt_for: float,
        poll_seconds: Callable[[], float],
        rng: random.Random | None = None,
    ) -> None:
        self.link = link
        self.name = f"baileys:{link.instance}"
        self.fallback = MemoryOutbox()
        self.restriction: str | None = None  # why WhatsApp last refused the account, until an alert is out
        self._stored = outbox
        self._wakeup = wakeup
        self._limits = limits
        self._in_doubt_for = in_doubt_for
        self._poll_seconds = poll_seconds
        self._rng = rng or random.Random()
        self._errands = Errands()
        self._pace = Pace()
        self._stored_heads: list[Entry] = []
        self._unsaved: list[Callable[[Pace], Awaitable[None]]] = []
        self._running = False
        self._flushed = Changes()
        self._looks = 0  # how often the outbox was found with nothing that could still go

    def show_typing(self, chat: str) -> None:
        self._errands.add(Kind.PRESENCE, chat, self.link.gateway.show_typing)
        self._wakeup.ring()

    async def phone_id(self, lid: str) -> str | None:
        """None when WhatsApp does not say. The caller bounds the wait."""
        return await self._look_up(lid, self.link.gateway.phone_id)

    async def group_name(self, chat: str) -> str | None:
        return await self._look_up(chat, self.link.gateway.group_name)

    def send_from_memory(self, message: Outbound, priority: Priority) -> None:
        """Queue *message* in the fallback. Raises ``OutboxFull``."""
        self.fallback.add(message, priority)
        self._wakeup.ring()

    async def acknowledge(self, ack: Ack) -> None:
        for outbox in (self.fallback, self._stored):
            if ack.fault is None:
                await patiently(outbox.confirm, ack)
            elif found := await patiently(outbox.find_undelivered, ack):
                message_id, state, tries = found
                self._note(ack.fault, ack.reason)
                settlement = after_fault(ack.fault, ack.reason, tries, self._limits, self._rng)
                await patiently(outbox.settle, message_id, state, settlement, self._pace)
                log.warning(
                    f"WhatsApp refused a message: {ack.reason}", message_id=message_id, state=settlement.state
                )
        self._wakeup.ring()

    async def flush(self) -> None:
        """Wait, at the normal pace, until all is sent that can be. The rest stays in the outbox."""
        # Two looks, since the first may have begun before the last message was queued.
        enough = self._looks + 2
        while self._running and self.link.working and self._looks < enough:
            self._wakeup.ring()
            await self._flushed.wait(0.1)

    async def run(self) -> None:
        structlog.contextvars.bind_contextvars(instance=self.link.instance)
        await patiently(self._recover)
        self._running = True
        try:
            while True:
                await self.link.wait_working()
                await self._wakeup.wait(await self._step())
        finally:
            self._running = False

    async def _recover(self) -> None:
        await self._save_backlog()
        self._pace, interrupted = await self._stored.recover()
        interrupted = (await self.fallback.recover())[1] or interrupted
        if interrupted:
            # It may have reached WhatsApp at any moment up to now.
            self._count(Kind.MESSAGE, interrupted)
            await self._stored.save_pace(self._pace)

    async def _step(self) -> float:
        """Do one job if one is ready. Return how long to wait before looking again."""
        heads, database_away = await self._heads()
        now = trio.current_time()
        for entry, outbox in heads.items():
            if entry.state is State.WAITING and entry.expires_at <= now:
                await self._settle(outbox, entry, State.WAITING, Settlement(State.EXPIRED))
                return 0
        candidates: list[Entry | Errand] = [*heads, *self._errands.pending()]
        job, ready_at = choose(candidates, self._pace, now, self._limits)
        if job is None:
            if not heads or self._pace.paused_until > now + 60:
                self._looks += 1
                self._flushed.announce()
            return min(ready_at - now, _DATABASE_RECHECK_SECONDS if database_away else self._poll_seconds())
        if not self.link.working:
            return 0
        try:
            if isinstance(job, Errand):
                await self._run_errand(job)
            elif job.kind is Kind.MESSAGE:
                await self._send(heads[job], job)
            else:
                await self._check(heads[job], job)
        except DatabaseAway:
            return _DATABASE_RECHECK_SECONDS
        return 0

    async def _heads(self) -> tuple[dict[Entry, Outbox], bool]:
        """Each chat's oldest message, of both outboxes, and whether the database is away."""
        try:
            await self._save_backlog()
            self._stored_heads, away = await self._stored.heads(), False
        except DatabaseAway:
            away = True
        oldest: dict[str, tuple[Entry, Outbox]] = {
            entry.chat: (entry, self._stored) for entry in self._stored_heads
        }
        for entry in await self.fallback.heads():
            if entry.chat not in oldest or entry.queued_at < oldest[entry.chat][0].queued_at:
                oldest[entry.chat] = (entry, self.fallback)
        # A stored message that cannot be reached still holds back the later ones of its chat.
        return {
            entry: outbox for entry, outbox in oldest.values() if not (away and outbox is self._stored)
        }, away

    async def _send(self, outbox: Outbox, entry: Entry) -> None:
        as_if_sent = self._pace.after_call(
            Kind.MESSAGE, entry.chat, trio.current_time(), self._limits, self._rng
        )
        try:
            message = await outbox.begin(entry, as_if_sent)
        except DatabaseAway:
            # The mark may have been made, but the message certainly was not sent.
            self._unsaved.append(
                partial(outbox.settle, entry.id, State.SENDING, Settlement(State.WAITING, refund=True))
            )
            raise
        if message is None:
            return
        self._errands.drop(Kind.PRESENCE, entry.chat)
        try:
            settlement = Settlement(State.SENT, gateway_id=await self.link.gateway.send(message))
            self._pace = self._pace.after_success(trio.current_time())
        except GatewayError as error:
            self._note(error.fault, str(error))
            settlement = after_fault(error.fault, str(error), entry.tries + 1, self._limits, self._rng)
        # Counted when it ended: the gateway may have passed it on at any moment until then.
        self._count(Kind.MESSAGE, entry.chat)
        await self._settle(outbox, entry, State.SENDING, settlement)

    async def _check(self, outbox: Outbox, entry: Entry) -> None:
        if (message := await outbox.content(entry)) is None:
            return
        try:
            with trio.fail_after(_ERRAND_SECONDS):
                found = await self.link.gateway.was_sent(message)
            settlement = after_check(entry, found, trio.current_time(), self._in_doubt_for, self._limits)
        except (GatewayError, trio.TooSlowError) as error:
            fault = error.fault if isinstance(error, GatewayError) else Fault.UNKNOWN
            self._note(fault, str(error))
            settlement = after_check(entry, None, trio.current_time(), self._in_doubt_for, self._limits)
            if fault in (Fault.OFFLINE, Fault.THROTTLED) and trio.current_time() < entry.expires_at:
                settlement = Settlement(State.UNSURE, due_in=self._limits.initial_backoff)
        self._count(Kind.METADATA, entry.chat)
        await self._settle(outbox, entry, entry.state, settlement)

    async def _run_errand(self, errand: Errand) -> None:
        throttled = False
        try:
            with trio.move_on_after(_ERRAND_SECONDS):
                self._errands.answer(errand, await errand.call(errand.chat))
        except GatewayError as error:
            self._note(error.fault, str(error))
            throttled = error.fault is Fault.THROTTLED
            log.debug(f"A {errand.kind} call failed: {error}")
        if not throttled:
            self._errands.drop(errand.kind, errand.chat)
        self._count(errand.kind, errand.chat)
        await self._save(self._stored.save_pace)

    async def _look_up(self, key: str, call: Call) -> str | None:
        errand = self._errands.add(Kind.METADATA, key, call)
        self._wakeup.ring()
        await errand.done.wait()
        return errand.answer

    def _count(self, kind: Kind, chat: str) -> None:
        self._pace = self._pace.after_call(kind, chat, trio.current_time(), self._limits, self._rng)

    def _note(self, fault: Fault, reason: str) -> None:
        if fault is Fault.RESTRICTED:
            self.restriction = reason
        elif fault is Fault.THROTTLED:
            now = trio.current_time()
            self._pace = self._pace.after_throttling(now, self._limits, self._rng)
            log.warning(
                f"WhatsApp is throttling; pausing for {self._pace.paused_until - now:.0f} s.",
                hit=self._pace.hits,
            )

    async def _settle(self, outbox: Outbox, entry: Entry, expected: State, settlement: Settlement) -> None:
        if outbox is self._stored:
            if settlement.state not in OPEN_STATES:
                self._stored_heads = [head for head in self._stored_heads if head.id != entry.id]
            await self._save(partial(outbox.settle, entry.id, expected, settlement))
        else:
            await outbox.settle(entry.id, expected, settlement, self._pace)
            await self._save(self._stored.save_pace)
        if settlement.state is not expected:
            (log.info if settlement.state is State.SENT else log.warning)(
                f"Message {settlement.state}" + (f": {settlement.error}" if settlement.error else "."),
                queue=self.name,
                chat=entry.chat,
                message_id=entry.id,
                send_priority=entry.priority.name,
            )

    async def _save(self, write: Callable[[Pace], Awaitable[None]]) -> None:
        """Write now, or as soon as the database is back and before anything more is read from it."""
        if write not in self._unsaved:
            self._unsaved.append(write)
        with suppress(DatabaseAway):
            await self._save_backlog()

    async def _save_backlog(self) -> None:
        while self._unsaved:
            await self._unsaved[0](self._pace)
            del self._unsaved[0]

"""One instance's pump: the only caller of its gateway's send, one job at a time, at the allowed pace.

A message is marked as being sent before the try, and is sent again only when the try is known to have
failed. The pump outlives the socket, and waits while the link is down.
"""

import math
import random
from collections import deque
from collections.abc import Callable

import structlog
import trio
from attrs import define, evolve, field

from config.settings import RateLimits
from nursery_tasks.database.pool import DatabaseAway, patiently
from nursery_tasks.runtime import metrics
from nursery_tasks.runtime.cpu_turns import cpu_turns
from nursery_tasks.runtime.wakeup import Changes, Wakeup
from nursery_tasks.send_pump.delivery import Entry, Settlement, State, after_check, after_fault
from nursery_tasks.send_pump.failure_runs import FailureRuns
from nursery_tasks.send_pump.outboxes import Outbox, Outboxes
from nursery_tasks.send_pump.pacing import Kind, Pace, Priority, choose, mark_of
from nursery_tasks.send_pump.statistics import queue_name
from nursery_tasks.send_pump.transient_calls import Ask, TransientCall, TransientCalls
from nursery_tasks.whatsapp.gateway import Ack, Fault, GatewayError, Outbound
from nursery_tasks.whatsapp.link import Link

log = structlog.get_logger()

_DATABASE_RECHECK_SECONDS = 1
_START_SECONDS = 2  # how far the socket may be ahead of its pump
# The messages behind a call wait for it, so it gets far less time than a send.
_CALL_SECONDS = 10
_RECENT_ACKS = 100


@define(eq=False, slots=False)
class Pump:
    link: Link
    _outbox: Outbox
    _wakeup: Wakeup
    _limits: RateLimits
    _in_doubt_for: float
    _poll_seconds: Callable[[], float]
    _rng: random.Random = field(factory=random.Random)

    def __attrs_post_init__(self) -> None:
        self.name = queue_name(self.link.instance)
        self._outboxes = Outboxes(self._outbox)
        self.fallback = self._outboxes.fallback
        self.failures = FailureRuns()
        self._transient_calls = TransientCalls()
        self._recent_acks: deque[Ack] = deque(maxlen=_RECENT_ACKS)
        self._running = False
        self._started = Changes()
        self._flushed = Changes()
        self._flush_deadline = math.inf
        self._looks = 0  # how often the outbox was found with nothing that could still go

    def show_typing(self, chat: str) -> None:
        self._transient_calls.add(Kind.PRESENCE, chat, self.link.gateway.show_typing)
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
        if ack not in self._recent_acks:
            self.failures.note_ack(ack)
        self._recent_acks.append(ack)
        for outbox in (self.fallback, self._outbox):
            if ack.fault is None:
                await patiently(outbox.confirm, ack)
            elif tried := await patiently(outbox.find_undelivered, ack):
                with trio.move_on_after(_START_SECONDS):
                    await self.wait_running()
                self._note_fault(ack.fault, ack.reason)
                settlement = after_fault(
                    ack.fault, ack.reason, tried.tries, self._limits, self._rng, holdable=tried.holdable
                )
                # Whatever state it was found in: the send itself may have ended since.
                await patiently(outbox.settle, tried.id, State.SENT, settlement, self._outboxes.pace)
                state = _name(settlement)
                log.warning("WhatsApp refused a message.", error=ack.reason, message_id=tried.id, state=state)
        self._wakeup.ring()

    async def wait_running(self) -> None:
        """Until then the stored pace is unread, and settling a message would overwrite it."""
        while not self._running:
            await self._started.wait()

    async def flush(self) -> None:
        """Wait, at the normal pace, until all is sent that can be. The rest stays in the outbox."""
        # Two looks, since the first may have begun before the last message was queued.
        enough = self._looks + 2
        self._flush_deadline = trio.current_effective_deadline()
        while self._running and self.link.working and self._looks < enough:
            self._wakeup.ring()
            await self._flushed.wait(0.1)

    async def run(self) -> None:
        structlog.contextvars.bind_contextvars(instance=self.link.instance)
        await patiently(self._outboxes.recover)
        if interrupted := self._outboxes.pace.unfinished:
            # It may have reached WhatsApp at any moment up to now.
            self._count(*interrupted)
            await self._outboxes.save_pace()
        self._running = True
        self._started.announce()
        try:
            while True:
                if not self.link.working:
                    self.failures.note_link_down()
                await self.link.wait_working()
                await self._wakeup.wait(await self._step())
        finally:
            self._running = False

    async def _step(self) -> float:
        """Do one job if one is ready. Return how long to wait before looking again."""
        heads = await self._outboxes.heads()
        now = trio.current_time()
        for entry, outbox in heads.items():
            if entry.state is State.WAITING and entry.expires_at <= now:
                await self._settle(outbox, entry, State.WAITING, Settlement(State.EXPIRED))
                return 0
        candidates: list[Entry | TransientCall] = [*heads]
        if not self._outboxes.database_away:
            candidates += self._transient_calls.pending()
        job, ready_at = choose(candidates, self._outboxes.pace, now, self._limits)
        if job is None:
            if heads:
                cpu_turns().release()  # The reply waits for the pace, not for the processor.
            if not heads or ready_at > self._flush_deadline:
                self._looks += 1
                self._flushed.announce()
            return min(
                ready_at - now,
                _DATABASE_RECHECK_SECONDS if self._outboxes.database_away else self._poll_seconds(),
            )
        if not self.link.working:
            return 0
        try:
            if isinstance(job, TransientCall):
                await self._make_transient_call(job)
            elif job.kind is Kind.MESSAGE:
                await self._send(heads[job], job)
            else:
                await self._check(heads[job], job)
        except DatabaseAway:
            return _DATABASE_RECHECK_SECONDS
        return 0

    async def _send(self, outbox: Outbox, entry: Entry) -> None:
        self._mark_begun(Kind.MESSAGE, entry.chat)
        if (message := await self._outboxes.begin(outbox, entry)) is None:
            return
        self._transient_calls.drop(Kind.PRESENCE, entry.chat)
        try:
            settlement = Settlement(State.SENT, gateway_id=await self.link.gateway.send(message))
            self._outboxes.pace = self._outboxes.pace.after_success(trio.current_time())
        except GatewayError as error:
            self._note_fault(error.fault, str(error))
            holdable = message.document is not None and outbox is not self.fallback
            settlement = after_fault(
                error.fault, str(error), entry.tries + 1, self._limits, self._rng, holdable=holdable
            )
        cpu_turns().release()
        self.failures.note_send(settlement.fault, settlement.error, trio.current_time())
        # Counted when it ended: the gateway may have passed it on at any moment until then.
        self._count(Kind.MESSAGE, mark_of(entry.chat))
        await self._settle(outbox, entry, State.SENDING, settlement)
        if settlement.gateway_id != message.id and outbox is not self.fallback:
            # An ack that overtook the reply named an id of the gateway's own, which is stored only now.
            with trio.move_on_after(_CALL_SECONDS):
                for ack in [ack for ack in self._recent_acks if ack.id == settlement.gateway_id]:
                    await self.acknowledge(ack)

    async def _check(self, outbox: Outbox, entry: Entry) -> None:
        if (message := await outbox.content(entry)) is None:
            return
        await outbox.save_pace(self._mark_begun(Kind.METADATA, entry.chat))
        try:
            with trio.fail_after(_CALL_SECONDS):
                found = await self.link.gateway.was_sent(message)
            settlement = after_check(entry, found, trio.current_time(), self._in_doubt_for, self._limits)
        except (GatewayError, trio.TooSlowError) as error:
            fault = error.fault if isinstance(error, GatewayError) else Fault.UNKNOWN
            self._note_fault(fault, str(error))
            settlement = after_check(entry, None, trio.current_time(), self._in_doubt_for, self._limits)
            if fault in (Fault.OFFLINE, Fault.THROTTLED) and trio.current_time() < entry.expires_at:
                settlement = Settlement(State.UNSURE, due_in=self._limits.initial_backoff)
        self._count(Kind.METADATA, mark_of(entry.chat))
        await self._settle(outbox, entry, entry.state, settlement)

    async def _make_transient_call(self, call: TransientCall) -> None:
        await self._outbox.save_pace(self._mark_begun(call.kind, call.chat))
        throttled = False
        try:
            with trio.move_on_after(_CALL_SECONDS):
                self._transient_calls.answer(call, await call.ask(call.chat))
        except GatewayError as error:
            self._note_fault(error.fault, str(error))
            throttled = error.fault is Fault.THROTTLED
            log.debug("A transient call failed.", kind=call.kind, error=str(error))
        if not throttled:
            self._transient_calls.drop(call.kind, call.chat)
        self._count(call.kind, mark_of(call.chat))
        await self._outboxes.save_pace()

    async def _look_up(self, key: str, ask: Ask) -> str | None:
        call = self._transient_calls.add(Kind.METADATA, key, ask)
        self._wakeup.ring()
        await call.done.wait()
        return call.answer

    def _mark_begun(self, kind: Kind, chat: str) -> Pace:
        """Stored before each call, so that a crash in the middle of one cannot lose count of it."""
        self._outboxes.pace = evolve(self._outboxes.pace, unfinished=(kind, mark_of(chat)))
        return self._outboxes.pace

    def _count(self, kind: Kind, mark: str) -> None:
        now = trio.current_time()
        self._outboxes.pace = self._outboxes.pace.after_call(kind, mark, now, self._limits, self._rng)

    def _note_fault(self, fault: Fault, reason: str) -> None:
        if fault is Fault.RESTRICTED:
            self.failures.note_restriction(reason)
        elif fault is Fault.THROTTLED:
            metrics.THROTTLES.labels(self.link.instance).inc()
            now = trio.current_time()
            self._outboxes.pace = self._outboxes.pace.after_throttling(now, self._limits, self._rng)
            pace = self._outboxes.pace
            log.warning(
                "WhatsApp is throttling.", pause_seconds=round(pace.paused_until - now), hit=pace.hits
            )

    async def _settle(self, outbox: Outbox, entry: Entry, expected: State, settlement: Settlement) -> None:
        await self._outboxes.settle(outbox, entry, expected, settlement)
        if settlement.state is not expected:
            metrics.MESSAGES.labels(self.link.instance, settlement.state).inc()
            about = log.bind(
                queue=self.name, chat=entry.chat, message_id=entry.id, send_priority=entry.priority.name
            )
            if settlement.state is State.SENT:
                about.info("Message sent.")
            else:
                about.warning(
                    "Message not sent, or in doubt.", state=_name(settlement), error=settlement.error
                )


def _name(settlement: Settlement) -> str:
    return "held" if settlement.held else settlement.state

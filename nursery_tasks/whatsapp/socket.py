"""One instance's socket task: stays connected, and stores each inbound message once.

Most gateways replay nothing, so every connection begins with the gateway's history. Live messages wait
behind that catch-up, which keeps each person's messages in order.
"""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import cattrs
import structlog
import trio
from attrs import define

from nursery_tasks.database.incidents import raise_alert
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.backoff import RECONNECT
from nursery_tasks.runtime.cpu_turns import cpu_turns
from nursery_tasks.whatsapp.gateway import (
    Ack,
    Event,
    Fault,
    GatewayError,
    Inbound,
    KeyRejected,
    LinkChange,
    LinkState,
    Skipped,
)
from nursery_tasks.whatsapp.ids import is_group
from nursery_tasks.whatsapp.link import Link

log = structlog.get_logger()
SQL = load_statements(__file__)

_BUFFERED_EVENTS = 1000
_STEADY_SECONDS = 30
# A gateway can say that it works and yet send no events, so the recent history is read now and then.
_RECHECK_SECONDS = 60
_RECHECK_REACH = 300
_CATCH_UP_SECONDS = 60
# Tries at the history before live messages may overtake those of a gap: about four seconds of pauses.
_CATCH_UP_TRIES = 5
_CLOCK_ALERT_SECONDS = 3600


@define(eq=False)
class Socket:
    _link: Link
    _database: Database
    _listener: Listener
    _on_ack: Callable[[Ack], Awaitable[None]]
    _max_age: float
    _recheck_seconds: float = _RECHECK_SECONDS
    _first_seen_at: float = 0
    _complete_until: float = 0  # Unix seconds; 0 when there may be a gap anywhere
    _history_failing: bool = False
    _clock_alert_at: float = 0

    async def run(self) -> None:
        structlog.contextvars.bind_contextvars(instance=self._link.instance)
        self._first_seen_at = await patiently(self._database.fetchval, SQL["register"], self._link.instance)
        send, receive = trio.open_memory_channel[Inbound | LinkChange](_BUFFERED_EVENTS)
        send_ack, acks = trio.open_memory_channel[Ack](_BUFFERED_EVENTS)
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._stay_connected, send, send_ack, name="connection")
                nursery.start_soon(self._pass_on, acks, name="acks")
                await self._store_events(receive)
        finally:
            self._link.change(LinkState.CONNECTING)

    async def _stay_connected(
        self, events: trio.MemorySendChannel[Inbound | LinkChange], acks: trio.MemorySendChannel[Ack]
    ) -> None:
        async def emit(event: Event) -> None:
            if isinstance(event, LinkChange):
                # The pump hears of it here, because storing can be held up by the database.
                if not self._link.change(event.state, event.detail):
                    return
                report = log.info if self._link.working else log.warning
                report("The WhatsApp link changed.", state=event.state, detail=event.detail)
            else:
                self._link.last_event_at = time.time()
            if isinstance(event, Inbound) and not is_group(event.chat):
                cpu_turns().hold()
            if isinstance(event, Skipped):
                self._skip(event.reason)
            elif isinstance(event, Ack):
                await acks.send(event)
            else:
                await events.send(event)

        delays = RECONNECT.delays()
        while True:
            began = trio.current_time()
            try:
                await self._link.gateway.listen(emit)
                await emit(LinkChange(LinkState.UNREACHABLE, "the connection ended"))
            except GatewayError as error:
                state = LinkState.KEY_REJECTED if isinstance(error, KeyRejected) else LinkState.UNREACHABLE
                await emit(LinkChange(state, str(error)))
            if trio.current_time() - began > _STEADY_SECONDS:
                delays = RECONNECT.delays()
            await trio.sleep(next(delays))

    async def _pass_on(self, acks: trio.MemoryReceiveChannel[Ack]) -> None:
        """Apart from the messages, which would wait a round trip for each."""
        async for ack in acks:
            await self._on_ack(ack)

    async def _store_events(self, events: trio.MemoryReceiveChannel[Inbound | LinkChange]) -> None:
        recheck_at = trio.current_time() + self._recheck_seconds
        while True:
            event = None
            with trio.move_on_at(recheck_at):
                event = await events.receive()
            live: list[Inbound] = []
            while isinstance(event, Inbound):
                live.append(event)
                event = events.receive_nowait() if events.statistics().current_buffer_used else None
            if repeats := len(live) - await self._store(live):
                self._skip("repeat", repeats)
            await self._check_clock(live)
            for message in live:
                with suppress(GatewayError):  # It comes again, as a repeat.
                    await self._link.gateway.confirm(message)
            if event or not live:
                if event:
                    self._complete_until = 0
                link = self._link
                await patiently(
                    self._database.execute,
                    SQL["record_link"],
                    link.instance,
                    link.state,
                    link.detail,
                    link.last_event_at,
                )
                if link.working:
                    await self._catch_up()
                recheck_at = trio.current_time() + self._recheck_seconds

    async def _catch_up(self) -> None:
        began = time.time()
        since = max(self._first_seen_at, began - self._max_age, self._complete_until - _RECHECK_REACH)
        try:
            with trio.fail_after(_CATCH_UP_SECONDS):
                missed = await self._read_history(since)
        except (GatewayError, trio.TooSlowError) as error:
            if not self._history_failing:
                why = str(error) or "Timeout"
                log.warning(
                    "Cannot read the gateway's history, so messages sent during a gap wait.", error=why
                )
            self._history_failing = True
            if isinstance(error, trio.TooSlowError):
                await self._alert("history", "could not read back its missed messages in time. They wait.")
            return
        if stored := await self._store(missed):
            log.info("Caught up from the gateway's history.", messages=stored)
        if self._link.gateway.history_cut_short:
            self._link.gateway.history_cut_short = False
            await self._alert(
                "history", "missed more messages than can be read back. The oldest get no reply."
            )
        self._complete_until, self._history_failing = began, False

    async def _check_clock(self, live: list[Inbound]) -> None:
        """A catch-up goes by the stamps, so with this machine's clock far ahead it finds nothing."""
        now = time.time()
        age = max((now - message.sent_at for message in live if message.sent_at), default=0)
        if age > self._max_age and now - self._clock_alert_at > _CLOCK_ALERT_SECONDS:
            self._clock_alert_at = now
            await self._alert(
                "clock",
                f"got a message stamped {age / 3600:.1f} hours ago, and acts on it. Unless it was delayed, "
                "correct this machine's clock, or messages that come during a restart get no reply.",
            )

    async def _alert(self, kind: str, text: str) -> None:
        name = self._link.instance
        await patiently(raise_alert, self._database, f"{kind}:{name}", f"WhatsApp instance {name} {text}")

    async def _read_history(self, since: float) -> list[Inbound]:
        # A history known to be broken, or a mere recheck, is not worth holding live messages for.
        retries = 0 if self._history_failing or self._complete_until else _CATCH_UP_TRIES - 1
        delays = RECONNECT.delays()
        while True:
            try:
                return await self._link.gateway.history(since)
            except GatewayError as error:
                if not retries or error.fault is Fault.PERMANENT:
                    raise
            retries -= 1
            await trio.sleep(next(delays))

    async def _store(self, messages: list[Inbound]) -> int:
        """Return how many were new."""
        stored = 0
        for start in range(0, len(messages), _BUFFERED_EVENTS):
            batch = cattrs.unstructure(messages[start : start + _BUFFERED_EVENTS])
            if rows := await patiently(self._database.fetch, SQL["store"], self._link.instance, batch):
                stored += len(rows)
                self._listener.ring("inbox")
        return stored

    def _skip(self, reason: str, count: int = 1) -> None:
        self._link.skipped[reason] += count
        report = log.debug if reason in ("own", "repeat", "broadcast") else log.info
        report("Skipped a WhatsApp event.", reason=reason, so_far=self._link.skipped[reason])

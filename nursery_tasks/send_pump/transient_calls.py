"""Typing indicators and look-ups. Worthless after a restart, so not stored."""

from collections.abc import Awaitable, Callable

import trio
from attrs import define, field

from nursery_tasks.runtime.recent import remember
from nursery_tasks.send_pump.pacing import Kind, Priority

_MAX_PENDING = 1000
_MAX_CACHED = 10_000
_LIFE_SECONDS = {Kind.PRESENCE: 10, Kind.METADATA: 120}
_CACHE_SECONDS = 3600

Ask = Callable[[str], Awaitable[str | None]]


@define(eq=False)
class TransientCall:
    kind: Kind
    chat: str  # who is typed to, or what is looked up
    ask: Ask
    queued_at: float
    done: trio.Event = field(factory=trio.Event)
    answer: str | None = None

    @property
    def priority(self) -> Priority:
        return Priority.PRESENCE if self.kind is Kind.PRESENCE else Priority.METADATA

    @property
    def due_at(self) -> float:
        return self.queued_at


class TransientCalls:
    def __init__(self) -> None:
        self._pending: dict[tuple[Kind, str], TransientCall] = {}
        self._answers: dict[str, tuple[float, str | None]] = {}

    def add(self, kind: Kind, chat: str, ask: Ask) -> TransientCall:
        """Callers who ask the same thing share one call. It may be done already: cached, or refused."""
        now = trio.current_time()
        if pending := self._pending.get((kind, chat)):
            return pending
        call = TransientCall(kind, chat, ask, now)
        if kind is Kind.METADATA and (cached := self._answers.get(chat)) and now < cached[0]:
            call.answer = cached[1]
            call.done.set()
        elif len(self.pending()) >= _MAX_PENDING:
            call.done.set()
        else:
            self._pending[kind, chat] = call
        return call

    def pending(self) -> list[TransientCall]:
        now = trio.current_time()
        for call in list(self._pending.values()):
            if now - call.queued_at > _LIFE_SECONDS[call.kind]:
                self.drop(call.kind, call.chat)
        return list(self._pending.values())

    def answer(self, call: TransientCall, answer: str | None) -> None:
        call.answer = answer
        if call.kind is Kind.METADATA:
            remember(self._answers, call.chat, (trio.current_time() + _CACHE_SECONDS, answer), _MAX_CACHED)
        self.drop(call.kind, call.chat)

    def drop(self, kind: Kind, chat: str) -> None:
        if call := self._pending.pop((kind, chat), None):
            call.done.set()

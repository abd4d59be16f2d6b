"""The pump's small jobs: typing indicators and look-ups. Worthless after a restart, so not stored."""

from collections.abc import Awaitable, Callable

import trio
from attrs import define, field

from nursery_tasks.send_pump.pacing import Kind, Priority

_MAX_PENDING = 1000
_MAX_CACHED = 10_000
_LIFE_SECONDS = {Kind.PRESENCE: 10, Kind.METADATA: 120}
_CACHE_SECONDS = 3600

Call = Callable[[str], Awaitable[str | None]]


@define(eq=False)
class TransientCall:
    kind: Kind
    chat: str  # who is typed to, or what is looked up
    call: Call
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

    def add(self, kind: Kind, chat: str, call: Call) -> TransientCall:
        """Callers who ask the same thing share one call. It may be done already: cached, or refused."""
        now = trio.current_time()
        if pending := self._pending.get((kind, chat)):
            return pending
        transient = TransientCall(kind, chat, call, now)
        if kind is Kind.METADATA and (cached := self._answers.get(chat)) and now < cached[0]:
            transient.answer = cached[1]
            transient.done.set()
        elif len(self.pending()) >= _MAX_PENDING:
            transient.done.set()
        else:
            self._pending[kind, chat] = transient
        return transient

    def pending(self) -> list[TransientCall]:
        now = trio.current_time()
        for transient in list(self._pending.values()):
            if now - transient.queued_at > _LIFE_SECONDS[transient.kind]:
                self.drop(transient.kind, transient.chat)
        return list(self._pending.values())

    def answer(self, transient: TransientCall, answer: str | None) -> None:
        transient.answer = answer
        if transient.kind is Kind.METADATA:
            self._answers.pop(transient.chat, None)
            self._answers[transient.chat] = (trio.current_time() + _CACHE_SECONDS, answer)
            if len(self._answers) > _MAX_CACHED:
                del self._answers[next(iter(self._answers))]
        self.drop(transient.kind, transient.chat)

    def drop(self, kind: Kind, chat: str) -> None:
        if transient := self._pending.pop((kind, chat), None):
            transient.done.set()

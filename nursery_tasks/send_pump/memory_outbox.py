"""The fallback: a small outbox in memory, for what must be said while the database is away."""

import trio
from attrs import evolve

from nursery_tasks.runtime.recent import remember
from nursery_tasks.runtime.wakeup import Changes
from nursery_tasks.send_pump.delivery import OPEN_STATES, Entry, Settlement, State, Tried
from nursery_tasks.send_pump.outbox import TEXT_LIFE_SECONDS
from nursery_tasks.send_pump.pacing import Pace, Priority
from nursery_tasks.whatsapp.gateway import Ack, Outbound

MAX_MESSAGES = 200
MAX_BYTES = 64 * 2**20


class OutboxFull(Exception):
    pass


class MemoryOutbox:
    def __init__(self) -> None:
        self.changes = Changes()
        self._open: dict[str, Entry] = {}
        self._contents: dict[str, Outbound] = {}
        # The latest outcomes, for callers that are waiting on them.
        self.ended: dict[str, Settlement] = {}
        self._pace = Pace()

    def add(self, message: Outbound, priority: Priority, life: float = TEXT_LIFE_SECONDS) -> None:
        held = [message, *self._contents.values()]
        size = sum(len(one.document.content) for one in held if one.document)
        if len(held) > MAX_MESSAGES or size > MAX_BYTES:
            raise OutboxFull(f"the memory queue is full ({MAX_MESSAGES} messages or {MAX_BYTES >> 20} MB)")
        now = trio.current_time()
        entry = Entry(message.id, message.chat, priority, State.WAITING, 0, now, now, now + life)
        self._open.setdefault(message.id, entry)
        self._contents.setdefault(message.id, message)

    def __len__(self) -> int:
        return len(self._open)

    async def recover(self) -> Pace:
        for id, entry in self._open.items():
            if entry.state is State.SENDING:
                self._open[id] = evolve(entry, state=State.UNSURE)
        return self._pace

    async def heads(self) -> list[Entry]:
        heads: dict[str, Entry] = {}
        for entry in self._open.values():
            head = heads.setdefault(entry.chat, entry)
            heads[entry.chat] = evolve(head, priority=min(head.priority, entry.priority))
        return list(heads.values())

    async def content(self, entry: Entry) -> Outbound | None:
        return self._contents.get(entry.id)

    async def begin(self, entry: Entry, pace: Pace) -> Outbound | None:
        self._pace = pace
        if mine := self._open.get(entry.id):
            now = trio.current_time()
            self._open[entry.id] = evolve(mine, state=State.SENDING, tries=mine.tries + 1, tried_at=now)
        return self._contents.get(entry.id)

    async def settle(self, message_id: str, expected: State, settlement: Settlement, pace: Pace) -> None:
        self._pace = pace
        entry = self._open.get(message_id)
        allowed = (State.SENDING, State.UNSURE) if expected is State.SENT else (expected,)
        if entry is None or entry.state not in allowed:
            return
        if settlement.state not in OPEN_STATES:
            self._end(message_id, settlement)
            return
        now = trio.current_time()
        self._open[message_id] = evolve(
            entry,
            state=settlement.state,
            due_at=now + settlement.due_in,
            tries=entry.tries - settlement.refund,
            tried_at=now if expected is State.SENDING else entry.tried_at,
        )

    async def confirm(self, ack: Ack) -> None:
        if ack.id in self._open:
            self._end(ack.id, Settlement(State.SENT))

    async def find_undelivered(self, ack: Ack) -> Tried | None:
        entry = self._open.get(ack.id)
        if entry is None or entry.state is State.WAITING:
            return None
        return Tried(entry.id, entry.tries, holdable=False)

    async def save_pace(self, pace: Pace) -> None:
        self._pace = pace

    def _end(self, message_id: str, settlement: Settlement) -> None:
        del self._open[message_id], self._contents[message_id]
        remember(self.ended, message_id, settlement, MAX_MESSAGES)
        self.changes.announce()

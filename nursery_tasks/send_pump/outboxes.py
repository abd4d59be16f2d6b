"""A pump's two outboxes as one: the stored one, and the fallback in memory.

What cannot be written while the database is away is written when it is back, before anything more is
read from it. Otherwise a message that went out would be found still waiting.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from attrs import evolve

from nursery_tasks.database.pool import DatabaseAway
from nursery_tasks.send_pump.delivery import OPEN_STATES, Entry, Settlement, State
from nursery_tasks.send_pump.memory_outbox import MemoryOutbox
from nursery_tasks.send_pump.outbox import StoredOutbox
from nursery_tasks.send_pump.pacing import Pace
from nursery_tasks.whatsapp.gateway import Outbound

Outbox = StoredOutbox | MemoryOutbox


class Outboxes:
    def __init__(self, stored: Outbox) -> None:
        self.stored = stored
        self.fallback = MemoryOutbox()
        self.pace = Pace()
        self.database_away = False
        self._written = self.pace  # the last pace that the stored outbox is known to have held
        self._stored_heads: list[Entry] = []
        self._unwritten: list[Callable[[Pace], Awaitable[None]]] = []

    async def recover(self) -> None:
        pace = await self.stored.recover()
        # Another daemon may have sent too, while we could not write down what we did. Only those calls are
        # added: the whole history would double at each recovery, until the window seemed full.
        ours = evolve(self.pace, calls=[call for call in self.pace.calls if call not in self._written.calls])
        self.pace = ours.joined(pace) if self._unwritten or ours.unfinished else pace
        self._written = pace
        await self.fallback.recover()

    async def heads(self) -> dict[Entry, Outbox]:
        """Each chat's oldest message that can be reached, and where it is."""
        try:
            await self._catch_up()
            self._stored_heads, self.database_away = await self.stored.heads(), False
        except DatabaseAway:
            self.database_away = True
        oldest: dict[str, tuple[Entry, Outbox]] = {
            head.chat: (head, self.stored) for head in self._stored_heads
        }
        for head in await self.fallback.heads():
            if head.chat not in oldest or head.queued_at < oldest[head.chat][0].queued_at:
                oldest[head.chat] = (head, self.fallback)
        # A stored message that cannot be reached still holds back the later ones of its chat.
        return {head: box for head, box in oldest.values() if box is self.fallback or not self.database_away}

    async def begin(self, outbox: Outbox, entry: Entry) -> Outbound | None:
        try:
            return await outbox.begin(entry, self.pace)
        except DatabaseAway:
            # The mark may have been made, but the message certainly was not sent.
            unmark = Settlement(State.WAITING, refund=True)
            self._unwritten.append(partial(outbox.settle, entry.id, State.SENDING, unmark))
            raise

    async def settle(self, outbox: Outbox, entry: Entry, expected: State, settlement: Settlement) -> None:
        if outbox is self.fallback:
            await outbox.settle(entry.id, expected, settlement, self.pace)
            await self.save_pace()
            return
        if settlement.state not in OPEN_STATES:
            self._stored_heads = [head for head in self._stored_heads if head.id != entry.id]
        await self._write(partial(outbox.settle, entry.id, expected, settlement))

    async def save_pace(self) -> None:
        await self._write(self.stored.save_pace)

    async def _write(self, write: Callable[[Pace], Awaitable[None]]) -> None:
        if write not in self._unwritten:
            self._unwritten.append(write)
        with suppress(DatabaseAway):
            await self._catch_up()

    async def _catch_up(self) -> None:
        while self._unwritten:
            await self._unwritten[0](pace := self.pace)
            self._written = pace
            del self._unwritten[0]

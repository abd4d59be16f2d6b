"""A pump on Trio's mock clock, with an in-memory gateway and the product's own memory outbox as its store."""

import random
from collections import deque
from contextlib import asynccontextmanager
from itertools import count

import trio
from attrs import evolve

from config.settings import RateLimits
from nursery_tasks.database.pool import DatabaseAway
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.runtime.wakeup import Wakeup
from nursery_tasks.send_pump.memory_outbox import MemoryOutbox
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.send_pump.pump import Pump
from nursery_tasks.whatsapp.gateway import Fault, GatewayError, LinkState, Outbound
from nursery_tasks.whatsapp.link import Link

IN_DOUBT_FOR = 90
WENT_OUT_UNANSWERED = "went out unanswered"


class MemoryGateway:
    def __init__(self):
        self.tries = []  # (time, message)
        self.sent = []
        self.transient_calls = []  # (time, kind, chat)
        self.faults = deque()
        self.next_fault = lambda: self.faults.popleft() if self.faults else None
        self.latency = lambda: 0
        self.has_history = True
        self.busy = False

    async def send(self, message):
        assert not self.busy, "two jobs at once"
        self.busy = True
        try:
            await trio.sleep(self.latency())
            self.tries.append((trio.current_time(), message))
            if (fault := self.next_fault()) in (None, WENT_OUT_UNANSWERED):
                self.sent.append(self.tries[-1])
            await trio.sleep(self.latency())
        finally:
            self.busy = False
        if fault:
            raise GatewayError(Fault.UNKNOWN if fault == WENT_OUT_UNANSWERED else fault, str(fault))
        return message.id

    async def was_sent(self, message):
        await self._transient_call("metadata", message.chat)
        return any(sent.id == message.id for _, sent in self.sent) if self.has_history else None

    async def show_typing(self, chat):
        await self._transient_call("presence", chat)

    async def group_name(self, chat):
        await self._transient_call("metadata", chat)
        return f"name of {chat}"

    async def _transient_call(self, kind, chat):
        assert not self.busy, "two jobs at once"
        self.transient_calls.append((trio.current_time(), kind, chat))
        await trio.sleep(self.latency())


class Store:
    """Outlives pumps as Postgres does, and can be away."""

    def __init__(self):
        self.outbox = MemoryOutbox()
        self.away = False

    def __getattr__(self, name):
        async def call(*args):
            await trio.lowlevel.checkpoint()
            if self.away:
                raise DatabaseAway
            return await getattr(self.outbox, name)(*args)

        return self.__dict__.setdefault(name, call)


class Rig:
    def __init__(self, seed=0, **limits):
        self.limits = evolve(RateLimits(), **limits)
        self.gateway, self.store, self.rng = MemoryGateway(), Store(), random.Random(seed)
        self.link = Link("default", self.gateway)
        self.link.change(LinkState.WORKING)
        self._wakeup = Wakeup()
        self._ids = count()

    @asynccontextmanager
    async def pump(self):
        """A new process's pump. Leaving the block kills it wherever it is."""
        pump = Pump(
            self.link,
            self.store,
            self._wakeup,
            self.limits,
            in_doubt_for=IN_DOUBT_FOR,
            poll_seconds=lambda: 600,
            rng=self.rng,
        )
        async with open_helpers() as helpers:
            helpers.start_soon(pump.run)
            yield pump

    async def run(self, seconds):
        async with self.pump():
            await trio.sleep(seconds)

    def message(self, chat="a", text=""):
        return Outbound(str(next(self._ids)), str(chat), text)

    def queue(self, chat="a", text="", priority=Priority.REPLY, life=6 * 3600):
        self.store.outbox.add(message := self.message(chat, text), priority, life)
        self._wakeup.ring()
        return message.id

    def state(self, message_id):
        return self.store.outbox.ended[message_id].state

    @property
    def times(self):
        return [at for at, _ in self.gateway.tries]

    @property
    def texts(self):
        return [message.text for _, message in self.gateway.sent]


def busiest_minute(times):
    times = sorted(times)
    start = most = 0
    for end, at in enumerate(times):
        while at - times[start] >= 60 - 1e-6:
            start += 1
        most = max(most, end - start + 1)
    return most

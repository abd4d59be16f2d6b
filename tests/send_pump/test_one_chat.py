"""Faults that concern one person, on the mock clock: their allowance, and their 24-hour window."""

from itertools import pairwise

import pytest
import trio
from attrs import evolve

from nursery_tasks.files.document import Document
from nursery_tasks.send_pump.delivery import State
from nursery_tasks.send_pump.memory_outbox import MemoryOutbox
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.whatsapp.gateway import Ack, Fault
from tests.fakes.pump_rig import Rig

FILE = Document("leads.xlsx", "application/zip", b"PK")


class Holding(MemoryOutbox):
    """Passes over held messages, as the stored outbox does. Their release is tested with Postgres."""

    def __init__(self):
        super().__init__()
        self.held = {}

    async def settle(self, message_id, expected, settlement, pace):
        await super().settle(message_id, expected, settlement, pace)
        if settlement.held:
            self.held[message_id] = self._open.pop(message_id)


def throttle_chat(rig, chat, until):
    rig.gateway.next_fault = lambda: (
        Fault.CHAT_THROTTLED
        if rig.gateway.tries[-1][1].chat == chat and trio.current_time() < until
        else None
    )


async def test_a_throttled_chat_backs_off_alone_and_keeps_its_order(autojump_clock):
    rig = Rig(message_delay=0)
    throttle_chat(rig, "a", until=600)
    for chat, text in [("a", "first"), ("a", "second"), ("b", "other")]:
        rig.queue(chat, text)
    await rig.run(1000)
    assert rig.texts == ["other", "first", "second"]
    assert rig.gateway.sent[0][0] == 0
    tries = [at for at, message in rig.gateway.tries if message.text == "first"]
    # More tries than RATE_LIMIT_MAX_RETRIES allows any other fault.
    assert [later - earlier for earlier, later in pairwise(tries)] == pytest.approx([4, 16, *[64] * 10])


async def test_a_long_throttled_message_still_has_tries_for_other_faults(autojump_clock):
    rig = Rig()
    rig.gateway.faults.extend([*[Fault.CHAT_THROTTLED] * 10, Fault.RETRY])
    id = rig.queue()
    await rig.run(2000)
    assert rig.state(id) is State.SENT


async def test_a_chat_that_stays_throttled_ends_with_the_messages_life(autojump_clock):
    rig = Rig()
    throttle_chat(rig, "a", until=10**6)
    id = rig.queue(life=300)
    await rig.run(400)
    assert rig.state(id) is State.EXPIRED


async def test_a_closed_window_holds_the_file_fails_the_text_and_pauses_nobody(autojump_clock):
    rig = Rig(message_delay=0)
    store = rig.store.outbox = Holding()
    rig.gateway.faults.extend([Fault.WINDOW_CLOSED] * 2)
    store.add(file := evolve(rig.message(), document=FILE), Priority.OUTGOING)
    notice, _ = rig.queue(text="notice"), rig.queue(text="later")
    await rig.run(3600)
    assert store.held[file.id].tries == 0
    assert rig.state(notice) is State.FAILED
    assert (rig.texts, rig.times) == (["later"], [0, 0, 0])


async def test_a_file_in_memory_cannot_be_held_so_its_sender_is_told(autojump_clock):
    rig = Rig()
    rig.gateway.faults.append(Fault.WINDOW_CLOSED)
    async with rig.pump() as pump:
        pump.send_from_memory(file := evolve(rig.message(), document=FILE), Priority.OUTGOING)
        await trio.sleep(60)
    assert (pump.fallback.ended[file.id].state, len(rig.times)) == (State.FAILED, 1)


async def test_a_refusal_that_overtakes_the_reply_to_the_send_wins(autojump_clock):
    rig = Rig(message_delay=0)
    rig.gateway.latency = lambda: 1
    id = rig.queue()
    async with rig.pump() as pump:
        await trio.sleep(1.5)
        await pump.acknowledge(Ack(id, fault=Fault.CHAT_THROTTLED, reason="too many"))
        await trio.sleep(60)
    assert rig.times == [1, 1.5 + 4 + 1]

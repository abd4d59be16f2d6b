"""Whatever arrives, fails or restarts, the pump's promises hold."""

import random
from collections import Counter, defaultdict
from itertools import pairwise

import pytest
import trio

from nursery_tasks.send_pump.memory_outbox import MAX_MESSAGES
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.whatsapp.gateway import Fault, LinkState
from tests.fakes.pump_rig import WENT_OUT_UNANSWERED, Rig, busiest_minute

DAY = 86_400
FAULTS = [None] * 50 + [*Fault, WENT_OUT_UNANSWERED]


@pytest.mark.parametrize("seed", range(6))
async def test_two_days_of_bursts_faults_and_restarts(seed, autojump_clock, monkeypatch):
    monkeypatch.setattr("nursery_tasks.send_pump.memory_outbox.MAX_MESSAGES", 10**6)  # Keep every outcome.
    monkeypatch.setattr("trio._core._run._ALLOW_DETERMINISTIC_SCHEDULING", True)
    monkeypatch.setattr("trio._core._run._r", random.Random(seed))
    monkeypatch.setattr(random.Random.__init__, "__defaults__", (seed,))  # The backoffs' own dice.
    rng = random.Random(seed)
    rig = Rig(
        seed,
        messages_per_minute=rng.choice([10, 40]),
        message_delay=rng.choice([0.2, 1.5]),
        presence_per_minute=5,
        metadata_per_minute=5,
    )
    rig.gateway.next_fault = lambda: rng.choice(FAULTS)
    rig.gateway.latency = lambda: rng.expovariate(5)
    rig.gateway.has_history = seed % 3 > 0
    queued, began = [], trio.current_time()

    while trio.current_time() - began < 2 * DAY:
        for _ in range(rng.choice([1, 10, 80])):
            if len(rig.store.outbox) < MAX_MESSAGES:
                chat = min(int(rng.expovariate(0.3)), 15)
                queued.append(
                    rig.queue(chat, priority=Priority(rng.randint(1, 3)), life=rng.choice([120, DAY]))
                )
        for _ in range(rng.randint(1, 8)):
            async with rig.pump() as pump:
                for _ in range(3):
                    pump.show_typing(str(rng.randrange(20)))
                    await trio.sleep(rng.expovariate(0.2))
                    rig.store.away = rng.random() < 0.15
                    rig.link.change(LinkState.UNREACHABLE if rng.random() < 0.1 else LinkState.WORKING)
        rig.store.away = False
        await rig.run(rng.expovariate(1 / 7200))
    rig.link.change(LinkState.WORKING)
    await rig.run(DAY)

    limits, ended = rig.limits, rig.store.outbox.ended
    assert busiest_minute(rig.times) <= limits.messages_per_minute
    assert (
        min(b - a for a, b in pairwise(rig.times)) >= limits.message_delay * (1 - limits.jitter_factor) - 1e-6
    )
    by_chat = defaultdict(list)
    for _, message in rig.gateway.sent:
        by_chat[message.chat].append(int(message.id))
    assert all(ids == sorted(set(ids)) for ids in by_chat.values())
    went_out = Counter(message.id for _, message in rig.gateway.sent)
    allowed = {"sent": {1}, "expired": {0}, "failed": {0}, "unknown": {0, 1}}
    assert all(went_out[id] in allowed[ended[id].state] for id in queued)
    assert {"sent", "expired", "failed"} <= {settlement.state for settlement in ended.values()}
    for kind in ("presence", "metadata"):
        assert busiest_minute(at for at, its_kind, _ in rig.gateway.transient_calls if its_kind == kind) <= 5

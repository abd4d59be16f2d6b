"""What a pump remembers when it loses the lease and gets it back."""

import random

from attrs import evolve

from nursery_tasks.send_pump.memory_outbox import MemoryOutbox
from nursery_tasks.send_pump.outboxes import Outboxes
from nursery_tasks.send_pump.pacing import Kind
from tests.fakes.harness import settings_of


async def test_recovering_again_and_again_counts_each_call_once():
    limits, rng, stored = settings_of().rate_limits, random.Random(1), MemoryOutbox()
    outboxes = Outboxes(stored)
    for second in range(5):
        outboxes.pace = outboxes.pace.after_call(Kind.MESSAGE, "written", second, limits, rng)
        await outboxes.save_pace()
        # Read back from Postgres, the times are never quite the same.
        await stored.save_pace(outboxes.pace.shifted(0.001))
        unwritten = outboxes.pace.after_call(Kind.MESSAGE, "unwritten", second + 0.5, limits, rng)
        outboxes.pace = evolve(unwritten, unfinished=(Kind.PRESENCE, "cut off"))
        await outboxes.recover()
    assert [chat for _, _, chat in outboxes.pace.calls] == ["written", "unwritten"] * 5


async def test_the_last_owners_unfinished_send_outranks_our_older_call():
    stored = MemoryOutbox()
    outboxes = Outboxes(stored)
    await stored.save_pace(evolve(outboxes.pace, unfinished=(Kind.MESSAGE, "theirs")))
    outboxes.pace = evolve(outboxes.pace, unfinished=(Kind.PRESENCE, "ours"))
    await outboxes.recover()
    assert outboxes.pace.unfinished == (Kind.MESSAGE, "theirs")

import gc
import time
import weakref
from itertools import count

import pytest
import trio

from daemon.garbage import ShortCollections


class Cycle:
    def __init__(self):
        self.me = self


@pytest.mark.parametrize(
    ("collection_seconds", "busy_seconds", "freed_after"),
    [(0, 60, 0), (1, 0, 61), (1, 60, 86_401)],
    ids=["quick", "slow, then idle", "slow, and never idle"],
)
async def test_a_cycle_that_outlives_a_slow_collection_is_freed_later(
    autojump_clock, monkeypatch, collection_seconds, busy_seconds, freed_after
):
    monkeypatch.setattr(time, "thread_time", count(0, collection_seconds).__next__)
    monkeypatch.setattr(time, "process_time", count(0, busy_seconds).__next__)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(ShortCollections().run)
        await trio.testing.wait_all_tasks_blocked()
        cycle = Cycle()
        gc.collect()
        cycle = weakref.ref(cycle)
        gc.collect()
        if freed_after:
            await trio.sleep(freed_after - 2)
            assert cycle()
            await trio.sleep(2)
        assert not cycle()
        nursery.cancel_scope.cancel()

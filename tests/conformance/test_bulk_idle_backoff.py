import math
from itertools import pairwise
from types import SimpleNamespace

import pytest
import trio

from nursery_tasks.database.controls import ControlValues
from nursery_tasks.maps_fetch.fetch_loop import FetchLoop
from nursery_tasks.maps_fetch.workers import WorkerStatistics
from nursery_tasks.wakeup import Wakeup


async def test_idle_waits_double_from_one_second_to_a_minute_and_reset_on_work(autojump_clock):
    polls, started = [], []

    async def claim(at_most):
        polls.append(trio.current_time())
        return ["a query"] if len(polls) == 9 else []

    async def no_retry_is_due():
        return math.inf

    workers = SimpleNamespace(
        claims=SimpleNamespace(claim=claim, seconds_to_next_retry=no_retry_is_due),
        crew=SimpleNamespace(wait_ready=trio.lowlevel.checkpoint),
        statistics=lambda: WorkerStatistics(0, 0, 0, 0),
        start_soon=started.append,
        refused_writes=0,
    )
    gate = SimpleNamespace(wait_open=trio.lowlevel.checkpoint, closed_because=None)
    controls = SimpleNamespace(current=ControlValues(limit=3, workers=100, paused=False))
    with trio.move_on_after(187):
        await FetchLoop(workers, gate, controls, Wakeup()).run()
    waits = [later - earlier for earlier, later in pairwise(polls)]
    assert waits == pytest.approx([1, 2, 4, 8, 16, 32, 60, 60, 0, 1, 2])
    assert started == ["a query"]

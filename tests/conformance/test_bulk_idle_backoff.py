import math
from collections import namedtuple
from itertools import pairwise
from types import SimpleNamespace

import pytest
import trio

from config.settings import Settings
from nursery_tasks.database.leases import LeasedJobs
from nursery_tasks.runtime.wakeup import Wakeup


async def test_idle_waits_double_from_one_second_to_a_minute_and_reset_on_work(autojump_clock):
    polls, started = [], []

    async def claim(at_most):
        polls.append(trio.current_time())
        return [namedtuple("Row", "id")("a query")] if len(polls) == 9 else []

    async def no_retry_is_due():
        return math.inf

    async def job(row, _slow_part):
        started.append(row.id)

    async def free_slots():
        return 100

    leases = SimpleNamespace(claim=claim, seconds_to_next_retry=no_retry_is_due)
    jobs = LeasedJobs("query", leases, job, Settings())
    with trio.move_on_after(187):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(jobs.nursery.run)
            await jobs.keep_filled(free_slots, Wakeup())
    waits = [later - earlier for earlier, later in pairwise(polls)]
    assert waits == pytest.approx([1, 2, 4, 8, 16, 32, 60, 60, 0, 1, 2])
    assert started == ["a query"]

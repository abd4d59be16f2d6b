"""The line and its slots, on the mock clock."""

from contextlib import asynccontextmanager, suppress

import pytest
import trio
from attrs import define, field
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from trio.testing import MockClock, wait_all_tasks_blocked

from nursery_tasks.orders import admission as admission_module
from nursery_tasks.orders.admission import Admission, AdmissionStatistics, Outcome
from nursery_tasks.runtime.nurseries import open_helpers


@asynccontextmanager
async def serving(limit):
    admission = Admission(limit)
    async with open_helpers() as helpers:
        helpers.start_soon(admission.nursery.run)
        helpers.start_soon(admission.dispatch)
        yield admission


async def ask(admission, started, *users, seconds=60):
    """Each user's job notes its start and then takes *seconds*."""

    def job_of(user):
        async def job():
            started.append(user)
            await trio.sleep(seconds)

        return job

    outcomes = [await admission.start_scraping(user, job_of(user)) for user in users]
    await wait_all_tasks_blocked()
    return outcomes


async def test_the_four_outcomes(autojump_clock):
    async with serving(1) as admission:
        outcomes = await ask(admission, started := [], 1, 2, 1, 2)
        assert outcomes == ["started", "queued", "already_running", "already_queued"]
        await trio.sleep(1000)
        assert started == [1, 2]


async def test_raising_the_limit_starts_what_fits_and_lowering_it_cancels_nothing(autojump_clock):
    async with serving(1) as admission:
        await ask(admission, started := [], 1, 2, 3, 4)
        assert (admission.get_limit(), started) == (1, [1])
        admission.set_limit(3)
        await trio.sleep(1)
        assert (admission.get_limit(), started) == (3, [1, 2, 3])
        admission.set_limit(0)
        await trio.sleep(1)
        assert admission.statistics() == AdmissionStatistics(limit=0, running=3, waiting=1)
        await trio.sleep(1000)
        assert admission.statistics() == AdmissionStatistics(limit=0, running=0, waiting=1)


async def test_the_session_is_updated_before_a_start_and_only_a_waiter_is_notified_once(autojump_clock):
    calls = []

    def hook(name):
        async def call():
            calls.append(name)
            await trio.sleep(1)

        return call

    async with serving(1) as admission:
        for user in (1, 2, 2):
            await admission.start_scraping(
                user,
                hook(f"start {user}"),
                update_session=hook(f"update {user}"),
                notify_queued=hook(f"notify {user}"),
            )
            await wait_all_tasks_blocked()
        await trio.sleep(1000)
    assert calls == ["update 1", "notify 2", "start 1", "update 2", "start 2"]


@pytest.mark.parametrize("ending", ["success", "error", "stop"])
async def test_the_line_advances_however_a_job_ends(autojump_clock, ending):
    async def job():
        await trio.sleep(10)
        if ending == "error":
            raise ValueError("a bug")
        if ending == "stop":
            admission.finish_scraping(1)
            await trio.sleep_forever()

    async with serving(1) as admission:
        await admission.start_scraping(1, job)
        await ask(admission, started := [], 2, 3)
        assert started == []
        await trio.sleep(11)
        assert started == [2]


async def test_finishing_twice_or_for_a_stranger_does_nothing(autojump_clock):
    async with serving(1) as admission:
        await ask(admission, started := [], 1, 2, 3)
        for user in (1, 1, 99):
            admission.finish_scraping(user)
            await trio.sleep(1)
            assert started == [1, 2]


async def test_a_late_end_cannot_free_the_users_next_job(autojump_clock):
    async with serving(1) as admission:
        await ask(admission, started := [], 1, seconds=10)
        admission.finish_scraping(1)
        await ask(admission, started, 1, 2)
        await trio.sleep(11)
        assert started == [1, 1]
        assert await ask(admission, started, 1) == [Outcome.ALREADY_RUNNING]


async def test_a_newcomer_cannot_jump_the_line_after_a_resize(autojump_clock):
    async with serving(1) as admission:
        await ask(admission, started := [], 1, 2, 3)
        admission.set_limit(3)
        assert await ask(admission, started, 4) == [Outcome.QUEUED]
        assert started == [1, 2, 3]


async def test_withdrawn_tickets_use_no_capacity(autojump_clock, monkeypatch):
    monkeypatch.setattr(admission_module, "CAPACITY", 3)
    async with serving(1) as admission:
        await ask(admission, started := [], 1, 2)
        for user in range(10, 20):
            assert await ask(admission, started, user) == [Outcome.QUEUED]
            admission.finish_scraping(user)
        await ask(admission, started, 3)
        with pytest.raises(trio.WouldBlock):
            await ask(admission, started, 4)
        await trio.sleep(1000)
        assert started == [1, 2, 3]


@pytest.mark.parametrize("turns", range(2, 5))
async def test_a_job_withdrawn_as_it_is_launched_never_starts(autojump_clock, turns):
    slots_at_start = []

    async def job():
        slots_at_start.append(admission.statistics().running)

    async with serving(1) as admission:
        for _ in range(30):  # Trio shuffles the tasks of one turn.
            await admission.start_scraping(1, job)
            for _ in range(turns):
                await trio.lowlevel.checkpoint()
            admission.finish_scraping(1)
            await wait_all_tasks_blocked()
    assert 0 not in slots_at_start


@define(eq=False)
class Job:
    started: bool = False
    crashes: bool = False
    ending: trio.Event = field(factory=trio.Event)


class Crash(Exception):
    pass


class Model:
    """A line in order of arrival, whose front runs. Its steps drive a real Admission alongside."""

    def __init__(self, nursery):
        self.nursery = nursery
        self.limit = 2
        self.line = {}
        self.faults = []  # The nursery would swallow an assertion inside a job.
        self.boot()

    def boot(self):
        self.admission = Admission(self.limit)
        # A slot is taken a moment before its job starts, so a limit counts until things next settle.
        self.ceiling = self.limit
        self.dispatcher, self.hook_fails = None, False
        self.process = trio.CancelScope()
        self.nursery.start_soon(self.serve, self.process, self.admission.nursery.run)
        self.start_dispatcher()

    def start_dispatcher(self):
        self.dispatcher = trio.CancelScope()
        self.nursery.start_soon(self.serve, self.dispatcher, self.admission.dispatch)

    async def serve(self, scope, service):
        with scope, suppress(Crash):
            await service()
        if self.dispatcher is scope:
            self.dispatcher = None

    async def update_session(self):
        await trio.lowlevel.checkpoint()
        if self.hook_fails:
            self.hook_fails = False
            raise Crash

    def running(self):
        return [job for job in self.line.values() if job.started]

    async def work(self, user, job):
        if job is not next((other for other in self.line.values() if not other.started), None):
            self.faults.append(f"{user} started out of turn, twice, or after being withdrawn")
        job.started = True
        if len(self.running()) > self.ceiling:
            self.faults.append(f"{user} started over the limit")
        await job.ending.wait()
        if self.line.get(user) is job:
            del self.line[user]
        if job.crashes:
            raise Crash

    async def start(self, user):
        job, theirs = Job(), self.line.get(user)
        self.line.setdefault(user, job)
        outcome = await self.admission.start_scraping(
            user, lambda: self.work(user, job), update_session=self.update_session
        )
        if theirs is None:
            assert outcome in (Outcome.STARTED, Outcome.QUEUED)
            assert outcome is Outcome.QUEUED or len(self.line) <= self.limit
        else:
            assert outcome in (Outcome.ALREADY_RUNNING, Outcome.ALREADY_QUEUED)
            assert outcome is Outcome.ALREADY_RUNNING or not theirs.started

    async def stop(self, user):
        self.admission.finish_scraping(user)
        if job := self.line.pop(user, None):
            job.ending.set()

    async def finish(self, number, crashes=False):
        if running := self.running():
            job = running[number % len(running)]
            job.crashes = crashes
            job.ending.set()

    async def crash_job(self, number):
        await self.finish(number, crashes=True)

    async def resize(self, number):
        self.limit = number % 5
        self.ceiling = max(self.ceiling, self.limit)
        self.admission.set_limit(self.limit)

    async def crash_dispatcher(self, number):
        if number % 2:
            self.hook_fails = True
        elif self.dispatcher:
            self.dispatcher.cancel()

    async def restart_dispatcher(self, _number):
        if self.dispatcher is None:
            self.start_dispatcher()

    async def crash_process(self, _number):
        if self.dispatcher:
            self.dispatcher.cancel()
        self.process.cancel()
        await wait_all_tasks_blocked()
        users, self.line = list(self.line), {}
        self.boot()
        for user in users:
            await self.start(user)

    async def settle(self):
        await wait_all_tasks_blocked()
        assert not self.faults
        if self.dispatcher:
            running, waiting = len(self.running()), len(self.line) - len(self.running())
            assert running >= min(self.limit, len(self.line)), "somebody waits beside a free slot"
            assert self.admission.statistics() == AdmissionStatistics(self.limit, running, waiting)
            self.ceiling = self.limit

    async def drain(self):
        await self.settle()
        self.hook_fails = False
        await self.restart_dispatcher(0)
        await self.resize(1)
        await self.settle()
        while self.line:
            await self.finish(0)
            await self.settle()
        assert self.admission.statistics() == AdmissionStatistics(1, 0, 0)
        assert self.admission.nursery.busy == 0


ACTIONS = [
    *["start"] * 6,
    *["stop", "finish", "resize", "restart_dispatcher"] * 2,
    *["crash_job", "crash_dispatcher", "crash_process"],
]
# An action, its user or number, and how many turns the scheduler gets afterwards.
STEPS = st.tuples(st.sampled_from(ACTIONS), st.integers(0, 6), st.sampled_from([0, 0, 1, 2, 3, 5]))


@pytest.mark.parametrize("settling", [True, False], ids=["settling", "racing"])
# No shrinking: Trio shuffles its tasks, so a race does not replay.
@settings(max_examples=100, derandomize=True, deadline=None, phases=[Phase.generate])
@given(steps=st.lists(STEPS, min_size=20, max_size=60))
def test_no_start_is_over_the_limit_or_out_of_turn_and_no_slot_leaks(settling, steps):
    async def play():
        async with open_helpers() as nursery:
            model = Model(nursery)
            for action, number, turns in steps:
                await getattr(model, action)(number)
                for _ in range(turns):
                    await trio.lowlevel.checkpoint()
                if settling:
                    await model.settle()
            await model.drain()

    trio.run(play, clock=MockClock())

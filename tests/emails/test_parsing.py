"""A parse leaves the event loop once it proves long."""

import threading
from types import SimpleNamespace

import pytest

from nursery_tasks.emails import parsing


@pytest.mark.parametrize(
    ("clock_ms", "cpu_ms", "ends_on_the_loop"),
    [(5, 5, True), (30, 3, True), (30, 30, False), (100, 3, False)],
)
async def test_a_parse_moves_to_a_thread_when_it_takes_long(monkeypatch, clock_ms, cpu_ms, ends_on_the_loop):
    done = SimpleNamespace(share=0.0)
    clocks = SimpleNamespace(
        monotonic=lambda: done.share * clock_ms / 1000,
        thread_time=lambda: done.share * cpu_ms / 1000,
        sleep=lambda _: None,
    )
    monkeypatch.setattr(parsing, "time", clocks)

    def job(pause):
        for step in range(101):
            done.share = step / 100
            pause()
        return threading.get_ident()

    ended_in = await parsing.Parser().run(job, small=False)
    assert (ended_in == threading.get_ident()) == ends_on_the_loop

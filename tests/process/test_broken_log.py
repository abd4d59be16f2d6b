"""A log that is full, blocked or gone costs only its entries."""

import os
import threading
from contextlib import ExitStack, suppress

import pytest
import trio

from daemon.observe.log_queue import LogQueue
from tests.benchmarks.bench import child
from tests.fakes.process import LEADLINE, PATIENCE, clean_environment


@pytest.fixture(params=["full disk", "unread pipe", "closed pipe", "closed"])
def run(request):
    """Starts the daemon with that for its stderr."""
    with ExitStack() as stack:
        reading, writing = (
            stack.enter_context(os.fdopen(*end)) for end in zip(os.pipe(), ("rb", "wb"), strict=True)
        )
        os.set_blocking(writing.fileno(), False)
        with suppress(BlockingIOError):
            while True:
                os.write(writing.fileno(), b"\n" * 4096)
        os.set_blocking(writing.fileno(), True)
        if request.param == "closed pipe":
            reading.close()
        redirection = {"full disk": "2>/dev/full", "closed": "2>&-"}.get(request.param, "")
        yield lambda environment, folder: child(
            ["sh", "-c", f'exec "$0" run {redirection}', LEADLINE],
            env=clean_environment(environment, folder),
            cwd=folder,
            stderr=writing,
        )


async def test_the_work_is_done_and_the_daemon_stops(stage, run):
    await stage.add_client()
    await stage.add_queries(*(f"trade {number}" for number in range(20)))
    async with run(stage.environment(), stage.folder) as daemon:
        await stage.wait_completed(20)
        daemon.terminate()
        with trio.fail_after(PATIENCE):
            assert await daemon.wait() == 0


async def test_wrong_settings_keep_their_exit_code(run, tmp_path):
    async with run({"DEFAULT_COUNTRY": "ZZ", "PLACES_SOURCE": "overture"}, tmp_path) as daemon:
        with trio.fail_after(PATIENCE):
            assert await daemon.wait() == 78


def test_every_entry_is_written_or_counted_and_large_ones_fill_the_queue_sooner():
    written, unblocked = [], threading.Event()

    def write(entry):
        unblocked.wait(PATIENCE)
        if entry["event"] == "refused":
            raise OSError
        written.append(entry)

    log = LogQueue(write)
    log.msg({"event": "refused"})
    for _ in range(99):
        log.msg({"event": "large", "body": "x" * 1_000_000})
    unblocked.set()
    log.close()
    assert sum(entry["event"] == "large" for entry in written) == 32
    assert sum(entry.get("count", 0) for entry in written) == 68

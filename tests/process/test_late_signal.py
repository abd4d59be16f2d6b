"""A signal that comes when the drain is over and the process is on its way out."""

import signal
import subprocess
import sys

import pytest

PROGRAM = """
import signal, sys, trio
from daemon.signals import stop_on_signals

async def main():
    async with stop_on_signals() as stop:
        if sys.argv[1] == "stopped":
            signal.raise_signal(signal.SIGTERM)
            await stop.requested.wait()

trio.run(main)
signal.raise_signal(signal.SIGTERM)
"""


@pytest.mark.parametrize(("how", "code"), [("stopped", 0), ("finished", -signal.SIGTERM)])
def test_it_does_not_spoil_a_clean_stop(how, code):
    assert subprocess.run([sys.executable, "-c", PROGRAM, how], timeout=60, check=False).returncode == code

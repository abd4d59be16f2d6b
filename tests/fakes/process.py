"""The installed ``leadline`` command as a real process."""

import json
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import trio

from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.runtime.wakeup import Changes
from tests.fakes.wire import wait_until

LEADLINE = str(Path(sys.executable).with_name("leadline"))
# Starting Python on a busy machine is slow, and nothing here is a test of speed.
PATIENCE = 60


def clean_environment(given, folder):
    """None of the developer's own settings reach the process."""
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", **given}


# Tests put the fork server here, unless they are marked `fresh_process`.
run_to_end = partial(trio.run_process, capture_stdout=True, capture_stderr=True, check=False)


async def run_command(*words, environment, folder, stdin=b""):
    with trio.fail_after(2 * PATIENCE):
        done = await run_to_end(
            [LEADLINE, *map(str, words)], stdin=stdin, env=clean_environment(environment, folder), cwd=folder
        )
    return subprocess.CompletedProcess(done.args, done.returncode, done.stdout.decode(), done.stderr.decode())


class Daemon:
    def __init__(self, process):
        self.process = process
        self.lines = []
        self.entries = []
        self._changes = Changes()
        self._log_ended = trio.Event()

    @classmethod
    @asynccontextmanager
    async def start(cls, environment, folder, *, wait_ready=True):
        """Whatever is still running when the block ends is killed."""
        process = await trio.lowlevel.open_process(
            [LEADLINE, "run"],
            env=clean_environment(environment, folder),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        daemon = cls(process)
        try:
            async with open_helpers() as helpers:
                helpers.start_soon(daemon._read_log)
                if wait_ready:
                    await daemon.wait_logged("Ready.")
                yield daemon
        except AssertionError:
            print("\n".join(daemon.lines[-50:]))
            raise
        finally:
            process.kill()
            with trio.CancelScope(shield=True):
                await process.wait()
                await process.stdout.aclose()

    def logged(self, text):
        """The entries with *text* in their event, or in the fields that name a signal or a link's state."""
        names = ("event", "state", "detail", "signal")
        return [entry for entry in self.entries if any(text in str(entry.get(name)) for name in names)]

    async def wait_logged(self, text, count=1, seconds=PATIENCE):
        def done():
            return len(self.logged(text)) >= count

        await wait_until(self._changes, lambda: done() or self._log_ended.is_set(), text, seconds)
        assert done(), f"The daemon ended without logging {text!r}"
        return self.logged(text)[count - 1]

    async def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return await self.wait_exit()

    async def kill(self):
        await self.stop(signal.SIGKILL)

    async def wait_exit(self, seconds=PATIENCE):
        with trio.fail_after(seconds):
            await self._log_ended.wait()
            return await self.process.wait()

    async def _read_log(self):
        pending = b""
        async for chunk in self.process.stdout:
            *lines, pending = (pending + chunk).split(b"\n")
            for line in map(bytes.decode, lines):
                self.lines.append(line)
                self.entries.append(json.loads(line) if line.startswith("{") else {"event": line})
            self._changes.announce()
        self._log_ended.set()
        self._changes.announce()

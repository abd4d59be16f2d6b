"""Runs inside the daemon, and notes whatever keeps its event loop from turning.

Times are a thread's CPU time, which other programs on the machine do not inflate. It needs Linux.
"""

import gc
import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import trio

STEP, TURN, IMPORT, COLLECTION, THREAD, CLOCK = KINDS = (
    "One task's step",
    "One turn of all ready tasks",
    "An import on the loop",
    "A garbage collection",
    "A thread that keeps the interpreter",
    "One task's step, by the clock",
)
NOTED_SECONDS = 0.015
_SAMPLE_SECONDS = 0.004
_CLOCKS = {}
_OURS = tuple(f"{Path(__file__).parents[2] / folder}/" for folder in ("nursery_tasks", "daemon"))


def _who(frame):
    """The innermost function, after the two innermost of Leadline's. Also whether it is in an import."""
    frames = []
    while frame:
        frames.append(frame.f_code)
        frame = frame.f_back
    ours = [code for code in frames if code.co_filename.startswith(_OURS)][:2]
    names = (f"{Path(code.co_filename).stem}.{code.co_name}" for code in dict.fromkeys(frames[:1] + ours))
    return " < ".join(names), any(code.co_name == "_find_and_load" for code in frames)


class Watch(trio.abc.Instrument):
    def __init__(self, path):
        self._log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        self._loop = threading.get_ident()
        self._collected = 0.0  # Collections are noted once, and not again in the step that they fell in.
        self._step = self._seen = None
        self.after_io_wait(0)

    def _note(self, kind, seconds, who):
        if seconds > NOTED_SECONDS:
            os.write(self._log, json.dumps([kind, seconds, who]).encode() + b"\n")

    def after_io_wait(self, timeout):
        self._turn, self._steps, self._longest = 0.0, 0, (0.0, "")

    def before_io_wait(self, timeout):
        self._note(TURN, self._turn, f"{self._steps} steps, the longest in {self._longest[1]}")

    def before_task_step(self, task):
        self._seen, self._step = None, (time.thread_time(), time.monotonic(), self._collected)

    def after_task_step(self, task):
        (cpu, began, collected), self._step = self._step, None
        collecting = self._collected - collected
        seconds = max(time.thread_time() - cpu - collecting, 0)
        who, importing = self._seen or (task.name.rpartition("nursery_tasks.")[2][:60], False)
        self._note(IMPORT if importing else STEP, seconds, who)
        self._note(CLOCK, time.monotonic() - began - collecting, who)
        self._turn, self._steps = self._turn + seconds, self._steps + 1
        self._longest = max(self._longest, (seconds, who))

    def on_collection(self, phase, details):
        if phase == "start":
            self._collection_began = time.thread_time()
        else:
            self._collected += (seconds := time.thread_time() - self._collection_began)
            self._note(COLLECTION, seconds, f"generation {details['generation']}")

    def sample(self):
        """A thread that used the processor while this one waited for the interpreter has kept it."""
        schedule = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
        before = None
        while True:
            time.sleep(_SAMPLE_SECONDS)
            frames = sys._current_frames()
            if (step := self._step) and time.monotonic() - step[1] > NOTED_SECONDS:
                self._seen = _who(frames[self._loop])
            queued = int(os.pread(schedule, 100, 0).split()[1]) / 1e9  # for a core, on a busy machine
            now = time.monotonic() - queued, self._collected, self._cpu_of_threads()
            if before and (waited := now[0] - before[0] - _SAMPLE_SECONDS) > NOTED_SECONDS:
                for thread in now[2].keys() & frames.keys():
                    if frames[thread].f_code is self.on_collection.__code__:
                        continue
                    used = now[2][thread] - before[2].get(thread, 0)
                    self._note(THREAD, min(used, waited) - (now[1] - before[1]), _who(frames[thread])[0])
            before, frames = now, None

    def _cpu_of_threads(self):
        times = {}
        for thread in sys._current_frames().keys() - {self._loop, threading.get_ident()}:
            if clock := _CLOCKS.get(thread):
                with suppress(OSError):  # It has just ended.
                    times[thread] = time.clock_gettime(clock)
        return times


def _note_clock(*_event):
    """Each thread asks for its own clock, since asking for that of one which has ended may crash."""
    _CLOCKS[threading.get_ident()] = time.pthread_getcpuclockid(threading.get_ident())
    sys.setprofile(None)


def install(path):
    """Watch from the start of ``trio.run``, and write a line of JSON to *path* for each stall."""
    run, watch = trio.run, Watch(path)

    def watched(*arguments):
        gc.callbacks.append(watch.on_collection)
        threading.setprofile(_note_clock)
        threading.Thread(target=watch.sample, daemon=True).start()
        return run(*arguments, instruments=[watch])

    trio.run = watched

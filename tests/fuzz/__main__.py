"""Feeds damaged input to our parsers, in a process of its own with caps on time and memory.

A fault is any error but the parser's documented one, a breach of a cap, or a result that Postgres or a
spreadsheet does not take. Exits with 1 if there is one.
"""

import argparse
import faulthandler
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
from contextlib import AsyncExitStack
from pathlib import Path

import hypothesis
import structlog
import trio
from attrs import define, field

from nursery_tasks.database.embedded import embedded_server
from nursery_tasks.database.migrate import migrate
from nursery_tasks.database.pool import open_database
from tests.fuzz.targets import TARGETS, World

MAX_BYTES = 2**30
# Of CPU time, which a busy machine does not stretch. The first input also pays for loading the gazetteer.
SLOW_SECONDS = 3
HUNG_SECONDS = 30
_ROUND = 100  # inputs
_ROOT = str(Path(__file__).parents[2])


@define
class Tally:
    inputs: int = 0
    accepted: int = 0
    slowest: float = 0
    faults: dict = field(factory=dict)  # by where each was raised: its shortest input, and its traceback

    def add_fault(self, where, value, detail):
        known = self.faults.get(where)
        if known is None or len(repr(value)) < len(repr(known[0])):
            self.faults[where] = value, detail


def try_input(world, target, value, tally):
    began = time.process_time()
    # The kernel's cap also ends a loop inside a C library. SIGXCPU then prints where it was.
    hard_limit = resource.getrlimit(resource.RLIMIT_CPU)[1]
    resource.setrlimit(resource.RLIMIT_CPU, (int(began) + HUNG_SECONDS, hard_limit))
    try:
        world.store(target.read(world, value))
        tally.accepted += 1
    except target.refusal as refusal:
        if not str(refusal):
            tally.add_fault("a refusal names no cause", value, "")
    except BaseException as error:  # A panic in a Rust library is no Exception.
        frames = traceback.extract_tb(error.__traceback__)
        last = [one for one in frames if one.filename.startswith(_ROOT) and ".venv" not in one.filename][-1]
        where = f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}"
        tally.add_fault(where, value, "".join(traceback.format_exception(error, limit=-4))[-1500:])
    seconds = time.process_time() - began
    if seconds > SLOW_SECONDS:
        tally.add_fault("too slow", value, f"{seconds:.1f} s")
    tally.inputs, tally.slowest = tally.inputs + 1, max(tally.slowest, seconds)


def fuzz(world, target, seed, inputs, seconds):
    """At least *inputs*, and for at least *seconds*."""
    tally, seeds, end = Tally(), random.Random(seed), time.monotonic() + seconds

    @hypothesis.settings(
        max_examples=min(inputs, _ROUND),
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(target.inputs)
    def one_round(value):
        try_input(world, target, value, tally)

    while tally.inputs < inputs or time.monotonic() < end:
        hypothesis.seed(seeds.getrandbits(32))(one_round)()
    return tally


def fuzz_all(world, options):
    world.prepare()
    print(f"Seed {options.seed}\n{'parser':20}{'inputs':>8}{'accepted':>10}{'slowest':>10}{'faults':>8}")
    names, sound = options.parsers or list(TARGETS), True
    for name in names:
        tally = fuzz(world, TARGETS[name], options.seed, options.inputs, options.seconds / len(names))
        row = f"{name:20}{tally.inputs:8}{tally.accepted:10}{tally.slowest:8.2f} s{len(tally.faults):8}"
        print(row, flush=True)
        for where, (value, detail) in tally.faults.items():
            with tempfile.NamedTemporaryFile("w", prefix=f"fuzz-{name}-", delete=False) as kept:
                kept.write(ascii(value))
            print(f"  {where}\n  Input, whole in {kept.name}: {value!a:.300}\n{detail}", file=sys.stderr)
        sound = sound and not tally.faults
    return sound


async def main(options):
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="leadline-fuzz-")))
        url = options.database or (await stack.enter_async_context(embedded_server(folder))).url
        database = await stack.enter_async_context(open_database(url))
        await database.connect()
        await migrate(database)
        # Only now, or Postgres would inherit it.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
        faulthandler.register(signal.SIGXCPU, chain=True)
        world = World(database, folder)
        return await trio.to_thread.run_sync(fuzz_all, world, options, abandon_on_cancel=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("parsers", nargs="*", metavar="PARSER", help=f"default: all of {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=float, default=360, help="in all")
    parser.add_argument("--inputs", type=int, default=_ROUND, help="at least so many for each parser")
    parser.add_argument("--seed", type=int, default=random.getrandbits(32))
    parser.add_argument("--database", metavar="URL", help="a scratch database, which is written to")
    options = parser.parse_args()
    if unknown := set(options.parsers) - set(TARGETS):
        parser.error(f"no such parser: {', '.join(sorted(unknown))}")
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    sys.exit(0 if trio.run(main, options) else 1)

"""Measures Leadline on this machine. docs/benchmarks.md has the method."""

import argparse
import signal
import sys

import trio

from tests.benchmarks import (
    api,
    book,
    bulk,
    claim,
    cover,
    crowd,
    daily_cap,
    email_accuracy,
    email_speed,
    files,
    gazetteer,
    inbox,
    instances,
    limits,
    reply,
    reports,
    state,
)
from tests.benchmarks.bench import CannotMeasure, open_bench

# Each is `async def run(bench)`, and prints its own table.
BENCHMARKS = {
    "bulk": bulk.run,
    "daily-cap": daily_cap.run,
    "limits": limits.run,
    "endurance": limits.endure,
    "claim": claim.run,
    "email-speed": email_speed.run,
    "reply": reply.run,
    "api": api.run,
    "inbox": inbox.run,
    "instances": instances.run,
    "crowd": crowd.run,
    "cover": cover.run,
    "gazetteer": gazetteer.run,
    "state": state.run,
    "reports": reports.run,
    "book": book.run,
    "files": files.run,
    "email-accuracy": email_accuracy.run,
}
_LONGEST_SECONDS = 1200


async def run_all(names, quick):
    failures = []
    async with open_bench(quick) as bench:
        print(bench.describe())
        for name in names:
            print(f"\n== {name} ==", flush=True)
            try:
                with trio.fail_after(_LONGEST_SECONDS):
                    await BENCHMARKS[name](bench)
            except (CannotMeasure, trio.TooSlowError) as error:
                failures.append(name)
                print(str(error) or f"Gave up after {_LONGEST_SECONDS} s.", file=sys.stderr)
    return f"Not measured: {', '.join(failures)}" if failures else None


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="a short run, to see that it works")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]!r}; choose from {', '.join(BENCHMARKS)}")
    # Unwinding is what ends the child processes.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        sys.exit(trio.run(run_all, arguments.names or list(BENCHMARKS), arguments.quick))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()

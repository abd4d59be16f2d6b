"""Measures Leadline on this machine, and writes the figures into docs/benchmarks.md."""

import argparse
import signal
import sys

import structlog
import trio

from tests.benchmarks import (
    api,
    book,
    bulk,
    claim,
    console,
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
    order,
    overture,
    reading,
    reply,
    reports,
    stalls,
    state,
)
from tests.benchmarks.bench import CannotMeasure, open_bench
from tests.benchmarks.figures import MACHINE, markdown_table, write_block

# Each is `async def run(bench)`, and returns a list of tables. The longest are last.
BENCHMARKS = {
    "bulk": bulk.run,
    "daily-cap": daily_cap.run,
    "limits": limits.run,
    "claim": claim.run,
    "email-speed": email_speed.run,
    "reply": reply.run,
    "api": api.run,
    "inbox": inbox.run,
    "instances": instances.run,
    "crowd": crowd.run,
    "cover": cover.run,
    "order": order.run,
    "gazetteer": gazetteer.run,
    "state": state.run,
    "reports": reports.run,
    "console": console.run,
    "book": book.run,
    "files": files.run,
    "email-accuracy": email_accuracy.run,
    "reading": reading.run,
    "stalls": stalls.run,
    "overture": overture.run,
    "endurance": limits.endure,
}
_LONGEST_SECONDS = 1200


async def run_all(names, quick):
    failures = []
    async with open_bench(quick) as bench:
        print(bench.describe())
        for name in names:
            print(f"\n== {name} ==", flush=True)
            began = trio.current_time()
            try:
                with trio.fail_after(_LONGEST_SECONDS):
                    figures = "\n\n".join(map(markdown_table, await BENCHMARKS[name](bench)))
            except* (CannotMeasure, AssertionError, trio.TooSlowError) as errors:
                failures.append(name)
                print(_reason(errors), file=sys.stderr)
            else:
                print(f"{figures}\n\nIt took {trio.current_time() - began:.0f} s.", flush=True)
                if not quick:
                    write_block(MACHINE, bench.describe())
                    write_block(name, figures)
    return f"Not measured: {', '.join(failures)}" if failures else None


def _reason(error):
    if isinstance(error, BaseExceptionGroup):
        return _reason(error.exceptions[0])
    return str(error) or "A wait ran out of time."


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="a short trial that writes nothing")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]!r}; choose from {', '.join(BENCHMARKS)}")
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    # Unwinding is what ends the child processes.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        sys.exit(trio.run(run_all, arguments.names or list(BENCHMARKS), arguments.quick))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()

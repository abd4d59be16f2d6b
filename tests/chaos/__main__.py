"""Runs two daemons under load and faults, then checks the guarantees. docs/guarantees.md has the method."""

import argparse
import io
import logging
import multiprocessing
import signal
import sys
import time
import traceback
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import structlog
import trio

from tests.benchmarks.bench import print_table
from tests.chaos import checker
from tests.chaos.disks import enter_own_namespace
from tests.chaos.run import experiment
from tests.chaos.timing import DEFAULT, HURRIED

_SHOWN_BREACHES = 5


def figures_of(run):
    files = checker.files_of(run)
    return {
        "Queries completed": sum(query.status == "auto_completed" for query in run.queries.values()),
        "Queries parked": sum(query.parked for query in run.queries.values()),
        "Leads stored": len(run.results),
        "Orders delivered": len(files),
        "of those, marked partial": sum(checker.PARTIAL in file.text for file in files),
        "Orders refunded": sum(not order.charged for order in run.orders),
        "Orders by the API": len(run.answers),
        "Due times run": sum(len(schedule.runs) for schedule in run.schedules.values()),
        "Of both, orders that were not whole": sum(not order.whole for order in run.kept),
        "Webhook events": len({post.id for post in run.posts}),
        "Webhook posts": len(run.posts),
        "of those, failed by the receiver": sum(not post.accepted for post in run.posts),
        "Provider calls": run.calls,
        "of those, spoiled by a fault": run.spoiled_calls,
        "of those, bulk answers bought again, canaries too": run.repeated_calls,
        "Late writes fenced off": run.fenced_off,
        "Messages sent": len(run.messages),
        "Most messages in 60 s": checker.fullest_window(run),
        "Shortest gap, ms": round(min(checker.gaps_of(run), default=0) * 1000),
        "Chat lease taken again": run.takeovers,
    }


def report(run, calm):
    """Print the figures and the verdicts. Return whether every rule held."""
    ours, theirs = figures_of(run), figures_of(calm)
    print_table([{"": name, "With faults": ours[name], "Without, unpaced": theirs[name]} for name in ours])
    breaches = checker.check(run, calm)
    print()
    for rule in checker.RULES:
        found = breaches.get(rule.__name__, [])
        print(f"{rule.__name__.replace('_', ' ')}: {f'FAILED ({len(found)})' if found else 'held'}")
        for breach in found[:_SHOWN_BREACHES]:
            print(f"    {breach}")
    return not breaches


def passes(seed, given, small_disks):
    """Prints only when it ends, and all at once, since the other seeds run beside it."""
    began, logs = time.monotonic(), given.logs and given.logs / str(seed)
    options = {"fencing": not given.without_fencing, "logs": logs, "small_disks": small_disks}
    with redirect_stdout(io.StringIO()) as said:
        try:
            held = report(*trio.run(partial(experiment, given.faults, seed, given.timing, **options)))
        except Exception:
            traceback.print_exc(file=said)
            held = False
    verdict = f"Seed {seed} {'passed' if held else 'FAILED'} in {time.monotonic() - began:.0f} s."
    print(f"{said.getvalue()}\n{verdict}\n", flush=True)
    sys.exit(not held)


def failed_seeds(given, small_disks):
    """A process for each: a run mostly waits."""
    fork = multiprocessing.get_context("fork").Process
    runs = {seed: fork(target=passes, args=(seed, given, small_disks)) for seed in given.seeds}
    for run in runs.values():
        run.start()
    try:
        for run in runs.values():
            run.join()
    finally:
        for run in runs.values():
            run.terminate()
    return [seed for seed, run in runs.items() if run.exitcode]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=200, metavar="N", help="1-2000; by default 200")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[1], metavar="S", help="a run for each, side by side"
    )
    parser.add_argument(
        "--hurried",
        dest="timing",
        action="store_const",
        const=HURRIED,
        default=DEFAULT,
        help="short leases, timeouts and retries, and faults four times as dense",
    )
    parser.add_argument("--without-fencing", action="store_true", help="break the product, to see it fail")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="keep the daemons' logs, by seed")
    given = parser.parse_args()
    if not 1 <= given.faults <= 2000:
        parser.error("--faults must be from 1 to 2000")
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    # Unwinding is what thaws and ends the child processes. A background job starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if hindrance := enter_own_namespace():
        print(f"NO FULL DISK is among the faults: {hindrance}.\n")
    print(
        f"{given.faults} faults over {given.timing.seconds(given.faults):.0f} s for each seed\n", flush=True
    )
    try:
        failed = failed_seeds(given, small_disks=not hindrance)
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    outcome = f"Failed seeds: {', '.join(map(str, failed))}" if failed else "Every seed passed"
    lack = ", but no full disk" if hindrance else ""
    print(f"{outcome}. {given.faults * len(given.seeds):,} faults in all{lack}.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()

"""What the benchmarks share: one Postgres, and child processes that are always ended."""

import os
import platform
import re
import subprocess
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from statistics import quantiles

import psutil
import trio
from attrs import frozen

from nursery_tasks.database.embedded import embedded_server
from nursery_tasks.database.migrate import migrate
from nursery_tasks.database.pool import open_database
from tests.benchmarks.figures import markdown_table
from tests.fakes.postgres import Postgres

ROOT = Path(__file__).parents[2]


class CannotMeasure(Exception):
    """A tool is missing, or the run went wrong and its figures would mislead."""


@frozen
class Bench:
    postgres: Postgres  # its template "migrated" has Leadline's schema
    postmaster: psutil.Process
    folder: Path
    quick: bool

    def describe(self):
        version = self.postgres.psql("SHOW server_version").split()[0]
        model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
        return (
            f"{os.cpu_count()} cores ({model[1] if model else platform.machine()}), "
            f"{psutil.virtual_memory().total / 2**30:.0f} GB of memory, "
            f"Python {platform.python_version()} and Postgres {version}."
        )


@asynccontextmanager
async def open_bench(quick):
    with tempfile.TemporaryDirectory(prefix="leadline-bench-") as folder:
        async with embedded_server(Path(folder)) as server:
            postgres = Postgres(server.url, server.binaries)
            async with open_database(postgres.create("migrated")) as database:
                await database.connect()
                await migrate(database)
                postmaster = psutil.Process(await database.fetchval("SELECT pg_backend_pid()")).parent()
            yield Bench(postgres, postmaster, Path(folder), quick)


@asynccontextmanager
async def child(command, **options):
    """Whatever is still running when the block ends is killed."""
    process = await trio.lowlevel.open_process(
        command, **{"stdin": subprocess.DEVNULL, "start_new_session": True, **options}
    )
    try:
        yield process
    finally:
        process.kill()
        with trio.CancelScope(shield=True):
            await process.wait()


def cpu_seconds(process):
    """User and system time of *process* and its descendants, living or reaped."""
    total = 0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            times = member.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def print_table(rows):
    print(markdown_table(rows), flush=True)


def p99(times):
    return quantiles(times, n=100, method="inclusive")[-1]

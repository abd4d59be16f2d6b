"""A real ``leadline run`` on a fresh database, connected to the fake WAHA."""

import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
from attrs import frozen

from nursery_tasks.database.pool import open_database
from tests.benchmarks.bench import CannotMeasure
from tests.fakes.harness import Stage
from tests.fakes.latency import distant_postgres
from tests.fakes.process import Daemon
from tests.fakes.provider import fake_provider
from tests.fakes.waha import fake_waha


@frozen
class Bot:
    stage: Stage  # its database, provider and WAHA
    daemon: Daemon
    process: psutil.Process


def phone(number):
    return f"1555{number:07}"


@asynccontextmanager
async def running_bot(bench, *, instances=("default",), answer=lambda _params: [], round_trip=0, **settings):
    """Every instance has its socket open. *settings* override those of ``Stage``, which has almost no pace.

    *answer* is the provider's. The figures count only if the daemon then stops cleanly.
    """
    with bench.postgres.scratch("migrated") as url, tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        async with (
            open_database(url) as database,
            fake_provider(answer) as provider,
            fake_waha(sessions=instances) as waha,
            distant_postgres(url, 0) as distant,
        ):
            if round_trip:
                settings["DATABASE_URL"] = distant.url
            await database.connect()
            stage = Stage(database, Path(folder), provider, waha)
            async with stage.daemon(WHATSAPP_INSTANCES=",".join(instances), **settings) as daemon:
                for instance in instances:
                    await waha.wait_connected(instance)
                distant.round_trip = round_trip
                yield Bot(stage, daemon, psutil.Process(daemon.process.pid))
                exit_code = await daemon.stop()
    if exit_code:
        raise CannotMeasure("\n".join([f"The daemon ended with {exit_code}:", *daemon.lines[-20:]]))

"""One real Postgres for the run, and a database of its own for each test that asks."""

import gc
import queue
import shutil
import sys
import tempfile
import threading
from contextlib import AsyncExitStack
from pathlib import Path
from unittest.mock import patch

import pytest
import structlog
import trio
from hypothesis import settings

from nursery_tasks.database import postgres_cluster
from nursery_tasks.database.embedded import embedded_server
from nursery_tasks.database.migrate import migrate
from nursery_tasks.database.pool import open_database
from tests.fakes import process
from tests.fakes.fork_server import fork_server
from tests.fakes.harness import Stage
from tests.fakes.postgres import Postgres
from tests.fakes.provider import business, fake_provider
from tests.fakes.waha import fake_waha

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The default collector would walk every module and test again and again.
gc.set_threshold(50_000)

# The shared server's data need not outlive a power cut. Tests of the embedded server start their own.
THROWAWAY = {
    "_INITDB_OPTIONS": (*postgres_cluster._INITDB_OPTIONS, "--no-sync"),
    "_SERVER_OPTIONS": (*postgres_cluster._SERVER_OPTIONS, "--fsync=off", "--full_page_writes=off"),
}


def _memory_folder():
    """Copying a database is twice as quick there. A container's is often too small."""
    folder = Path("/dev/shm")
    return folder if folder.is_dir() and shutil.disk_usage(folder).free > 4 * 2**30 else None


def _starts_another_program(item):
    """A browser, the Node bridge, or a daemon that runs as a process of its own."""
    return (
        "chromium" in item.fixturenames
        or "builtin" in item.nodeid
        or item.nodeid.startswith("tests/process/")
        or "daemon" in item.function.__code__.co_names
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(_starts_another_program, items):
        item.add_marker("slow")
    # A slow test that started last would leave the other workers idle.
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def forks(tmp_path_factory):
    with fork_server(process.clean_environment({}, tmp_path_factory.mktemp("home"))) as server:
        yield server


@pytest.fixture(autouse=True)
def forked_commands(request, forks):
    if request.node.get_closest_marker("fresh_process"):
        yield
    else:
        with patch.object(process, "run_to_end", forks.run):
            yield


@pytest.fixture(scope="session")
def postgres():
    started, finished = queue.Queue(), threading.Event()

    async def host(folder):
        async with AsyncExitStack() as running:
            with patch.multiple(postgres_cluster, **THROWAWAY):
                server = await running.enter_async_context(embedded_server(folder))
            postgres = Postgres(server.url, server.binaries)
            async with open_database(postgres.create("migrated")) as database:
                await database.connect()
                await migrate(database)
            started.put(postgres)
            await trio.to_thread.run_sync(finished.wait)

    def run(folder):
        try:
            trio.run(host, folder)
        except BaseException as error:
            started.put(error)

    with tempfile.TemporaryDirectory(prefix="leadline-tests-", dir=_memory_folder()) as folder:
        thread = threading.Thread(target=run, args=[Path(folder)])
        thread.start()
        try:
            if isinstance(server := started.get(timeout=120), BaseException):
                raise server
            yield server
        finally:
            finished.set()
            thread.join()


@pytest.fixture
def empty_url(postgres):
    with postgres.scratch("template0") as url:
        yield url


@pytest.fixture
def database_url(postgres):
    with postgres.scratch("migrated") as url:
        yield url


@pytest.fixture
async def database(database_url):
    async with open_database(database_url) as database:
        await database.connect()
        yield database


def one_page(params):
    """Three businesses of their own for each search."""
    return [business(f"{params['query']} {number}") for number in range(3)]


@pytest.fixture
async def stage(database, tmp_path):
    """For bulk work. Set ``stage.provider.answer`` to change what is found."""
    async with fake_provider(one_page) as provider:
        yield Stage(database, tmp_path, provider)


@pytest.fixture
async def chat(stage):
    """The same stage, with a WAHA."""
    async with fake_waha() as stage.waha:
        yield stage


@pytest.fixture(autouse=True)
def logs():
    """Every log entry of the test, as a dictionary. They are printed too, for when it fails."""
    entries = []

    def keep(_logger, _level, entry):
        entries.append(dict(entry))
        return entry

    processors = structlog.processors
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            processors.add_log_level,
            processors.format_exc_info,
            keep,
            structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback),
        ],
        # Not whatever sys.stdout is later: a command that runs in this process swaps it.
        logger_factory=structlog.WriteLoggerFactory(sys.stdout),
    )
    yield entries
    structlog.reset_defaults()

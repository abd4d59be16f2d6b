"""The processes of a run: a Postgres, and daemons that are started again whenever they end."""

import math
import random
import signal
import socket
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import psutil
import trio
from attrs import frozen

from nursery_tasks.database.embedded import embedded_server
from nursery_tasks.database.migrate import migrate
from nursery_tasks.database.pool import open_database
from nursery_tasks.database.postgres_cluster import DATA_FOLDER
from nursery_tasks.database.postgres_socket import DATABASE, PORT, USER, socket_folder
from nursery_tasks.runtime.nurseries import open_helpers
from tests.chaos.checker import Exit
from tests.chaos.crm import Hooks, open_hooks
from tests.chaos.disks import small_disk
from tests.chaos.load import SlowProvider
from tests.chaos.relay import open_relay
from tests.fakes.harness import ADMIN, Stage, eventually, settings_of
from tests.fakes.process import PATIENCE, Daemon
from tests.fakes.waha import fake_waha
from tests.fakes.wire import serve_on_wire

_DISK_MEGABYTES = {"database": 768, "daemons": 16}
_SECOND_SIGNAL_AFTER = 4
_READY_SECONDS = 300  # Postgres may be frozen for much of it.


class Server:
    """A Postgres that the daemons know only by its URL."""

    def __init__(self, folder):
        self.busy = trio.Lock()
        self.folder = folder
        self._running = AsyncExitStack()

    async def start(self):
        self.url = (await self._running.enter_async_context(embedded_server(self.folder))).url
        pid = (self.folder / DATA_FOLDER / "postmaster.pid").read_text().split()[0]
        self.postmaster = psutil.Process(int(pid))

    async def stop(self):
        await self._running.aclose()

    async def connect(self):
        return await trio.open_unix_socket(socket_folder(self.folder / DATA_FOLDER) / f".s.PGSQL.{PORT}")


class Machine:
    """One daemon and its service manager."""

    def __init__(self, environment, folder, link):
        self.busy = trio.Lock()
        self.address = environment["HTTP_LISTEN"]
        self.link = link  # to Postgres
        self.lives = []
        self.exits = []
        self._environment = environment
        self._folder = folder
        self._signalled = None
        self._retired = False

    @property
    def daemon(self):
        return self.lives[-1]

    async def run(self, task_status):
        while not self._retired:
            async with Daemon.start(self._environment, self._folder, wait_ready=False) as daemon:
                self.lives.append(daemon)
                if len(self.lives) == 1:
                    task_status.started()
                code = await daemon.wait_exit(math.inf)
            self.exits.append(
                Exit(self._signalled, code, daemon.entries[-1]["event"] if daemon.lines else "")
            )
            self._signalled = None

    async def wait_ready(self):
        def ready():
            return len(self.lives) > len(self.exits) and self.daemon.logged("Ready.")

        try:
            await eventually(ready, "a daemon to be ready", _READY_SECONDS)
        except AssertionError as error:
            error.add_note(f"Its last exits: {self.exits[-2:]}")
            raise

    async def end(self, number):
        ended, process = len(self.exits), self.daemon.process
        self._signalled = number.name
        process.send_signal(number)
        with trio.move_on_after(_SECOND_SIGNAL_AFTER):
            await process.wait()
        process.send_signal(number)
        await eventually(lambda: len(self.exits) > ended, f"a daemon to obey {number.name}", PATIENCE)

    async def retire(self):
        await self.wait_ready()
        self._retired = True
        await self.end(signal.SIGTERM)


@frozen
class World:
    stage: Stage
    server: Server
    machines: list[Machine]
    hooks: Hooks
    daemons_disk: Path  # their state and their temporary files
    lease: float
    stretch: float


def _free_address():
    """Below the ports that the kernel hands out, or a connection might take it while its daemon is down."""
    for port in random.sample(range(10_000, 30_000), 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return f"127.0.0.1:{port}"
    raise OSError("No port is free.")


def _environment(stage, hooks, link, own_folder):
    """Only where things are, and who may order: the shortcuts of other tests stay out."""
    return {
        "DATABASE_URL": f"postgresql://{USER}@127.0.0.1:{link.port}/{DATABASE}?sslmode=disable",
        "STATE_DIRECTORY": own_folder / "state",
        "TMPDIR": own_folder,
        "HTTP_LISTEN": _free_address(),
        "EXTERNAL_API_URL": stage.provider.url,
        "SCRAPER_API_KEY": stage.provider.key,
        "WHATSAPP_GATEWAY": "waha",
        "WHATSAPP_URL": stage.waha.url,
        "WHATSAPP_API_KEY": stage.waha.key,
        "WEBHOOKS_ALLOW_HOSTS": hooks.host,
        "ADMINS": f"+{ADMIN}",
        "ACCESS": "open",
    }


@asynccontextmanager
async def open_world(folder, source, daemons, call_seconds, timing, *, small_disks):
    """Ready daemons that run the code in *source*. Whatever still runs when the block ends is stopped."""
    async with AsyncExitStack() as stack:
        for name, megabytes in _DISK_MEGABYTES.items():
            (folder / name).mkdir()
            if small_disks:
                stack.enter_context(small_disk(folder / name, megabytes))
        server = Server(folder / "database")
        stack.push_async_callback(server.stop)
        await server.start()
        database = await stack.enter_async_context(open_database(server.url))
        await database.connect()
        await migrate(database)
        provider = SlowProvider(call_seconds)
        provider.wire = await stack.enter_async_context(serve_on_wire(provider))
        stage = Stage(database, folder, provider, await stack.enter_async_context(fake_waha()))
        hooks = await stack.enter_async_context(open_hooks())
        machines = []
        for number in range(daemons):
            (own_folder := folder / "daemons" / str(number)).mkdir()
            link = await stack.enter_async_context(open_relay(server.connect))
            given = _environment(stage, hooks, link, own_folder) | timing.settings | {"PYTHONPATH": source}
            machines.append(Machine({name: str(value) for name, value in given.items()}, folder, link))
        helpers = await stack.enter_async_context(open_helpers())
        for machine in machines:
            await helpers.start(machine.run)
        for machine in machines:
            await machine.wait_ready()
        await stage.waha.wait_connected()
        lease = settings_of(**timing.settings).lease_seconds
        yield World(stage, server, machines, hooks, folder / "daemons", lease, timing.stretch)


def processes_in(folder):
    """Daemons, Postgres and their children all work inside the run's folder, even once orphaned."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(folder):
                found.append(f"{process.pid} {process.name()}")
    return found

"""The whole tree. It starts from the top and stops from the bottom."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import structlog

from config.settings import Settings
from daemon.branches import Branches, Role
from daemon.identity import holder_name
from daemon.signals import Stop, Stopped, unless_stopped
from daemon.supervisor import Finish, Supervisor
from nursery_tasks.database.embedded import embedded_server
from nursery_tasks.database.pool import open_database

log = structlog.get_logger()

HAND_BACK_SECONDS = 5
FLUSH_SECONDS = 30
CLOSE_SECONDS = 2


@asynccontextmanager
async def open_tree(settings: Settings, stop: Stop, role: Role) -> AsyncIterator[Branches]:
    """Everything runs inside the block. Leaving it is the drain. Raises ``Stopped`` on an early signal."""
    async with Supervisor(stop) as tree:
        if (url := settings.database_url) is None:
            postgres = await tree.enter_async_context(embedded_server(settings.state_directory))
            await tree.layer("embedded Postgres", {"postgres": postgres.keep_running})
            url = postgres.url
        database = await tree.enter_async_context(open_database(url))
        branches = Branches(
            settings, database, tree.enter_context(holder_name(settings.state_directory)), role
        )
        branches.restarts = tree.restarts
        await unless_stopped(stop, branches.load)

        await tree.layer("clients", {}, Finish(branches.close, CLOSE_SECONDS))
        await tree.layer("coordination", branches.coordination())
        await tree.layer("WhatsApp sockets", branches.sockets())
        await tree.layer(
            "send pumps", branches.send_pumps(), Finish(branches.flush_pumps, FLUSH_SECONDS, patient=True)
        )
        await tree.layer("inbox", branches.inbox())
        await tree.layer(
            "work",
            branches.work(),
            Finish(branches.finish_work, settings.drain_seconds, patient=True),
            Finish(branches.workers.hand_back, HAND_BACK_SECONDS),
        )
        await tree.layer("intake", branches.intake())
        yield branches


async def run_daemon(settings: Settings, stop: Stop) -> None:
    with suppress(Stopped):
        async with open_tree(settings, stop, Role()):
            log.info("Ready.")
            await stop.requested.wait()
    log.info("Goodbye.")

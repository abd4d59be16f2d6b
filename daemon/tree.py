"""The whole tree. It starts from the top and stops from the bottom."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import structlog

from config.settings import Settings
from daemon.branches import Branches, Role
from daemon.garbage import ShortCollections
from daemon.identity import holder_name
from daemon.layers import Services
from daemon.observe.health import Health, Phase
from daemon.observe.heartbeat import Heartbeat
from daemon.observe.systemd import report_to_systemd
from daemon.signals import Stop, Stopped, until
from daemon.supervisor import Finish, Supervisor
from nursery_tasks.database.embedded import embedded_server
from nursery_tasks.database.pool import open_database
from nursery_tasks.runtime.nurseries import open_helpers

log = structlog.get_logger()

HAND_BACK_SECONDS = 5
FLUSH_SECONDS = 30
CLOSE_SECONDS = 1


@asynccontextmanager
async def open_tree(settings: Settings, stop: Stop, role: Role) -> AsyncIterator[Branches]:
    """Everything runs inside the block. Leaving it is the drain. Raises ``Stopped`` on an early signal."""
    async with Supervisor(stop) as tree:
        health = Health()
        watchers: Services = {"systemd": partial(report_to_systemd, os.environ, health)}
        if settings.http_listen and not role.terminal:
            from daemon.web.api.routes import api_route
            from daemon.web.console.routes import console_route
            from daemon.web.endpoints import http_service
            from daemon.web.webhook import webhook_routes

            routes = [
                *webhook_routes(settings, health),
                api_route(settings, health),
                console_route(settings, health),
            ]
            watchers["HTTP"] = tree.enter_context(http_service(settings.http_listen, health, routes))
        await tree.layer("watchers", watchers)
        if (url := settings.database_url) is None:
            postgres = await tree.enter_async_context(embedded_server(settings.state_directory))
            await tree.layer("embedded Postgres", {"postgres": postgres.keep_running})
            url = postgres.url
        database = await tree.enter_async_context(open_database(url, settings.pool_size))
        holder = tree.enter_context(holder_name(settings.state_directory))
        branches = health.branches = Branches(settings, database, holder, role)
        tree.callback(setattr, health, "branches", None)  # HTTP outlives the database.
        if not await until(stop.requested, branches.load):
            raise Stopped

        layers, heartbeat = branches.layers(), Heartbeat(health, database)
        flush = Finish(branches.instances.flush, FLUSH_SECONDS, patient=True)
        drain = Finish(branches.finish_work, settings.drain_seconds, patient=True)
        await tree.layer("clients", {}, Finish(branches.close, CLOSE_SECONDS), Finish(heartbeat.leave, 0.5))
        await tree.layer("coordination", layers.coordination | {"heartbeat": heartbeat.run})
        await tree.layer("WhatsApp bridges", layers.bridges)
        await tree.layer("WhatsApp sockets", layers.sockets)
        await tree.layer("send pumps", layers.send_pumps, flush)
        await tree.layer("inbox", layers.inbox)
        await tree.layer("work", layers.work, drain, Finish(branches.hand_back, HAND_BACK_SECONDS))
        await tree.layer("intake", layers.intake)
        health.enter(Phase.RUNNING)
        yield branches
        health.enter(Phase.DRAINING)


async def run_daemon(settings: Settings, stop: Stop) -> None:
    with suppress(Stopped):
        async with open_helpers() as helpers, open_tree(settings, stop, Role()):
            helpers.start_soon(ShortCollections().run, name="garbage")
            log.info("Ready.")
            await stop.requested.wait()
    log.info("Goodbye.")

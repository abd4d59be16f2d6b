"""What ``HTTP_LISTEN`` serves. It answers from before the database is there until the drain is over."""

import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import structlog
import trio
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from daemon.branches import Branches
from daemon.observe.health import Health, Phase
from daemon.startup import Unavailable
from daemon.web.server import quiet_config, serve_app
from nursery_tasks.database.named_lease import Service
from nursery_tasks.database.pool import DatabaseAway
from nursery_tasks.reports.overview import Overview, read_overview
from nursery_tasks.runtime import metrics

log = structlog.get_logger()

_DATABASE_SECONDS = 3
_READ_SECONDS = 30


@contextmanager
def http_service(
    address: tuple[str, int], health: Health, routes: Sequence[BaseRoute] = ()
) -> Iterator[Service]:
    """Binds at once, so that a port in use stops the start with its cause."""
    host, port = address
    try:
        listening = socket.create_server(address, family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"HTTP_LISTEN: cannot listen on {host}, port {port}: {error.strerror}") from None

    async def serve() -> None:
        config = quiet_config(f"fd://{os.dup(listening.fileno())}")  # Hypercorn closes what it is given.
        config.read_timeout = _READ_SECONDS
        await serve_app(Endpoints(health, routes).app, config)

    with listening:
        log.info("Listening for HTTP.", host=host, port=listening.getsockname()[1])
        yield serve


class Endpoints:
    def __init__(self, health: Health, routes: Sequence[BaseRoute]) -> None:
        self._health = health
        # However many ask, they take one of the pool's connections.
        self._asking = trio.Lock()
        self.app = Starlette(
            routes=[
                Route("/healthz", self._alive),
                Route("/readyz", self._ready),
                Route("/metrics", self._metrics),
                *routes,
            ]
        )

    async def _alive(self, _request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def _ready(self, _request: Request) -> Response:
        health = self._health
        if health.branches and health.phase is Phase.RUNNING:
            with trio.move_on_after(_DATABASE_SECONDS), suppress(DatabaseAway):
                async with self._asking:
                    await health.branches.database.execute("SELECT")
                return PlainTextResponse(f"{health.summary()}\n")
            return PlainTextResponse("The database does not answer.\n", 503)
        return PlainTextResponse(f"{health.summary()}\n", 503)

    async def _metrics(self, _request: Request) -> Response:
        branches, overview = self._health.ready_branches(), None
        if branches:
            with trio.move_on_after(_DATABASE_SECONDS), suppress(DatabaseAway):
                async with self._asking:
                    overview = await read_overview(branches.database, branches.settings)
        body = generate_latest(metrics.REGISTRY) + generate_latest(_gauges(branches, overview))
        return Response(body, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _gauges(branches: Branches | None, overview: Overview | None) -> CollectorRegistry:
    """What holds now. The depths are the whole database's, so every daemon reports the same ones."""
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"leadline_{name}", meaning, labels, registry=registry)

    gauge("database_up", "Whether the database answered this scrape.").set(overview is not None)
    if branches is None or overview is None:
        return registry
    gauge("chat_owner", "Whether this daemon owns the chat side.").set(branches.chat_lease.held)
    gauge("provider_paused", "Whether the provider is paused.").set(bool(overview.provider.closed_because))
    gauge("order_limit", "Orders that may run at once.").set(overview.controls.limit)
    orders = gauge("orders", "Open orders.", "state")
    orders.labels("running").set(overview.orders.running)
    orders.labels("waiting").set(overview.orders.waiting)
    queries = gauge("queries", "Open bulk queries.", "state")
    for state in ("queued", "processing", "retrying"):
        queries.labels(state).set(getattr(overview.bulk, state))
    up = gauge("whatsapp_up", "Whether the instance's link works.", "whatsapp")
    outbox = gauge("outbox", "Messages yet to be sent.", "whatsapp", "state")
    for instance in overview.instances:
        up.labels(instance.name).set(instance.link == "working")
        for state in ("waiting", "active", "delayed"):
            outbox.labels(instance.name, state).set(getattr(instance.queue, state))
    return registry

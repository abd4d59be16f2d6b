"""Serving an ASGI app on this machine alone, for the demo's sample provider and for tests."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from hypercorn.config import Config
from hypercorn.trio import serve

from nursery_tasks.nurseries import open_helpers


@asynccontextmanager
async def serve_on_loopback(app: Any, port: int = 0) -> AsyncIterator[str]:
    """Serve *app* on 127.0.0.1 and yield its base URL. Leaving cuts off whatever is in flight.

    The app gets no lifespan events. An error from the ``with`` body comes out as itself, not in a group.
    """
    config = Config()
    config.bind = [f"127.0.0.1:{port}"]
    config.backlog = 2048
    # A server that closes an idle connection races with the client that is about to reuse it.
    config.keep_alive_timeout = 3600
    config.keep_alive_max_requests = 2**31
    config.errorlog = logging.getLogger(__name__)
    config.errorlog.setLevel(logging.ERROR)
    async with open_helpers() as nursery:
        urls = await nursery.start(partial(serve, _without_lifespan(app), config, mode="asgi"))
        yield urls[0]


def _without_lifespan(app: Any) -> Any:
    """Hypercorn's Trio worker crashes on an app that returns at once from ``lifespan``."""

    async def wrapped(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "lifespan":
            await app(scope, receive, send)
            return
        for step in ("startup", "shutdown"):
            await receive()
            await send({"type": f"lifespan.{step}.complete"})

    return wrapped

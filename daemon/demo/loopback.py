"""Serving an ASGI app on this machine alone, for the demo's sample provider and for tests."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from daemon.web.server import quiet_config, serve_app
from nursery_tasks.runtime.nurseries import open_helpers


@asynccontextmanager
async def serve_on_loopback(app: Any) -> AsyncIterator[str]:
    """Serve *app* on 127.0.0.1 and yield its base URL."""
    config = quiet_config("127.0.0.1:0")
    config.backlog = 2048
    # A server that closes an idle connection races with the client that is about to reuse it.
    config.keep_alive_timeout = 3600
    config.keep_alive_max_requests = 2**31
    async with open_helpers() as nursery:
        urls = await nursery.start(serve_app, app, config)
        yield urls[0]

"""Serving an ASGI app inside the tree."""

import logging
from typing import Any

import trio
from hypercorn.config import Config
from hypercorn.trio import serve
from starlette.requests import Request


def quiet_config(bind: str) -> Config:
    config = Config()
    config.bind = [bind]
    config.include_server_header = False
    config.errorlog = logging.getLogger("http")
    config.errorlog.setLevel(logging.ERROR)
    return config


async def serve_app(
    app: Any, config: Config, task_status: trio.TaskStatus[list[str]] = trio.TASK_STATUS_IGNORED
) -> None:
    """Serve until cancelled, which cuts off whatever is in flight. The app gets no lifespan events."""

    async def without_lifespan(scope: Any, receive: Any, send: Any) -> None:
        # Hypercorn's Trio worker crashes on an app that returns at once from lifespan.
        if scope["type"] != "lifespan":
            await app(scope, receive, send)
            return
        for step in ("startup", "shutdown"):
            await receive()
            await send({"type": f"lifespan.{step}.complete"})

    await serve(without_lifespan, config, mode="asgi", task_status=task_status)


async def read_body(request: Request, limit: int) -> bytes | None:
    """None when it is too large. Counted as it comes, since a chunked body declares no length."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)

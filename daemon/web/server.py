"""Serving an ASGI app inside the tree."""

import logging
import re
from typing import Any
from urllib.parse import quote

import trio
from hypercorn.config import Config
from hypercorn.trio import serve
from starlette.requests import Request
from starlette.responses import Response

from nursery_tasks.files.document import Document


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


def download(document: Document, status: int = 200) -> Response:
    ascii_name = re.sub(r"[^A-Za-z0-9._-]", "_", document.name)
    disposition = f"attachment; filename=\"{ascii_name}\"; filename*=UTF-8''{quote(document.name, safe='')}"
    return Response(document.content, status, {"Content-Disposition": disposition}, document.media_type)

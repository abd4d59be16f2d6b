"""A webhook receiver, which checks each signature with the ``standardwebhooks`` package."""

from contextlib import asynccontextmanager

from attrs import frozen
from standardwebhooks import Webhook
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from daemon.demo.loopback import serve_on_loopback
from nursery_tasks.runtime.wakeup import Changes
from tests.fakes.wire import wait_until


@frozen
class Posted:
    path: str
    headers: dict
    body: bytes

    @property
    def id(self):
        return self.headers["webhook-id"]

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver:
    """Set ``answer`` to an async function from a ``Posted`` to a response."""

    def __init__(self):
        self.url = ""
        self.posted = []
        self.answer = None
        self._changes = Changes()

    async def wait_posted(self, count, path="/hook"):
        await wait_until(self._changes, lambda: len(self.at(path)) >= count, f"{count} posts to {path}")
        return self.at(path)

    def at(self, path):
        return [one for one in self.posted if one.path == path]

    async def take(self, request):
        self.posted.append(posted := Posted(request.url.path, dict(request.headers), await request.body()))
        self._changes.announce()
        return (self.answer and await self.answer(posted)) or Response()


@asynccontextmanager
async def fake_receiver():
    receiver = Receiver()
    app = Starlette(routes=[Route("/{path:path}", receiver.take, methods=["GET", "POST"])])
    async with serve_on_loopback(app) as receiver.url:
        yield receiver

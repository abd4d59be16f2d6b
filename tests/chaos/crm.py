"""The programs at the other end: one that calls the API of either daemon, and one that takes webhooks."""

from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from itertools import cycle
from urllib.parse import urlsplit

import httpx
import trio
from standardwebhooks import WebhookVerificationError
from starlette.responses import Response

from nursery_tasks.webhooks.endpoints import add_endpoint
from nursery_tasks.webhooks.options import Options
from tests.chaos.checker import Post
from tests.chaos.relay import open_relay
from tests.fakes.harness import settings_of
from tests.fakes.receiver import fake_receiver

_ANSWER_SECONDS = 5
_CHECKED_EVENTS = ["order.finished", "order.failed", "leads.added", "balance.low"]
_HANG_SECONDS = 60  # Longer than a daemon waits.


async def call_api(machines, key, method, path, **request):
    """Asks each of *machines* in turn until one has an answer other than 503."""
    headers = {"Authorization": f"Bearer {key}"} | request.pop("headers", {})
    async with httpx.AsyncClient(
        headers=headers, timeout=_ANSWER_SECONDS, verify=False, trust_env=False
    ) as api:
        for machine in cycle(machines):
            with suppress(httpx.TransportError):
                answer = await api.request(method, f"http://{machine.address}/api/v1{path}", **request)
                if answer.status_code != 503:
                    return answer
            await trio.sleep(0.3)
    raise AssertionError("There is no machine to ask.")


class Hooks:
    """Every post that reached the receiver, and whether it was accepted."""

    def __init__(self, relay):
        self.host = f"127.0.0.1:{relay.port}"
        self.posts = []
        self._relay = relay
        self._secrets = {}
        self._faults = []
        self._unmet = []

    async def add(self, database, client, *, each=False):
        path = f"/{client or ''}"
        settings, options = (
            settings_of(WEBHOOKS_ALLOW_HOSTS=self.host),
            Options(f"http://{self.host}{path}", _CHECKED_EVENTS, each=each),
        )
        self._secrets[path] = (await add_endpoint(database, settings, client, options)).secret

    @contextmanager
    def failing(self, fault):
        """*fault* is "500", "hang" or "drop". If no post meets it in time, the next one does."""
        before = len(self.posts)
        self._faults.append(fault)
        try:
            yield
        finally:
            self._faults.remove(fault)
        if len(self.posts) == before:
            self._unmet.append(fault)

    async def answer(self, posted):
        fault = self._faults[-1] if self._faults else self._unmet.pop() if self._unmet else None
        try:
            causes = _causes_of(posted.verified(self._secrets[posted.path]))
        except WebhookVerificationError:
            causes = None
        self.posts.append(Post(posted.path[1:] or None, posted.id, causes, accepted=not fault))
        if fault == "hang":
            await trio.sleep(_HANG_SECONDS)
        if fault == "drop":
            # Other endpoints lose their connections too, perhaps just as they are told that all is well.
            self._relay.cut()
        return Response(status_code=500 if fault else 200)


def _causes_of(event):
    kind, data = event["type"], event["data"]
    if kind == "leads.added":
        return tuple((data["client"], kind, lead["name"]) for lead in data.get("leads", [data]))
    return ((data["client"], kind, data.get("id")),)


@asynccontextmanager
async def open_hooks():
    async with fake_receiver() as receiver:
        connect = partial(trio.open_tcp_stream, "127.0.0.1", urlsplit(receiver.url).port)
        async with open_relay(connect) as relay:
            hooks = Hooks(relay)
            receiver.answer = hooks.answer
            yield hooks

"""The Cloud API under the gateway contract.

In the product the webhook hands its events to Postgres. Here it hands them to ``listen``, where the contract
looks for them. The contract's hidden ids have no country, so one is added on the way in and taken off again.
"""

from contextlib import aclosing, asynccontextmanager
from types import SimpleNamespace

from attrs import evolve
from starlette.applications import Starlette

from daemon.demo.loopback import serve_on_loopback
from daemon.web.webhook import Endpoint
from nursery_tasks.whatsapp.gateway import Inbound, Status
from nursery_tasks.whatsapp.gateways.cloud.graph import Cloud
from tests.fakes.cloud import XLSX, FakeCloud, envelope, fake_cloud


def with_country(id):
    return f"US.{id}" if id.endswith("@lid") else id


def without_country(id):
    return id.removeprefix("US.")


class ContractMeta(FakeCloud):
    async def say(self, sender, *words, disappearing=False, **details):
        return await super().say(with_country(sender), *words, **details)

    async def push_raw(self, frame):
        await self.deliver(frame if isinstance(frame, bytes) else frame.encode())

    async def ack(self, sent, level):
        assert level == -1
        await self.deliver(self.status(sent.id, "failed", 131026))

    async def drop_sockets(self):
        await self.go_down()

    def _accept(self, number, chat, body):
        return super()._accept(number, without_country(chat), body)


class ContractCloud(Cloud):
    def __init__(self, listeners, url, token, number_id, **options):
        super().__init__(url, token, number_id, **options)
        self._listeners, self._number_id = listeners, number_id

    async def listen(self, emit):
        self._listeners.append(listener := (self._number_id, emit))
        try:
            await super().listen(emit)
        finally:
            self._listeners.remove(listener)

    async def send(self, message):
        return await super().send(evolve(message, chat=with_country(message.chat)))


class CloudDriver:
    shows_aliases = replies_to_the_phone = True
    finds_own_messages = False
    document_type = XLSX
    lacks = {  # noqa: RUF012
        "history": "Meta keeps no history; it repeats the webhook instead",
        "groups": "the Cloud API is used for private chats alone",
        "live pins": "Meta passes on no live location",
        "echoes": "Meta reports no own messages, stories or channels",
        "frames": "an oversized webhook is refused by HTTP status",
        "look-ups": "Meta has no look-ups, and shows typing only in answer to a message",
    }

    def __init__(self, server):
        self.server = server
        self._listeners = []

    def gateway(self, *, key=None, instance="default", quick_pings=False, quick_sends=False):
        options = {"check_seconds": 0.05} | ({"answer_seconds": 0.5} if quick_pings else {})
        options |= {"send_seconds": 3} if quick_sends else {}
        server = self.server
        return aclosing(ContractCloud(self._listeners, server.url, key or server.key, instance, **options))

    async def log_out(self):
        self.server.numbers["default"] = "DISCONNECTED"

    async def push_unknown_event(self):
        await self.server.deliver(envelope("default", "account_update"))

    async def take(self, items):
        for number, item in items:
            if isinstance(item, Inbound):
                aliases = tuple(map(without_country, item.aliases))
                item = evolve(item, chat=without_country(item.chat), aliases=aliases)
            for listening_to, emit in self._listeners:
                if number in (listening_to, ""):
                    await emit(item.ack if isinstance(item, Status) else item)
        return True


@asynccontextmanager
async def cloud_driver():
    async with fake_cloud(("default", "second"), ContractMeta) as server:
        driver = CloudDriver(server)
        secrets = SimpleNamespace(verify_token=server.verify_token, app_secret=server.app_secret)
        webhook = Endpoint(Cloud.webhook(secrets), driver.take)
        async with serve_on_loopback(Starlette(routes=webhook.routes)) as url:
            server.listen = url.removeprefix("http://")
            yield driver


cloud_driver.lacks = CloudDriver.lacks  # A skip inside a Trio test loses its reason, so it is decided before.

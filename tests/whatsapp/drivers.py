"""What the gateway contract needs from each gateway's stand-in. To add a gateway, add to ``DRIVERS``."""

import math
from contextlib import aclosing, asynccontextmanager
from functools import partial

import trio

from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.whatsapp.gateway import GatewayError, LinkChange
from nursery_tasks.whatsapp.gateways.waha import Waha
from tests.fakes.waha import ENGINES, fake_waha
from tests.fakes.wire import PATIENCE
from tests.whatsapp.builtin_driver import builtin_driver
from tests.whatsapp.cloud_driver import cloud_driver
from tests.whatsapp.evolution_driver import EVOLUTION_DRIVERS


class WahaDriver:
    """``server`` offers say, sent, tries, typing, phones, groups, ack, fail_sends, push_raw, drop_sockets,
    deafen_sockets, go_down, come_up and key, as the WAHA stand-in does."""

    def __init__(self, server):
        self.server = server
        self.shows_aliases = server.engine != "WEBJS"
        self.finds_own_messages = server.engine != "WEBJS"

    def gateway(self, *, key=None, instance="default", quick_pings=False, quick_sends=False):
        options = {"ping_seconds": 0.01, "answer_seconds": 0.5} if quick_pings else {}
        options |= {"send_seconds": 3} if quick_sends else {}
        return aclosing(Waha(self.server.url, key or self.server.key, instance, **options))

    async def log_out(self):
        await self.server.set_status("FAILED")

    async def push_unknown_event(self):
        await self.server.push_raw('{"event": "poll.vote", "session": "default", "payload": {}}')


@asynccontextmanager
async def waha_driver(engine):
    async with fake_waha(engine=engine, sessions=("default", "second")) as server:
        yield WahaDriver(server)


DRIVERS = {f"waha-{engine.lower()}": partial(waha_driver, engine) for engine in ENGINES}
DRIVERS["builtin"] = builtin_driver
DRIVERS |= EVOLUTION_DRIVERS
DRIVERS["cloud"] = cloud_driver


class Heard:
    """The events of one ``listen``, then the error that ended it."""

    def __init__(self, channel):
        self._channel = channel
        self.first = None

    async def next(self):
        with trio.fail_after(PATIENCE):
            return await self._channel.receive()

    async def error(self):
        while not isinstance(event := await self.next(), GatewayError):
            assert isinstance(event, LinkChange), event
        return event


@asynccontextmanager
async def listening(gateway, buffer=math.inf):
    """Listen in the background, from the first event or error on."""
    send, receive = trio.open_memory_channel(buffer)

    async def listen():
        try:
            await gateway.listen(send.send)
        except GatewayError as error:
            await send.send(error)

    async with open_helpers() as nursery:
        nursery.start_soon(listen)
        heard = Heard(receive)
        heard.first = await heard.next()
        yield heard

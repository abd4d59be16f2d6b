"""The Evolution stand-in, as the gateway contract drives it."""

from contextlib import aclosing, asynccontextmanager
from functools import partial

from nursery_tasks.whatsapp.gateways.evolution.gateway import Evolution
from tests.fakes.evolution import TYPES, event_frames, fake_evolution


class EvolutionDriver:
    replies_to_the_phone = True
    proves_unsent = False
    shows_aliases = True
    document_type = TYPES["xlsx"]

    def __init__(self, server):
        self.server = server
        self.finds_own_messages = server.version == "2.4"

    def gateway(self, *, key=None, instance="default", quick_pings=False, quick_sends=False):
        options = {"ping_seconds": 0.01, "answer_seconds": 1} if quick_pings else {}
        options |= {"send_seconds": 3} if quick_sends else {}
        return aclosing(Evolution(self.server.url, key or self.server.key, instance, **options))

    async def log_out(self):
        await self.server.set_state("close")

    async def push_unknown_event(self):
        [frame] = event_frames("/", "poll.vote", {"instance": "default", "data": {}})
        await self.server.push_raw(
            frame if self.server.global_events else frame.replace("42", "42/default,", 1)
        )


@asynccontextmanager
async def evolution_driver(version, global_events):
    async with fake_evolution(
        version, instances=("default", "second"), global_events=global_events
    ) as server:
        yield EvolutionDriver(server)


EVOLUTION_DRIVERS = {
    "evolution-2.3": partial(evolution_driver, "2.3", global_events=False),
    "evolution-2.4-global": partial(evolution_driver, "2.4", global_events=True),
}

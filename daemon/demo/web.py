"""Runs the demo of the console, on a sample agency."""

import socket
from decimal import Decimal
from functools import partial

from attrs import evolve

from daemon.branches import Role
from daemon.demo.agency import SampleAgency
from daemon.demo.samples import open_samples
from daemon.demo.whatsapp import INSTANCE, SampleWhatsApp
from daemon.signals import Stop, until
from daemon.terminal_chat import input_lines
from daemon.tree import open_tree
from nursery_tasks.clients.console_sessions import LINK_MINUTES, console_origin, create_link

_ADVICE = f"It works once, within {LINK_MINUTES} minutes. Press Enter for another link. Ctrl+C ends the demo."


async def run_web_demo(stop: Stop) -> None:
    whatsapp = SampleWhatsApp()
    async with open_samples() as (settings, provider):
        print("Setting up sample clients, and running their orders...", flush=True)
        settings = evolve(
            settings,
            http_listen=_free_address(),
            gateway="waha",
            instances=(INSTANCE,),
            admins=("12025550100@c.us",),
            price_per_call=Decimal("0.002"),
            daily_limit=20,
            max_attempts=2,
            retry_delay=0.05,
            handover_minutes=600,
            drain_seconds=0,
        )
        async with open_tree(settings, stop, Role(gateways={INSTANCE: whatsapp})) as branches:
            agency = SampleAgency(branches.database, settings, provider, whatsapp)
            await until(stop.requested, partial(_hand_out_links, agency))
            await stop.requested.wait()


async def _hand_out_links(agency: SampleAgency) -> None:
    async def print_link() -> None:
        link = await create_link(agency.database, console_origin(agency.settings), "the demo")
        print(f"\n{link.url}\n\n{_ADVICE}", flush=True)

    await agency.set_up()
    await print_link()
    async for _ in input_lines():
        await print_link()


def _free_address() -> tuple[str, int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return "127.0.0.1", probe.getsockname()[1]

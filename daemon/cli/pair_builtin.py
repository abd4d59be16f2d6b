"""What ``leadline pair`` does around linking for the built-in gateway: it sees that a bridge runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import trio
import typer

from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.whatsapp.gateway import GatewayError
from nursery_tasks.whatsapp.gateways.builtin import wire
from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin
from nursery_tasks.whatsapp.gateways.builtin.host import BridgeError
from nursery_tasks.whatsapp.gateways.builtin.process import POLL_SECONDS
from nursery_tasks.whatsapp.gateways.pairing import Step

START_SECONDS = 45.0
# A phone goes on sending keys to a device that it has just linked.
LINGER_SECONDS = 10.0


@asynccontextmanager
async def running_bridge(gateway: Builtin) -> AsyncIterator[None]:
    """The daemon's bridge, or one of our own until the block ends. Raises ``BridgeError``."""
    bridge = gateway.bridge
    if not bridge.packages.installed:
        await bridge.host.check_node()
        typer.echo(f"Installing Baileys from npm into {bridge.host.folder}. One of its packages is GPL-3.0.")
        await bridge.packages.install()
        # A waiting daemon goes first, which spares the new link a change of bridges.
        await trio.sleep(4 * POLL_SECONDS)
    async with open_helpers() as helpers:
        helpers.start_soon(bridge.run)
        was_linked = await _settled(gateway) is Step.LINKED
        yield
        if bridge.ours and not was_linked:
            typer.echo("Letting the phone finish ...")
            await trio.sleep(LINGER_SECONDS)


async def why_unlinked(gateway: Builtin) -> str:
    with suppress(GatewayError):
        return wire.why_closed(await gateway.status())
    return ""


async def _settled(gateway: Builtin) -> Step:
    """Only WhatsApp's answer shows whether a saved login still works."""
    with trio.move_on_after(START_SECONDS):
        while True:
            with suppress(GatewayError):
                if (step := await gateway.pairing_step()) is not Step.STARTING:
                    return step
            await trio.sleep(POLL_SECONDS / 5)
    raise BridgeError(await why_unlinked(gateway) or f"The bridge did not answer in {START_SECONDS:g} s")

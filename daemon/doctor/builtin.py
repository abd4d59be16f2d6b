"""Checks the built-in gateway. It starts no bridge, which would log in to WhatsApp."""

from daemon.doctor.finding import Finding
from nursery_tasks.whatsapp.gateway import GatewayError, LinkState
from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin
from nursery_tasks.whatsapp.gateways.builtin.host import BridgeError
from nursery_tasks.whatsapp.gateways.builtin.wire import read_link


async def check_builtin(gateway: Builtin) -> Finding:
    bridge = gateway.bridge
    pair = f"Run `leadline pair --instance {bridge.instance}`."
    try:
        node = await bridge.host.check_node()
        has_login = bridge.has_login
    except BridgeError as error:
        cause, _, fix = str(error).partition(". ")
        return Finding("fail", f"{cause}.", f"{fix}.")
    try:
        link = read_link(await gateway.status())
    except GatewayError:
        if not has_login:
            return Finding("fail", "No phone is linked.", pair)
        return Finding("warn", "A login is saved, but no bridge is running to try it.", "Start the daemon.")
    if link.state is LinkState.WORKING:
        return Finding("ok", f"A phone is linked. Node is {node}.")
    fix = pair if link.state is LinkState.UNPAIRED else "Try again soon, and check this machine's network."
    return Finding("fail", f"Not working: {link.detail.partition(';')[0]}.", fix)

"""The check of a gateway."""

from daemon.doctor.builtin import check_builtin
from daemon.doctor.cloud import check_cloud
from daemon.doctor.finding import Finding
from nursery_tasks.whatsapp.gateway import Gateway, KeyRejected
from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin
from nursery_tasks.whatsapp.gateways.cloud.graph import Cloud
from nursery_tasks.whatsapp.gateways.evolution.gateway import Evolution
from nursery_tasks.whatsapp.gateways.evolution.stream import SocketOff
from nursery_tasks.whatsapp.gateways.pairing import Pairable, Step


async def check_gateway(gateway: Gateway, instance: str) -> Finding:
    """Only asks. Opening the event stream could take messages away from the daemon."""
    if isinstance(gateway, Cloud):
        return await check_cloud(gateway)
    if isinstance(gateway, Builtin):
        return await check_builtin(gateway)
    if not isinstance(gateway, Pairable):
        return Finding("skip", "This gateway has no check.")
    try:
        step = await gateway.pairing_step()
        if isinstance(gateway, Evolution):
            await gateway.try_socket()
    except SocketOff:
        return Finding("fail", "It offers no WebSocket.", "Start Evolution with WEBSOCKET_ENABLED=true.")
    except KeyRejected:
        return Finding("fail", "It rejected the key.", "Set WHATSAPP_API_KEY to the gateway's own API key.")
    if step is Step.LINKED:
        return Finding("ok", "A phone is linked.")
    if step is Step.STARTING:
        return Finding("fail", "Its session is still starting.", "Try again soon, or read the gateway's log.")
    return Finding("fail", "No phone is linked.", f"Run `leadline pair --instance {instance}`.")

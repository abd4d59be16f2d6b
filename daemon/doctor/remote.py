"""Checks of the provider and the gateway."""

from urllib.parse import urlsplit

import trio

from config.settings import Settings
from daemon.doctor.builtin import check_builtin
from daemon.doctor.cloud import check_cloud
from daemon.doctor.finding import Finding
from nursery_tasks.net.http_client import port_of, proxy_for
from nursery_tasks.places.place import Search
from nursery_tasks.places.sources.provider import AccountRefused, Provider
from nursery_tasks.whatsapp.gateway import Gateway, KeyRejected
from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin
from nursery_tasks.whatsapp.gateways.cloud.graph import Cloud
from nursery_tasks.whatsapp.gateways.evolution.gateway import Evolution
from nursery_tasks.whatsapp.gateways.evolution.stream import SocketOff
from nursery_tasks.whatsapp.gateways.pairing import Pairable, Step

_TRIAL_SEARCH = Search(text="coffee in Denver, CO", country="us", limit=1)


async def reach_provider(settings: Settings) -> Finding:
    url = urlsplit(settings.provider_url)
    url = (proxy := proxy_for(url)) or url
    await (await trio.open_tcp_stream(url.hostname or "", port_of(url))).aclose()
    who = f"{'The proxy ' if proxy else ''}{url.hostname}:{port_of(url)}"
    return Finding("ok", f"{who} takes connections. To test the key, add --spend-a-call.")


async def call_provider(settings: Settings) -> Finding:
    provider = Provider(settings)
    try:
        records = await provider.call(_TRIAL_SEARCH)
    except AccountRefused as refusal:
        slower = "Wait, or check your plan's quota. API_CALL_DELAY slows the daemon's calls."
        fix = slower if refusal.throttled else "Check SCRAPER_API_KEY, and your credit at the provider."
        return Finding("fail", str(refusal), fix)
    finally:
        await provider.aclose()
    if not records:
        return Finding("warn", "The call worked, but found nothing.", "Check the provider's status.")
    return Finding("ok", "One call was made, and it found businesses.")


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

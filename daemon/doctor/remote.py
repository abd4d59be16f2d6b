"""Checks of the provider."""

from urllib.parse import urlsplit

import trio

from config.settings import Settings
from nursery_tasks.net.http_client import port_of, proxy_for
from nursery_tasks.places.sources.provider import Provider
from nursery_tasks.places.sources.source import AccountRefused, Search
from nursery_tasks.runtime.finding import Finding

_TRIAL_SEARCH = Search("coffee in Denver, CO", country="us", limit=1)


async def reach_provider(settings: Settings) -> Finding:
    url = urlsplit(settings.provider_url)
    url = (proxy := proxy_for(url)) or url
    await (await trio.open_tcp_stream(url.hostname or "", port_of(url))).aclose()
    who = f"{'The proxy ' if proxy else ''}{url.hostname}:{port_of(url)}"
    return Finding("ok", f"{who} takes connections. To test the key, add --spend-a-call.")


async def call_provider(settings: Settings) -> Finding:
    provider = Provider(settings)
    try:
        found = await provider.search(_TRIAL_SEARCH)
    except AccountRefused as refusal:
        slower = "Wait, or check your plan's quota. API_CALL_DELAY slows the daemon's calls."
        fix = slower if refusal.throttled else "Check SCRAPER_API_KEY, and your credit at the provider."
        return Finding("fail", str(refusal), fix)
    finally:
        await provider.aclose()
    if not found.places:
        return Finding("warn", "The call worked, but found nothing.", "Check the provider's status.")
    return Finding("ok", "One call was made, and it found businesses.")

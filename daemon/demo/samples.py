"""What both demos run on. They read none of the operator's settings, so they can touch nothing real."""

import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from config.settings import Settings
from daemon.demo import sites
from daemon.demo.loopback import serve_on_loopback
from daemon.demo.provider import PATH, SampleProvider


@asynccontextmanager
async def open_samples() -> AsyncIterator[tuple[Settings, SampleProvider]]:
    """The sample provider and websites, and settings that lead to them and to a throw-away database."""
    print(
        "Leadline demo: the real daemon on a throw-away database. The businesses are invented samples.",
        flush=True,
    )
    provider = SampleProvider(key := secrets.token_hex())
    with tempfile.TemporaryDirectory(prefix="leadline-demo-") as folder:
        async with serve_on_loopback(provider.app) as url, serve_on_loopback(sites.app) as sites_url:
            trio.socket.set_custom_hostname_resolver(
                sites.EveryNameLeadsHere(int(sites_url.rpartition(":")[2]))
            )
            settings = Settings(
                samples=True,
                state_directory=Path(folder),
                provider_url=url + PATH,
                provider_key=key,
                drain_seconds=2,
                find_emails=True,
                emails_allow_hosts=(sites.HOSTS,),
                webhooks_allow_hosts=(sites.CRM,),
            )
            yield settings, provider

"""Reads businesses' websites for their e-mail addresses. One reader serves the whole process."""

import math
import re

import structlog
import trio
from attrs import evolve

from config.settings import Settings
from nursery_tasks.emails.client import Client, Commons, Limits
from nursery_tasks.emails.failure import Failure
from nursery_tasks.emails.fetcher import Fetcher
from nursery_tasks.emails.findings import Blank, Findings
from nursery_tasks.emails.visit import Visit
from nursery_tasks.net.dialler import Dialler
from nursery_tasks.net.guard import Guard
from nursery_tasks.net.urls import Url, parse_url
from nursery_tasks.places.websites import clean_website

log = structlog.get_logger()

_SCHEME = re.compile(r"[a-z][a-z0-9+-]*:(?!\d)", re.IGNORECASE)


class Reader:
    def __init__(self, settings: Settings, limits: Limits | None = None) -> None:
        self._commons = Commons(Dialler(Guard(settings.emails_allow_hosts)), limits or Limits())
        self._fetcher = Fetcher(decoding=settings.emails_decode)
        self._reading: set[trio.CancelScope] = set()

    async def read(self, url: str, seconds: float = math.inf) -> Findings:
        """Never raises for what a site does. When time runs out, returns what it has found by then.

        If the host stays busy with other reads, the blank is NOT_READ and temporary. A reading that
        *seconds* cut short is temporary too, even with an address: a later page may hold a better one.
        """
        await trio.lowlevel.checkpoint()
        if not url.strip():
            return Findings(blank=Blank.NO_WEBSITE)
        if not (listed := _listed_url(url)):
            return Findings(blank=Blank.NOT_PUBLIC, detail="Not an http or https address")
        client = Client(self._commons)
        visit = Visit(self._fetcher, client, listed)
        limits = self._commons.limits
        # The client keeps to the limits itself. This also bounds the wait for the parser.
        with trio.move_on_after(min(seconds, limits.site + limits.waiting + 1)) as scope:
            self._reading.add(scope)
            try:
                await visit.run()
            except Exception:
                # One odd site must not end the branch that reads all the others.
                log.exception("Reading a site failed.", site=listed.site)
                visit.failures.append(Failure(Blank.UNREACHABLE, "The reader failed", temporary=True))
            finally:
                self._reading.discard(scope)
                with trio.CancelScope(shield=True):
                    await client.aclose()
        if scope.cancelled_caught:
            visit.failures.append(Failure(Blank.NOT_READ, "Stopped before the end", temporary=True))
            return evolve(visit.findings(), temporary=True)
        return visit.findings()

    async def aclose(self) -> None:
        """Reads still under way return what they have. No connection outlives its read."""
        for scope in self._reading:
            scope.cancel()
        await trio.lowlevel.checkpoint()


def _listed_url(text: str) -> Url | None:
    text = clean_website(text) or text.strip()
    if _SCHEME.match(text):
        return parse_url(re.sub(r"(?i)\A(https?):/+", r"\1://", text))
    if "@" in text.partition("/")[0]:
        return None
    text = text.lstrip("/")
    url = parse_url(f"https://{text}")
    return url if url and url.port == 443 else parse_url(f"http://{text}")

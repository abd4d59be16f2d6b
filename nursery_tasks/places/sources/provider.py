"""One call to the Maps provider, and what its answer means."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import structlog
import trio

from config.settings import Settings
from nursery_tasks.net.http_client import HttpClient, HttpFailure, Reply
from nursery_tasks.places.place import Gap, Search
from nursery_tasks.places.sources.records import read_usual_reply
from nursery_tasks.runtime import metrics
from nursery_tasks.runtime.cpu_turns import wait_own_turn
from nursery_tasks.runtime.text import one_line, redact

log = structlog.get_logger()

_MAX_RETRY_AFTER = 3600
_MAX_REASON = 300
_MAX_LOGGED_REPLY = 100_000
_ABOUT_THE_ACCOUNT = re.compile(
    r"rate.?limit|too many requests|quota|not subscribed|unauthori[sz]ed"
    r"|(insufficient|not enough|no|out of|low)( \w+)? (credits?|balance|funds)"
    r"|(credits?|balance) (is |are )?(exhausted|spent|exceeded)"
    r"|(invalid|wrong|expired|missing|incorrect)[ \w-]{0,12}key"
    r"|key (is )?(invalid|expired|missing|not valid)",
    re.IGNORECASE,
)


class SearchFailed(Exception):
    """The text is what ``api_status`` shows."""


class AccountRefused(SearchFailed):
    """Throttling, a rejected key or spent credit: no search would have worked."""

    def __init__(self, reason: str, *, throttled: bool, retry_after: float) -> None:
        super().__init__(reason)
        self.throttled = throttled
        self.retry_after = retry_after


class Provider:
    local = False
    credit = "Google Maps listings, through the Maps provider"

    def __init__(self, settings: Settings) -> None:
        headers = {"scraper-key": settings.provider_key}
        host = urlsplit(settings.provider_url).hostname or ""
        rapidapi = host.endswith(".rapidapi.com")
        if rapidapi:
            headers |= {"x-rapidapi-key": settings.provider_key, "x-rapidapi-host": host}
        # A page wider than the host allows would skip results, since the offset moves by the width asked.
        self.page_size = settings.page_size or (20 if rapidapi else 150)
        self._http = HttpClient(settings.provider_url, headers, seconds=settings.provider_timeout)
        self._secrets = settings.secrets()
        self._debug = settings.debug

    async def call(self, search: Search) -> list[object]:
        """The provider's records, unread. Raises ``SearchFailed``."""
        began, outcome = trio.current_time(), "abandoned"
        try:
            records = await self._call(search)
            outcome = "ok"
        except SearchFailed as failure:
            outcome = "refused" if isinstance(failure, AccountRefused) else "failed"
            raise
        finally:
            metrics.PROVIDER_CALLS.labels(outcome).inc()
            metrics.PROVIDER_SECONDS.observe(trio.current_time() - began)
        return records

    async def _call(self, search: Search) -> list[object]:
        try:
            reply = await self._http.request("GET", params=parameters(search))
        except HttpFailure as failure:
            raise SearchFailed(one_line(redact(str(failure), self._secrets), _MAX_REASON)) from None
        if self._debug:
            body = reply.body[:_MAX_LOGGED_REPLY].decode(errors="replace")
            log.debug(f"The provider answered {reply.status}.", response=body)
        # The answer is paid for, so not even a drain drops it now.
        with trio.CancelScope(shield=True):
            await wait_own_turn()
        return read_reply(reply, self._secrets)

    async def explain(self, search: Search) -> Gap | None:
        return None

    async def aclose(self) -> None:
        await self._http.aclose()


def parameters(search: Search) -> dict[str, str | int | float]:
    given = {
        "query": search.text,
        "lat": search.latitude,
        "lng": search.longitude,
        "country": search.country,
        "lang": "en",
        "limit": search.limit,
        "offset": search.offset,
        "zoom": search.zoom,
    }
    return {name: value for name, value in given.items() if value is not None}


def read_reply(reply: Reply, secrets: list[str]) -> list[object]:
    if reply.ok and (records := read_usual_reply(reply.body)) is not None:
        return records
    body = reply.json()
    fields = body if isinstance(body, dict) else {}
    if reply.ok and str(fields.get("status")).lower() == "ok":
        if isinstance(data := fields.get("data"), list):
            return data
        raise SearchFailed("The provider said ok but sent no list of businesses")
    said = next((str(fields[name]) for name in ("message", "error", "detail") if fields.get(name)), "")
    if said:
        message = said
    elif not reply.ok:
        message = reply.body[:4096].decode(errors="replace") or "no message"
    else:
        message = f"status {fields.get('status')}" if fields else "a reply that is not the expected JSON"
    message = one_line(redact(message, secrets), _MAX_REASON)
    reason = f"The provider answered: {message}" if reply.ok else f"API Error {reply.status}: {message}"
    if reply.status in (401, 402, 403, 429) or (
        reply.status < 500 and _ABOUT_THE_ACCOUNT.search(said[:1000])
    ):
        retry_after = read_retry_after(reply.headers.get("retry-after", ""), time.time())
        raise AccountRefused(reason, throttled=reply.status == 429, retry_after=retry_after)
    raise SearchFailed(reason)


def read_retry_after(header: str, now: float) -> float:
    wait = 0.0
    with suppress(ValueError, OverflowError):
        is_seconds = re.fullmatch(r"[0-9]+(\.[0-9]+)?", header)
        wait = float(header) if is_seconds else parsedate_to_datetime(header).timestamp() - now
    return min(max(wait, 0), _MAX_RETRY_AFTER)

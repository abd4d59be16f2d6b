"""One call to the Maps provider, and what its answer means."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import structlog
import trio
from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.pool import Database
from nursery_tasks.net.http_client import HttpClient, HttpFailure, Reply
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.places.sources.listing import Listing, place_of
from nursery_tasks.places.sources.source import (
    AccountRefused,
    Found,
    Search,
    SearchFailed,
    Source,
    Traits,
)
from nursery_tasks.runtime.cpu_turns import wait_own_turn
from nursery_tasks.runtime.payloads import Records, structure
from nursery_tasks.runtime.text import one_line, redact

log = structlog.get_logger()

_MAX_RETRY_AFTER = 3600
_MAX_REASON = 300
# A search lists a few hundred businesses at most, each of about a hundred values.
_MAX_RECORDS = 5000
_MAX_VALUES = 1_000_000
_MAX_LOGGED_REPLY = 100_000
_ABOUT_THE_ACCOUNT = re.compile(
    r"rate.?limit|too many requests|quota|not subscribed|unauthori[sz]ed"
    r"|(insufficient|not enough|no|out of|low)( \w+)? (credits?|balance|funds)"
    r"|(credits?|balance) (is |are )?(exhausted|spent|exceeded)"
    r"|(invalid|wrong|expired|missing|incorrect)[ \w-]{0,12}key"
    r"|key (is )?(invalid|expired|missing|not valid)",
    re.IGNORECASE,
)


@frozen
class _Answer:
    status: str | None = None
    data: Records | None = None
    # Each host words its errors in another of these, as text or as an object.
    message: Any = None
    error: Any = None
    detail: Any = None


class Provider(Source):
    name = "provider"
    traits = Traits("Google Maps listings, through the Maps provider")

    def __init__(self, settings: Settings, database: Database | None = None) -> None:
        headers = {"scraper-key": settings.provider_key}
        host = urlsplit(settings.provider_url).hostname or ""
        rapidapi = host.endswith(".rapidapi.com")
        if rapidapi:
            headers |= {"x-rapidapi-key": settings.provider_key, "x-rapidapi-host": host}
        # A page wider than the host allows would skip results, since the offset moves by the width asked.
        self.page_size = settings.page_size or (20 if rapidapi else 150)
        self.bulk_page_size = settings.page_size or 0
        self._http = HttpClient(settings.provider_url, headers, seconds=settings.provider_timeout)
        self._secrets = settings.secrets()
        self._debug = settings.debug

    async def search(self, search: Search) -> Found:
        try:
            reply = await self._http.request("GET", params=parameters(search))
        except HttpFailure as failure:
            raise SearchFailed(one_line(redact(str(failure), self._secrets), _MAX_REASON)) from None
        if self._debug:
            body = reply.body[:_MAX_LOGGED_REPLY].decode(errors="replace")
            log.debug("The provider answered.", status=reply.status, response=body)
        # The answer is paid for, so not even a drain drops it now.
        with trio.CancelScope(shield=True):
            await wait_own_turn()
        records, country = read_reply(reply, self._secrets), country_code(search.country)
        listings = (structure(record, Listing) for record in records)
        places = [place_of(listing, self.name, country, search.territory) for listing in listings if listing]
        return Found(places, len(records) - len(places))

    async def aclose(self) -> None:
        await self._http.aclose()


def parameters(search: Search) -> dict[str, str | int | float]:
    given = {
        "query": search.text,
        "lat": search.latitude,
        "lng": search.longitude,
        "country": search.country,
        "lang": search.language,
        "limit": search.limit,
        "offset": search.offset,
        "zoom": search.zoom,
    }
    return {name: value for name, value in given.items() if value is not None}


def read_reply(reply: Reply, secrets: list[str]) -> list[object]:
    # Counted before parsing: tiny values take thirty times their size in memory.
    if len(reply.body) > _MAX_VALUES and sum(map(reply.body.count, b",[{")) > _MAX_VALUES:
        raise SearchFailed(f"The provider sent more than {_MAX_VALUES:,} values")
    answer = structure(reply.json(), _Answer) or _Answer()
    if reply.ok and (answer.status or "").lower() == "ok":
        if answer.data is None:
            raise SearchFailed("The provider said ok but sent no list of businesses")
        if len(answer.data) > _MAX_RECORDS:
            raise SearchFailed(f"The provider sent more than {_MAX_RECORDS:,} records")
        return answer.data

    said = str(answer.message or answer.error or answer.detail or "")
    if said:
        message = said
    elif not reply.ok:
        message = reply.body[:4096].decode(errors="replace") or "no message"
    else:
        message = f"status {answer.status}" if answer.status else "a reply that is not the expected JSON"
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

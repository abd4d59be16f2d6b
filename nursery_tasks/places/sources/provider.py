"""The Maps search of scraper.tech, which RapidAPI also sells."""

from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

import trio
from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.pool import Database
from nursery_tasks.net.endpoints import port_of, proxy_for
from nursery_tasks.places.sources.listing import Listing
from nursery_tasks.places.sources.source import Found, Search, SearchFailed, Traits
from nursery_tasks.places.sources.web_source import WebSource
from nursery_tasks.runtime.finding import Finding
from nursery_tasks.runtime.payloads import Records, structure_or_empty


@frozen
class _Answer:
    status: str | None = None
    data: Records | None = None
    # Each host words its errors in another of these, as text or as an object.
    message: Any = None
    error: Any = None
    detail: Any = None


def _rapidapi_host(settings: Settings) -> str | None:
    host = urlsplit(settings.provider_url).hostname or ""
    return host if host.endswith(".rapidapi.com") else None


class Provider(WebSource):
    name = "provider"
    traits = Traits(
        "Google Maps listings, through the Maps provider",
        knows_claimed=True,
        price_per_call=Decimal("0.00015"),
    )

    def __init__(self, settings: Settings, database: Database | None = None) -> None:
        self._rapidapi_host = _rapidapi_host(settings)
        super().__init__(settings)
        self.page_size = self.page_size_with(settings)
        self.bulk_page_size = settings.page_size or 0

    @classmethod
    def page_size_with(cls, settings: Settings) -> int:
        # A page wider than the host allows would skip results, since the offset moves by the width asked.
        return settings.page_size or (20 if _rapidapi_host(settings) else 150)

    async def search(self, search: Search) -> Found:
        asked = {
            "query": search.text,
            "lat": search.latitude,
            "lng": search.longitude,
            "country": search.country,
            "lang": search.language,
            "limit": search.limit,
            "offset": search.offset,
            "zoom": search.zoom,
        }
        reply = await self._call(self._http, params=asked)
        answer = structure_or_empty(reply.json(), _Answer)
        if not reply.ok or (answer.status or "").lower() != "ok":
            said = answer.message or answer.error or answer.detail
            raise self._failure(reply, said or (reply.ok and answer.status and f"status {answer.status}"))
        if answer.data is None:
            raise SearchFailed("The provider said ok but sent no list of businesses")
        return self._found(search, answer.data, Listing, lambda listing: listing)

    def _headers(self) -> dict[str, str]:
        key, host = self._settings.provider_key, self._rapidapi_host
        return {"scraper-key": key} | ({"x-rapidapi-key": key, "x-rapidapi-host": host} if host else {})

    async def _check(self, spend_a_call: bool) -> Finding:
        return await (self._try_a_search() if spend_a_call else self._check_account())

    async def _check_account(self) -> Finding:
        """It has no call that is free."""
        url = urlsplit(self._url)
        url = (proxy := proxy_for(url)) or url
        await (await trio.open_tcp_stream(url.hostname or "", port_of(url))).aclose()
        who = f"{'The proxy ' if proxy else ''}{url.hostname}:{port_of(url)}"
        return Finding("ok", f"{who} takes connections. To test the key, add --spend-a-call.")

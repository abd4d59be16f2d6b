"""What the paid sources share: the call, its bounds, the classes of failure, and the check of an account."""

import re
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import aclosing
from decimal import Decimal
from typing import ClassVar, TypeVar
from urllib.parse import urlsplit

import structlog
import trio

from config.settings import Settings
from config.sources import SOURCE_KINDS
from nursery_tasks.database.pool import Database
from nursery_tasks.net.http_client import HttpClient, HttpFailure, Reply, read_retry_after
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.places.sources.listing import Listing, place_of
from nursery_tasks.places.sources.source import AccountRefused, Found, Search, SearchFailed, Source
from nursery_tasks.runtime.cpu_turns import wait_own_turn
from nursery_tasks.runtime.finding import Finding
from nursery_tasks.runtime.payloads import structure
from nursery_tasks.runtime.text import one_line, redact

log = structlog.get_logger()
T = TypeVar("T")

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
_TRIAL_SEARCH = Search("coffee in Denver, CO", country="us", limit=1)


class WebSource(Source):
    account_path: ClassVar[str] = ""  # where the balance is, beside the endpoint

    def __init__(self, settings: Settings, database: Database | None = None) -> None:
        self._settings = settings
        self._secrets = settings.secrets()
        self._url, account_url = addresses(
            settings.provider_url, SOURCE_KINDS[self.name].endpoint, self.account_path
        )
        self._http, self._account = (
            HttpClient(url, self._headers(), seconds=settings.provider_timeout)
            for url in (self._url, account_url)
        )

    @classmethod
    async def check(cls, settings: Settings, database: Database | None, *, spend_a_call: bool) -> Finding:
        async with aclosing(cls(settings)) as source:
            try:
                return await source._check(spend_a_call)
            except AccountRefused as refusal:
                slower = "Wait, or check your plan's quota. API_CALL_DELAY slows the daemon's calls."
                fix = (
                    slower if refusal.throttled else "Check SCRAPER_API_KEY, and your credit at the provider."
                )
                return Finding("fail", str(refusal), fix)

    async def aclose(self) -> None:
        await self._http.aclose()
        await self._account.aclose()

    def _headers(self) -> dict[str, str]:
        return {}

    @abstractmethod
    async def _check_account(self) -> Finding:
        """Whatever can be learnt for nothing."""

    async def _check(self, spend_a_call: bool) -> Finding:
        account = await self._check_account()
        if not spend_a_call or account.status == "fail":
            return account
        return await self._try_a_search(f"{account.detail} ")

    async def _try_a_search(self, known: str = "") -> Finding:
        if not (await self.search(_TRIAL_SEARCH)).places:
            return Finding(
                "warn", f"{known}The call worked, but found nothing.", "Check the provider's status."
            )
        return Finding("ok", f"{known}One call was made, and it found businesses.")

    def _balance(self, left: float | None, wording: str) -> Finding:
        host = urlsplit(self._url).hostname
        if left is None:
            return Finding("warn", f"{host} gave no balance.", "To test the key, add --spend-a-call.")
        detail = f"{host} accepts the key. Balance: {wording.format(left)}."
        return Finding("ok", detail) if left > 0 else Finding("fail", detail, "Add credit at the provider.")

    async def _call(
        self,
        http: HttpClient,
        *,
        params: Mapping[str, str | int | float | None] | None = None,
        json: object = None,
    ) -> Reply:
        """A GET, or with *json* a POST. Parameters that are None are left out."""
        given = {name: value for name, value in (params or {}).items() if value is not None}
        try:
            reply = await http.request("GET" if json is None else "POST", params=given, json=json)
        except HttpFailure as failure:
            raise SearchFailed(self._safe(str(failure))) from None
        if self._settings.debug:
            body = redact(reply.body[:_MAX_LOGGED_REPLY].decode(errors="replace"), self._secrets)
            log.debug("The provider answered.", status=reply.status, response=body)
        # The answer is paid for, so not even a drain drops it now.
        with trio.CancelScope(shield=True):
            await wait_own_turn()
        # Counted before parsing: tiny values take thirty times their size in memory.
        if len(reply.body) > _MAX_VALUES and sum(map(reply.body.count, b",[{")) > _MAX_VALUES:
            raise SearchFailed(f"The provider sent more than {_MAX_VALUES:,} values")
        return reply

    def _found(
        self,
        search: Search,
        records: list[object],
        kind: type[T],
        translate: Callable[[T], Listing | None],
        *,
        cost: Decimal | None = None,
        last: bool = False,
    ) -> Found:
        """*translate* gives None for what is rightly no business, such as an advertisement."""
        if len(records) > _MAX_RECORDS:
            raise SearchFailed(f"The provider sent more than {_MAX_RECORDS:,} records", cost=cost)
        country = country_code(search.country)
        read = [one for record in records if (one := structure(record, kind))]
        listings = filter(None, map(translate, read))
        places = [place_of(listing, self.name, country, search.territory) for listing in listings]
        return Found(places, len(records) - len(read), cost, last)

    def _failure(
        self, reply: Reply, said: object, *, meaning: int | None = None, cost: Decimal | None = None
    ) -> SearchFailed:
        """*meaning* is the HTTP status that the error stands for, where the reply's own does not tell."""
        said, status = str(said or ""), meaning or reply.status
        unworded = (
            "a reply that is not the expected JSON"
            if reply.ok
            else reply.body[:4096].decode(errors="replace")
        )
        message = self._safe(said or unworded or "no message")
        reason = f"The provider answered: {message}" if reply.ok else f"API Error {reply.status}: {message}"
        if status in (401, 402, 403, 429) or (status < 500 and _ABOUT_THE_ACCOUNT.search(said[:1000])):
            retry_after = read_retry_after(reply.headers.get("retry-after", ""), time.time())
            return AccountRefused(reason, throttled=status == 429, retry_after=retry_after)
        return SearchFailed(reason, cost=cost)

    def _safe(self, text: str) -> str:
        return one_line(redact(text, self._secrets), _MAX_REASON)


def addresses(given: str, usual: str, account_path: str) -> tuple[str, str]:
    """Of the search and of the account. *given* replaces the *usual* endpoint, or only its host."""
    url, usual_path = urlsplit(given or usual), urlsplit(usual).path
    path = url.path if url.path.strip("/") else usual_path or url.path
    root = path.removesuffix(usual_path) if path.endswith(usual_path) else ""
    return url._replace(path=path).geturl(), url._replace(path=root + account_path).geturl()


def map_view(search: Search) -> str | None:
    """As Google writes it, but for the @."""
    if search.latitude is None or search.longitude is None:
        return None
    return f"{_degrees(search.latitude)},{_degrees(search.longitude)},{min(max(search.zoom, 3), 21)}z"


def _degrees(value: float) -> str:
    """At most seven decimals, and never an exponent."""
    return format(Decimal(repr(round(float(value), 7))), "f")

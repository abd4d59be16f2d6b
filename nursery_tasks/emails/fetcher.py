"""From a URL to a page: redirects are followed, and robots.txt is asked before every hop."""

from collections.abc import Callable
from functools import partial

import trio
from attrs import evolve
from w3lib.encoding import html_to_unicode

from nursery_tasks.emails import robots
from nursery_tasks.emails.client import MAX_BYTES, Client, Reply
from nursery_tasks.emails.failure import Failure
from nursery_tasks.emails.findings import Blank
from nursery_tasks.emails.links import is_listing
from nursery_tasks.emails.page import Page, read_page
from nursery_tasks.emails.parsing import Parser
from nursery_tasks.net.urls import Url, parse_url

_MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_SMALL_BYTES = 4096
_CHALLENGE = b"Just a moment..."


class Listing(Failure):
    def __init__(self, url: Url) -> None:
        super().__init__(Blank.SOCIAL_ONLY, f"A page on {url.site}")
        self.url = url


class Missing(Failure):
    """The site answers, but has no such page."""


class Fetcher:
    def __init__(self, *, decoding: bool) -> None:
        self._decoding = decoding
        self._rules = robots.RulesCache()
        self.parser = Parser()

    async def fetch(
        self, client: Client, url: Url, within: Callable[[Url], bool] = lambda _: True
    ) -> tuple[Page, bool]:
        """The page, and whether all of it came. A redirect to where *within* is false is not followed."""
        for _ in range(_MAX_REDIRECTS + 1):
            if not within(url):
                raise Missing(Blank.UNREACHABLE, "A redirect leaves the site")
            if is_listing(url):
                raise Listing(url)
            if not await self._is_allowed(client, url):
                raise Failure(Blank.ROBOTS, "robots.txt forbids the page")
            reply = await client.get(url)
            if reply.status in _REDIRECTS:
                url = _redirect(reply, url)
                continue
            if reply.status == 503 and _CHALLENGE in reply.body(_SMALL_BYTES):
                raise Failure(Blank.BLOCKED, "A challenge page")
            _check(reply)
            page = await self.parser.run(partial(self._read, reply, url), small=False)
            if page.is_challenge:
                raise Failure(Blank.BLOCKED, "A challenge page")
            if page.forward in (None, url) or page.sightings:
                return page, not reply.cut_short
            url = page.forward or url
        raise Missing(Blank.UNREACHABLE, "Too many redirects")

    def _read(self, reply: Reply, url: Url, pause: Callable[[], None]) -> Page:
        body = reply.body()
        pause()
        content_type = reply.headers.get("content-type", "")
        # Without the line end, a page that ends in "<meta" makes the decoder panic, which is no Exception.
        source = html_to_unicode(content_type, body + b"\n", url=str(url))[1]
        is_script = "javascript" in content_type.lower()
        if reply.cut_short or len(body) >= MAX_BYTES:  # The cut may have made acme.co of acme.com.
            source = source[: source.rfind('"' if is_script else "<") + 1]
        if is_script:
            source = "<script>" + source.replace("</", "<\\/")
        return read_page(source, url, decoding=self._decoding, pause=pause)

    async def _is_allowed(self, client: Client, url: Url) -> bool:
        await client.wait_turn(url)  # Whoever had the turn may have fetched the rules.
        rules = self._rules.get(url.origin, trio.current_time())
        if rules is None:
            rules = await self._fetch_rules(client, url)
        return await self.parser.run_unpaused(
            partial(robots.allows, rules, str(url)), small=len(rules) <= _SMALL_BYTES
        )

    async def _fetch_rules(self, client: Client, page: Url) -> str:
        url = evolve(page, target="/robots.txt")
        origins = []
        rules = ""  # also after too many redirects, which count as no file
        for _ in range(_MAX_REDIRECTS + 1):
            if url.target == "/robots.txt":
                origins.append(url.origin)
            reply = await client.get(url, any_type=True)
            if reply.status in _REDIRECTS:
                url = _redirect(reply, url)
                if is_listing(url):  # A domain that only forwards to a profile has no rules of its own.
                    break
                continue
            if reply.status == 429 or "cf-mitigated" in reply.headers:
                _check(reply)
            if reply.status >= 500:
                raise Failure(Blank.ROBOTS, f"robots.txt gave HTTP {reply.status}", temporary=True)
            if reply.status < 300:
                if reply.cut_short:
                    raise Failure(Blank.UNREACHABLE, "robots.txt did not arrive whole", temporary=True)
                body = reply.body(robots.MAX_BYTES)
                rules = await self.parser.run_unpaused(
                    partial(robots.parse_rules, body), small=len(body) <= _SMALL_BYTES
                )
            break
        for origin in origins:
            self._rules.put(origin, rules, trio.current_time())
        return rules


def _redirect(reply: Reply, url: Url) -> Url:
    if "location" not in reply.headers:
        raise Missing(Blank.UNREACHABLE, "A redirect leads nowhere")
    if target := parse_url(reply.headers["location"], url):
        return target
    raise Failure(Blank.NOT_PUBLIC, "A redirect leads to no http or https address")


def _check(reply: Reply) -> None:
    detail = f"HTTP {reply.status}"
    if "cf-mitigated" in reply.headers:
        raise Failure(Blank.BLOCKED, "A challenge page")
    if reply.status in (401, 403, 406, 429, 451):
        raise Failure(Blank.BLOCKED, detail, temporary=reply.status == 429)
    if reply.status >= 500 or reply.status == 408:
        raise Failure(Blank.UNREACHABLE, detail, temporary=True)
    if reply.status >= 300:
        raise Missing(Blank.UNREACHABLE, detail)
    if not reply.is_text:
        raise Missing(Blank.NONE_PUBLISHED, "Not a web page")

"""One site: which pages are read, and what they come to."""

from functools import partial

from attrs import evolve

from nursery_tasks.emails.choice import choose, is_last_resort
from nursery_tasks.emails.client import Client
from nursery_tasks.emails.failure import Failure, NoConnection
from nursery_tasks.emails.fetcher import Fetcher, Listing, Missing
from nursery_tasks.emails.findings import Address, Blank, Findings
from nursery_tasks.emails.links import Kind, is_shortener, root_of, social_profile
from nursery_tasks.emails.page import MAX_SOCIALS, Page
from nursery_tasks.net.urls import USUAL_PORTS, Url
from nursery_tasks.places.domains import owned_domain

_MAX_PAGES = 5
# A second page of a kind comes this many kinds later than the first.
_SETBACK = 3.5
_WORTH_READING = (Kind.CONTACT, Kind.IMPRINT, Kind.TEAM)  # even when there is a good address
_FEW_SIGHTINGS = 20


class Visit:
    """``findings`` is right at any moment, so ``run`` may be cut short."""

    def __init__(self, fetcher: Fetcher, client: Client, listed: Url) -> None:
        self._fetcher = fetcher
        self._client = client
        self._listed = listed
        self._home = listed
        self._pages: list[tuple[Kind, Page]] = []
        self._addresses: tuple[Address, ...] = ()
        self._tried: dict[tuple[str, str], Kind] = {}
        self.failures: list[Failure] = []

    async def run(self) -> None:
        try:
            await self._read_listed()
        except Failure as failure:
            self.failures.append(failure)
            # The rules may shut the listed page and still open the contact page.
            if failure.blank is not Blank.ROBOTS or failure.temporary:
                return
        for _ in range(_MAX_PAGES - 1):
            if not (following := self._next()):
                return
            kind, url, is_guess = following
            try:
                await self._read(kind, url)
            except Missing:
                continue
            except Failure as failure:
                if not (is_guess or kind is Kind.OTHER) or failure.blank is Blank.NOT_READ:
                    self.failures.append(failure)
                if failure.blank in (Blank.BLOCKED, Blank.NOT_READ):
                    return

    def findings(self) -> Findings:
        pages = [page for _, page in self._pages]
        socials = [profile for page in pages for profile in page.socials]
        for failure in self.failures:
            if isinstance(failure, Listing):
                socials.append(social_profile(failure.url) or str(failure.url))
        contact_pages = [page.url for kind, page in self._pages if kind is Kind.CONTACT]
        contact_pages += [
            url
            for page in pages
            for kind, url in page.links
            if kind is Kind.CONTACT and self._is_inside(url) and self.failures
        ]
        contact_pages += [page.url for page in pages if page.has_form]
        found = Findings(
            self._addresses,
            tuple(dict.fromkeys(socials))[:MAX_SOCIALS],
            contact_page=str(contact_pages[0]) if contact_pages else None,
        )
        if found.best:
            return found
        if self.failures:
            failure = max(self.failures, key=lambda failure: failure.temporary)
            return evolve(found, blank=failure.blank, detail=failure.detail, temporary=failure.temporary)
        if any(page.is_parked for page in pages):
            return evolve(
                found, blank=Blank.NONE_PUBLISHED, detail="The domain is parked, suspended or for sale"
            )
        if any(page.needs_browser for page in pages):
            return evolve(found, blank=Blank.NEEDS_BROWSER)
        has_form = any(page.has_form for page in pages)
        return evolve(found, blank=Blank.FORM_ONLY if has_form else Blank.NONE_PUBLISHED)

    async def _read_listed(self) -> None:
        url = self._listed
        try:
            await self._read(Kind.LISTED, url)
        except NoConnection as failure:
            if url.port != USUAL_PORTS[url.scheme]:
                raise
            scheme = "http" if url.scheme == "https" else "https"
            try:
                await self._read(Kind.LISTED, evolve(url, scheme=scheme, port=USUAL_PORTS[scheme]))
            except NoConnection:
                raise failure from None
        except Missing:
            if url.target == root_of(url) or is_shortener(url):
                raise
            await self._read(Kind.LISTED, evolve(url, target=root_of(url)))  # Listings outlive their pages.

    async def _read(self, kind: Kind, url: Url) -> None:
        self._tried[_key(url)] = kind
        if kind is Kind.LISTED:
            page, is_whole = await self._fetcher.fetch(self._client, url)
            self._home = page.url
        else:
            page, is_whole = await self._fetcher.fetch(self._client, url, self._is_inside)
        self._tried.setdefault(_key(page.url), Kind.LISTED)
        if not is_whole:
            self.failures.append(Failure(Blank.UNREACHABLE, "A page did not arrive whole", temporary=True))
        if any(_key(page.url) == _key(earlier.url) for _, earlier in self._pages):
            return
        self._pages.append((kind, page))
        if page.sightings:
            hosts = {self._listed.host, self._home.host} - {"sites.google.com"}
            self._addresses = await self._fetcher.parser.run(
                partial(choose, self._pages, hosts),
                small=sum(len(page.sightings) for _, page in self._pages) <= _FEW_SIGHTINGS,
            )

    def _next(self) -> tuple[Kind, Url, bool] | None:
        """The page to read next, and whether its address is a guess."""
        if any(page.is_parked for _, page in self._pages):
            return None
        good = {
            found.address
            for found in self._addresses
            if not (found.off_domain or is_last_resort(found.address))
        }
        kinds_tried = list(self._tried.values())
        fresh = [
            (kind, url)
            for _, page in self._pages
            for kind, url in page.links
            if _key(url) not in self._tried
            and not (good and (kind not in _WORTH_READING or kind in kinds_tried))
            and self._is_inside(url)
        ]
        branch = self._home.path.rstrip("/") + "/"
        fresh.sort(
            key=lambda link: (
                link[0] is Kind.OTHER,
                link[0] + _SETBACK * kinds_tried.count(link[0]),
                not link[1].path.startswith(branch),
            )
        )
        if not (good or Kind.CONTACT in kinds_tried or (fresh and fresh[0][0] is not Kind.OTHER)):
            guess = evolve(self._home, target=root_of(self._home) + "contact")
            if _key(guess) not in self._tried:
                return Kind.CONTACT, guess, True
        return (*fresh[0], False) if fresh else None

    def _is_inside(self, url: Url) -> bool:
        home = self._home
        if root_of(home) != "/":
            return url.site == home.site and url.target.startswith(root_of(home))
        is_usual = url.port == home.port or {url.port, home.port} <= set(USUAL_PORTS.values())
        return url.site == home.site or (is_usual and owned_domain(url.host) == owned_domain(home.host))


def _key(url: Url) -> tuple[str, str]:
    return url.site, url.target.rstrip("/")

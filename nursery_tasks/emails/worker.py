"""Works through ``email_scraper_node``, under the same leases, retries and drain as the bulk queries."""

import math
from functools import partial
from uuid import UUID, uuid4

import cattrs
import structlog
import trio
from attrs import define, frozen

from config.settings import Settings
from nursery_tasks.database.batched import Batched
from nursery_tasks.database.controls import Controls
from nursery_tasks.database.leases import RECHECK_SECONDS, LeasedJobs, Leases, retry_wait
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import INDEXING_SECONDS, Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.emails.cache import CachedReader, SiteReading
from nursery_tasks.emails.findings import Blank, Findings
from nursery_tasks.places.websites import clean_website

log = structlog.get_logger()
SQL = load_statements(__file__)

SITES_AT_ONCE = 100
_BUSY_HOST_SECONDS = 300
_GATHER_SECONDS = 0.05  # lets a few more slots come free, to claim for them together


@frozen
class Site:
    id: int
    claim: UUID
    website: str | None
    attempt: int
    was_queued: bool  # not a retry


class SiteLeases(Leases[Site]):
    table = "leadline.sites"

    async def claim(self, at_most: int) -> list[Site]:
        return [Site(*row) for row in await self._take(SQL, uuid4(), at_most)]


@define(eq=False, slots=False)
class SiteWorker:
    _database: Database
    _listener: Listener
    _controls: Controls
    _reader: CachedReader
    _settings: Settings

    def __attrs_post_init__(self) -> None:
        self.jobs = LeasedJobs("site", SiteLeases(self._database, self._settings), self._work, self._settings)
        self._settle = Batched(self._database, SQL["settle"])
        self._arrived = self._listener.subscribe("sites")

    async def adopt_table(self) -> None:
        await self._database.execute("SELECT leadline.adopt_email_table()", timeout=INDEXING_SECONDS)

    async def fetch(self) -> None:
        await self.jobs.keep_filled(self._wait_for_slots, self._arrived)

    async def sweep(self) -> None:
        async def report(rescued: int) -> None:
            if rescued:
                log.warning("Rescued sites whose lease had run out.", rescued=rescued)
                self._arrived.ring()

        await self.jobs.sweep(report)

    async def _wait_for_slots(self) -> int:
        while self._controls.current.paused or self.jobs.active >= SITES_AT_ONCE:
            await self.jobs.slot_freed.wait(RECHECK_SECONDS)
        if self.jobs.active > SITES_AT_ONCE // 2:
            await trio.sleep(_GATHER_SECONDS)
        return SITES_AT_ONCE - self.jobs.active

    async def _work(self, site: Site, slow_part: trio.CancelScope) -> None:
        structlog.contextvars.bind_contextvars(site_id=site.id)
        reading = None
        with slow_part:
            if website := clean_website(site.website or ""):
                reading = await self._reader.read(website)
            else:
                reading = SiteReading(Findings(blank=Blank.NO_WEBSITE))
        settle = partial(self._settle.run, id=site.id, claim=str(site.claim))
        if reading is None:
            await settle(status="auto_queued" if site.was_queued else "auto_error", retry_in=0, refund=True)
            return
        findings = reading.findings
        failed = findings.temporary and not findings.best
        # Waiting behind a chain's other branches is no failure of this one.
        was_tried = findings.blank is not Blank.NOT_READ
        wait = retry_wait(site.attempt, self._settings) if was_tried else _BUSY_HOST_SECONDS
        reason = findings.blank and ": ".join(filter(None, [findings.blank, findings.detail]))
        stored = await settle(
            status="auto_error" if failed else "auto_completed",
            retry_in=None if wait == math.inf else wait,
            refund=not was_tried,
            reason=reason,
            email=findings.best and findings.best.address,
            findings=cattrs.unstructure(findings),
            read_at=reading.at,
        )
        if failed:
            self._arrived.ring()  # The loop may be asleep past this one's next attempt.
        if stored:
            log.info("Read a site.", addresses=len(findings.addresses), reason=reason, attempt=site.attempt)
        else:
            log.info("Dropped the reading of a site that is no longer ours.", attempt=site.attempt)

"""The reader behind its cache, so that a site is not read again for every order that lists it."""

import math
from datetime import UTC, datetime

import cattrs
import structlog
from attrs import Factory, evolve, frozen

from config.settings import Settings
from nursery_tasks.database.batched import Batched
from nursery_tasks.database.pool import Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.emails.findings import REASONS, Blank, Findings
from nursery_tasks.places.place import Place
from nursery_tasks.runtime import metrics

log = structlog.get_logger()
SQL = load_statements(__file__)

FRESH_DAYS = 30


@frozen
class SiteReading:
    findings: Findings
    at: datetime = Factory(lambda: datetime.now(UTC))

    def added_to(self, place: Place) -> Place:
        """Addresses that the source itself listed follow those from the site. Third parties' are left out."""
        findings, best = self.findings, self.findings.best
        own = [found.address for found in findings.addresses if not found.off_domain]
        emails = tuple(dict.fromkeys([*own, *place.emails]))
        if best:
            note = f"{best.method}, {self.at:%Y-%m-%d}"
        else:
            note = "listed by the source" if emails else REASONS[findings.blank or Blank.NONE_PUBLISHED][0]
        page = best.page if best else None if emails else findings.contact_page
        profiles = {
            link.lower().partition("//")[2].removeprefix("www.").rstrip("/") or link: link
            for link in (*findings.socials, *place.socials)
        }
        return evolve(
            place, emails=emails, email_page=page, email_note=note, socials=tuple(profiles.values())
        )


class CachedReader:
    def __init__(self, database: Database, settings: Settings) -> None:
        # Its parsers take time and memory that a daemon without FIND_EMAILS need not spend.
        from nursery_tasks.emails.reader import Reader

        self._look_up = Batched(database, SQL["look_up"])
        self._store = Batched(database, SQL["store"])
        self._reader = Reader(settings)
        self.aclose = self._reader.aclose

    async def read(self, website: str, seconds: float = math.inf) -> SiteReading:
        """After *seconds* at the site, returns what was found by then, which is not reused."""
        if row := await self._look_up.run(website=website, days=FRESH_DAYS):
            metrics.SITES.labels("cached").inc()
            return SiteReading(cattrs.structure(row["findings"], Findings), row["read_at"])
        try:
            findings = await self._reader.read(website, seconds)
        except Exception:
            log.exception("Reading a site crashed.")
            findings = Findings(blank=Blank.UNREACHABLE, detail="the reader crashed", temporary=True)
        metrics.SITES.labels(findings.blank or "found").inc()
        await self._store.run(website=website, findings=cattrs.unstructure(findings))
        return SiteReading(findings)

"""A client's bulk results as leads, with their receipt."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import IO

from attrs import evolve, frozen

from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger.lead import with_reading
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.places.sources.listing import Listing, place_of
from nursery_tasks.places.sources.registry import credit_of
from nursery_tasks.reports.exporting import copy_rows, rows_in
from nursery_tasks.reports.period import Period
from nursery_tasks.runtime.payloads import structure

SQL = load_statements(__file__)

_REASONS = {
    "outside_territory": "outside the territory",
    "no_postcode": "without a postcode",
    "no_website": "without a website",
    "bad_website": "with an unusable website",
    "in_legacy_table": "in an earlier list",
    "duplicate": "already stored",
    "bad_record": "unreadable",
    "suppressed": "on your own list",
    "unfit": "that the importer would refuse",
}


@frozen
class Export:
    client: str
    period: Period
    leads: int
    sources: set[str | None]
    queries: int
    kept: int
    dropped: dict[str, int]
    calls: int
    unfinished: int  # queries that may yet add leads

    @property
    def seen(self) -> int:
        return self.parts.total()

    @property
    def parts(self) -> Counter[str]:
        """What became of the businesses seen. A row that no counted query stored was seen all the same."""
        parts = Counter({"in this file": self.leads})
        for reason, count in self.dropped.items():
            parts[_REASONS.get(reason, reason.replace("_", " "))] += count
        if self.kept > self.leads:
            parts["removed or suppressed since"] = self.kept - self.leads
        return Counter({part: count for part, count in parts.items() if count or part == "in this file"})

    def without(self, unfit: int) -> "Export":
        """Less the leads that an importer's layout left out."""
        dropped = self.dropped | {"unfit": unfit} if unfit else self.dropped
        return evolve(self, leads=self.leads - unfit, kept=self.kept - unfit, dropped=dropped)

    def about(self, now: datetime) -> list[tuple[str, str | int]]:
        uncounted = (
            f"{self.leads - self.kept:,} of the leads are from an earlier run or another worker. "
            "What was dropped beside them is not counted."
        )
        return [
            ("Client", self.client),
            ("Period", str(self.period)),
            ("Made", f"{now:%Y-%m-%d %H:%M %Z}"),
            ("Source", credit_of(self.sources)),
            ("List", f"Partial: {self.unfinished:,} still to search" if self.unfinished else "Finished"),
            ("Queries completed", self.queries),
            ("Provider calls", self.calls),
            ("Businesses seen", self.seen),
            *((f"  {part}", count) for part, count in self.parts.items()),
            *([("Note", uncounted)] if self.leads > self.kept else []),
        ]


async def copy_results(connection: Connection, client: str, period: Period, scratch: IO[bytes]) -> Export:
    """Fill *scratch* for `leads_in`. Needs a transaction of its own."""
    await connection.execute(SQL["one_snapshot"])
    if not await connection.fetchval(SQL["has_results"], client):
        client = await known_tag(connection, client)
    await connection.execute(SQL["open_results"], client, *period.bounds)
    leads, sources = await copy_rows(connection, SQL["next_results"], scratch)
    (receipt,) = await connection.fetch(SQL["receipt"], client, *period.bounds)
    return Export(client, period, leads, sources, **receipt)


def leads_in(scratch: IO[bytes], default_country: str) -> Iterator[Place]:
    """Other workers write these rows too, so they are read as warily as the provider's."""
    for record in rows_in(scratch):
        country = country_code(structure(record["region"], str)) or default_country
        place = place_of(structure(record, Listing) or Listing(), None, country)
        yield with_reading(place, record["reading"])

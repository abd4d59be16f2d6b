"""A claimed query, and the ways it can end."""

import math
from datetime import datetime
from uuid import UUID

from attrs import field, frozen

from nursery_tasks.places.sources.cost import Cost


@frozen
class Query:
    id: int
    claim: UUID
    claimed_at: datetime
    client_tag: str | None
    text: str | None
    region: str | None
    latitude: float | None
    longitude: float | None
    attempt: int
    was_queued: bool  # not a retry
    zoom: int | None = None  # only a generated query has one


@frozen
class Completed:
    length: int  # how many businesses the provider returned
    leads: list[dict[str, object]]  # rows of client_query_results
    dropped: dict[str, int]
    calls: int = 0
    cost: Cost = field(factory=dict)
    name = "completed"


@frozen
class Failed:
    reason: str
    retry_in: float  # seconds; infinity parks it
    spends_attempt: bool = True
    by_provider: bool = False
    calls: int = 0
    cost: Cost = field(factory=dict)

    @property
    def parked(self) -> bool:
        return self.retry_in == math.inf

    @property
    def name(self) -> str:
        return "parked" if self.parked else "to_retry"


@frozen
class HandedBack:
    """Put back as it was found."""

    calls: int = 0
    cost: Cost = field(factory=dict)
    name = "handed_back"


Outcome = Completed | Failed | HandedBack

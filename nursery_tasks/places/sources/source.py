"""What every source offers, and the values that cross it. A source translates; it never retries or paces."""

from abc import ABC, abstractmethod
from decimal import Decimal
from typing import ClassVar, Literal

from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.pool import Database
from nursery_tasks.places.area import Area
from nursery_tasks.places.outline import Extent
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.runtime.finding import Finding

USUAL_ZOOM = 12


@frozen
class Search:
    """One question to a source."""

    trade: str  # a bulk query's whole text, which may name a place too
    area: Area | None = None  # asked for by name; with none, only the map view says where
    country: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    zoom: int = USUAL_ZOOM
    limit: int = 0
    offset: int = 0
    language: str = "en"
    # Places outside it will only be counted, so a source need not read more of them than id and postcode.
    territory: Territory | None = None
    extent: Extent | None = None  # in place of the view. Only an exhaustive source is given one

    @property
    def text(self) -> str:
        return f"{self.trade} in {self.area.label}" if self.area else self.trade


@frozen
class Found:
    places: list[Place]
    unreadable: int = 0  # records that were no listing at all
    cost: Decimal | None = None  # in dollars, where the provider reports it
    last: bool = False  # the source knows that no further page exists, though the cap may have cut this one


@frozen
class Gap:
    """What a source lacks for a search: the trade, anything in that area, or ratings to filter by."""

    kind: Literal["trade", "area", "ratings"]
    text: str  # a sentence in English, for the operator


@frozen
class Traits:
    credit: str  # one line, to go with whatever is made from its places
    paid: bool = True  # its calls are counted, and pass the gate
    exhaustive: bool = False  # its pages together hold everything that matches
    has_ratings: bool = True
    has_emails: bool = False
    lists_every_trade: bool = False  # it can answer "all businesses"
    names_last_page: bool = False  # so no call is spent on finding the end
    knows_claimed: bool = False  # it says whether the owner has claimed a listing
    price_per_call: Decimal = Decimal(0)  # the list price in dollars; 0 where there is none


class SearchFailed(Exception):
    """The text is what ``api_status`` shows."""

    def __init__(self, reason: str, *, cost: Decimal | None = None) -> None:
        super().__init__(reason)
        self.cost = cost  # in dollars, where the provider reports that it billed the failure


class AccountRefused(SearchFailed):
    """Throttling, a rejected key or spent credit: no search would have worked, if the answer is true."""

    def __init__(self, reason: str, *, throttled: bool, retry_after: float) -> None:
        super().__init__(reason)
        self.throttled = throttled
        self.retry_after = retry_after


class Source(ABC):
    name: ClassVar[str]  # its PLACES_SOURCE, which is stored with each lead
    traits: ClassVar[Traits]
    page_size: int  # for orders
    bulk_page_size = 0  # 0: a bulk query is one call

    @abstractmethod
    def __init__(self, settings: Settings, database: Database) -> None: ...

    @classmethod
    def page_size_with(cls, settings: Settings) -> int:
        return cls.page_size

    @abstractmethod
    async def search(self, search: Search) -> Found:
        """One call. Raises ``SearchFailed``."""

    @classmethod
    async def check(cls, settings: Settings, database: Database | None, *, spend_a_call: bool) -> Finding:
        """For ``doctor``: whether it can answer searches. Only an unpaid source is given the database."""
        return Finding("skip", f"{cls.name} has nothing to check.")

    async def explain(self, search: Search) -> Gap | None:
        """Why *search* found nothing, if the source knows a better reason than that nothing is there."""
        return None

    async def aclose(self) -> None:
        return None

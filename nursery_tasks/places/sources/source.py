"""Where businesses come from: the Maps provider, or places imported from Overture."""

from typing import Protocol

from config.settings import Settings
from nursery_tasks.database.pool import Database
from nursery_tasks.places.place import Gap, Search
from nursery_tasks.places.sources.overture.search import Overture
from nursery_tasks.places.sources.provider import Provider


class Source(Protocol):
    page_size: int
    local: bool  # its calls are free, and its pages together hold everything that matches
    credit: str  # one line, to go with whatever is made from its records

    async def call(self, search: Search) -> list[object]:
        """Records in the Maps provider's shape, unread. Raises ``SearchFailed``."""

    async def explain(self, search: Search) -> Gap | None:
        """Why *search* found nothing, if the source knows a better reason than that nothing is there."""

    async def aclose(self) -> None: ...


def open_source(settings: Settings, database: Database) -> Source:
    return Overture(database) if settings.local_places else Provider(settings)

"""The sources, by their names in PLACES_SOURCE."""

from collections.abc import Iterable

from config.settings import Settings
from nursery_tasks.database.pool import Database
from nursery_tasks.places.sources.dataforseo import DataForSeo
from nursery_tasks.places.sources.overture.search import Overture
from nursery_tasks.places.sources.provider import Provider
from nursery_tasks.places.sources.serpapi import SerpApi
from nursery_tasks.places.sources.serper import Serper
from nursery_tasks.places.sources.source import Source, Traits

_KINDS: tuple[type[Source], ...] = (Provider, DataForSeo, Serper, SerpApi, Overture)
SOURCES = {kind.name: kind for kind in _KINDS}


def open_source(settings: Settings, database: Database) -> Source:
    return SOURCES[settings.places_source](settings, database)


def source_traits(settings: Settings) -> Traits:
    return SOURCES[settings.places_source].traits


def page_size(settings: Settings) -> int:
    return SOURCES[settings.places_source].page_size_with(settings)


def finds_emails(settings: Settings) -> bool:
    return settings.find_emails or source_traits(settings).has_emails


def credit_of(names: Iterable[str | None]) -> str:
    """For a list whose leads came from these sources."""
    credits = (SOURCES[name].traits.credit if name in SOURCES else "Not recorded" for name in names)
    return "; ".join(sorted(set(credits)))

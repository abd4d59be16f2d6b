"""What each choice of PLACES_SOURCE needs. The sources themselves are in nursery_tasks/places/sources."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from attrs import Factory, frozen


@frozen
class SourceKind:
    required: Mapping[str, str] = Factory(dict)  # each setting, with what it must be
    endpoint: str = ""  # unless EXTERNAL_API_URL gives another
    domains: tuple[str, ...] = ()
    key_is_login: bool = False
    first_commands: tuple[str, ...] = ()


SOURCE_KINDS = {
    "provider": SourceKind(
        {
            "EXTERNAL_API_URL": "the Maps provider's search address",
            "SCRAPER_API_KEY": "your key for the Maps provider",
        },
        domains=("scraper.tech", "rapidapi.com"),
    ),
    "dataforseo": SourceKind(
        {"SCRAPER_API_KEY": "your DataForSEO API login and password, as login:password"},
        "https://api.dataforseo.com/v3/serp/google/maps/live/advanced",
        ("dataforseo.com",),
        key_is_login=True,
    ),
    "serper": SourceKind(
        {"SCRAPER_API_KEY": "your key for Serper"}, "https://google.serper.dev/maps", ("serper.dev",)
    ),
    "serpapi": SourceKind(
        {"SCRAPER_API_KEY": "your key for SerpApi"}, "https://serpapi.com/search.json", ("serpapi.com",)
    ),
    "overture": SourceKind(first_commands=("places import FILE",)),
}


def source_in(given: Mapping[str, str]) -> SourceKind:
    """One that needs nothing, if the name is wrong: that is reported by itself."""
    return SOURCE_KINDS.get((given.get("PLACES_SOURCE") or "provider").lower(), SourceKind())


def source_problems(given: Mapping[str, str]) -> dict[str, str]:
    """Each with its setting."""
    kind, problems = source_in(given), {}
    key = given.get("SCRAPER_API_KEY")
    if kind.key_is_login and key and not all(key.partition(":")):
        problems[f"SCRAPER_API_KEY must be {kind.required['SCRAPER_API_KEY']}."] = "SCRAPER_API_KEY"
    # Left over from a change of source, the address would send one provider's key to another.
    if kind.endpoint and _owner(given.get("EXTERNAL_API_URL", "")) not in (None, kind):
        problems[
            f"EXTERNAL_API_URL belongs to another provider than {given['PLACES_SOURCE']}. Remove it."
        ] = "EXTERNAL_API_URL"
    return problems


def _owner(url: str) -> SourceKind | None:
    try:
        host = f".{urlsplit(url).hostname}"
    except ValueError:
        return None
    kinds = SOURCE_KINDS.values()
    return next((kind for kind in kinds for domain in kind.domains if host.endswith(f".{domain}")), None)

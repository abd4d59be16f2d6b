"""The country that a client works in, when the agency has given one."""

from collections.abc import Iterable

from nursery_tasks.clients.registry import read_tags
from nursery_tasks.database.pool import Connection
from nursery_tasks.places.postcodes import country_code

_READ = "SELECT country FROM leadline.client_profiles WHERE client_tag = $1"
_READ_ALL = "SELECT client_tag, country FROM leadline.client_profiles WHERE country IS NOT NULL"
_SAVE = """
INSERT INTO leadline.client_profiles (client_tag, country) SELECT * FROM unnest($1::text[], $2::text[])
ON CONFLICT (client_tag) DO UPDATE SET country = excluded.country
"""


def agreed_countries(rows: Iterable[tuple[str, str | None]]) -> dict[str, str]:
    """By tag, from pairs of a tag and a country as typed. A client whose rows disagree has none."""
    named: dict[str, set[str]] = {}
    for tag, typed in rows:
        if country := country_code(typed):
            named.setdefault(tag.strip(), set()).add(country)
    return {tag: countries.pop() for tag, countries in named.items() if len(countries) == 1}


async def read_country(connection: Connection, client_tag: str | None) -> str | None:
    country: str | None = await connection.fetchval(_READ, client_tag)
    return country


async def read_countries(connection: Connection) -> dict[str, str]:
    """By the tag in folded case."""
    return {tag.casefold(): country for tag, country in await connection.fetch(_READ_ALL)}


async def save_countries(connection: Connection, by_tag: dict[str, str]) -> None:
    tags = await read_tags(connection)
    stored = {tag: country for typed, country in by_tag.items() if (tag := tags.find(typed))}
    await connection.execute(_SAVE, list(stored), list(stored.values()))

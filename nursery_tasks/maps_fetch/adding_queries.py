"""Puts queries in the bulk queue, unless they could give no lead."""

from collections.abc import Mapping, Sequence

import orjson
from attrs import frozen

from nursery_tasks.clients import registry
from nursery_tasks.clients.profiles import Profile, archived_text, read_profiles
from nursery_tasks.database.pool import Connection, in_thread
from nursery_tasks.database.statements import load_statements
from nursery_tasks.maps_fetch.query_entries import NewQuery
from nursery_tasks.maps_fetch.regions import has_zip_in
from nursery_tasks.places.postcodes import Territory, read_entry, split_entry
from nursery_tasks.places.postcodes.ranges import THROUGH
from nursery_tasks.runtime.bad_input import BadInput, Notes, at

SQL = load_statements(__file__)


_MAX_PROBLEMS = 100


@frozen
class Queued:
    queued: int
    skipped: int  # asked before, or listed twice
    dry_run: bool
    notes: list[str]
    ids: list[int]


async def queue(
    connection: Connection, queries: Sequence[NewQuery], again: bool, dry_run: bool, notes: Notes
) -> Queued:
    """`add`, or what it would do. Needs a transaction."""
    await connection.execute("SAVEPOINT before")
    ids = await add(connection, queries, again, notes)
    if dry_run:
        await connection.execute("ROLLBACK TO before")
    return Queued(len(ids), len(queries) - len(ids), dry_run, notes.lines(), [] if dry_run else ids)


async def add(connection: Connection, queries: Sequence[NewQuery], again: bool, notes: Notes) -> list[int]:
    """Queue all that are new, or none if any could give no lead. Needs a transaction."""
    await registry.lock_imports(connection)
    found = await _known_clients(connection, queries, notes)

    # As JSON, since asyncpg would encode arrays on the event loop, and slowly.
    def encode() -> str:
        return orjson.dumps(
            [
                {
                    "tag": found[query.client_tag],
                    "text": query.text,
                    "region": query.region,
                    "latitude": query.latitude,
                    "longitude": query.longitude,
                }
                for query in queries
            ]
        ).decode()

    rows = await connection.fetch(SQL["add"], await in_thread(encode), again, list({*found.values()}))
    return [row["id"] for row in rows]


async def _known_clients(
    connection: Connection, queries: Sequence[NewQuery], notes: Notes
) -> dict[str, str | None]:
    """Each tag as it is stored, by how it was typed. Raises ``BadInput`` if a query could give no lead."""
    tags = await registry.read_tags(connection)
    found = {typed: tags.find(typed, notes) for typed in dict.fromkeys(query.client_tag for query in queries)}
    territories = await registry.territories_of(connection, list(filter(None, found.values())))
    profiles = await read_profiles(connection)
    if problems := await in_thread(_problems, queries, tags, found, territories, profiles):
        raise BadInput(*problems)
    return found


def _problems(
    queries: Sequence[NewQuery],
    tags: registry.Tags,
    found: Mapping[str, str | None],
    territories: Mapping[str, registry.Listed],
    profiles: Mapping[str, Profile],
) -> list[str]:
    groups: dict[tuple[str, str | None], list[str]] = {}
    for query in queries:
        groups.setdefault((query.client_tag, query.region), []).append(query.where)
    doubtful = {(query.client_tag, query.region) for query in queries if query.may_be_state}
    problems = []
    for (typed, region), (where, *others) in groups.items():
        tag = found[typed]
        listed = territories.get(tag or "", registry.Listed([], []))
        profile = profiles.get(tag or "", Profile())
        problem = _why_no_leads(tag, listed, region, profile.country) if tag else tags.unknown(typed)
        if (
            region
            and (typed, region) in doubtful
            and any(has_zip_in(code, region) for code in listed.postcodes)
        ):
            problem = (
                f"Client {tag!r} has ZIPs in the state {region}. Title the region column state or country."
            )
        if tag and profile.archived:
            problem = archived_text(tag)
        if problem:
            problems.append(at(f"{where} and {len(others):,} more" if where and others else where, problem))
        if len(problems) == _MAX_PROBLEMS:
            break
    return problems


def _why_no_leads(tag: str, listed: registry.Listed, region: str | None, home: str | None) -> str | None:
    if any(region in (None, area.country) for area in listed.areas):
        return None
    ranges = (area.postcode for area in listed.areas if area.postcode and not area.country)
    postcodes = [*listed.postcodes, *(span.partition(THROUGH)[0] for span in ranges)]
    if not listed.areas and not any(Territory([entry]) for entry in postcodes):
        return f"Client {tag!r} has no postcodes, so every result would be dropped. Give it a territory."
    if region and home == "US" and any(has_zip_in(code, region) for code in postcodes):
        # Colorado's ZIPs would pass for Colombia's codes, and Delaware's for Germany's.
        postcodes = [code for code in postcodes if not read_entry(code, home)]
    if region and not any(read_entry(code, region) for entry in postcodes for code in split_entry(entry)):
        return (
            f"Client {tag!r} has no postcode in the country {region}, so every result would be dropped. "
            "The region is a country, not a state."
        )
    return None

"""The bulk queue as an operator sees and steers it."""

from collections.abc import Mapping, Sequence
from typing import Literal

import orjson
from attrs import frozen

from nursery_tasks.clients import registry
from nursery_tasks.clients.profiles import archived_text, read_profiles
from nursery_tasks.database.pool import Connection, in_thread
from nursery_tasks.database.statements import load_statements
from nursery_tasks.maps_fetch.entries import NewQuery
from nursery_tasks.maps_fetch.regions import has_zip_in
from nursery_tasks.places.postcodes import Territory, read_entry, split_entry
from nursery_tasks.places.postcodes.ranges import THROUGH
from nursery_tasks.runtime.bad_input import BadInput, Notes, at

SQL = load_statements(__file__)
_STATES, _LIST = (SQL[name].format(state=SQL["state"]) for name in ("states", "list"))

_MAX_PROBLEMS = 100

QueryState = Literal["queued", "running", "retrying", "completed", "failed", "cancelled", "other"]


@frozen
class OpenCounts:
    queued: int
    processing: int
    retrying: int


@frozen
class Counts:
    queued: int = 0
    running: int = 0
    retrying: int = 0
    completed: int = 0
    failed: int = 0
    cancelled: int = 0
    other: int = 0  # under a status of the agency's own
    leads_kept: int = 0

    @property
    def open(self) -> int:
        return self.queued + self.running + self.retrying

    @property
    def finished(self) -> int:
        return self.completed + self.failed + self.cancelled


@frozen
class Queued:
    queued: int
    skipped: int  # asked before, or listed twice
    dry_run: bool
    notes: list[str]
    ids: list[int]


@frozen
class BulkQuery:
    id: int
    client: str | None
    query: str | None
    region: str | None
    state: QueryState
    attempts: int | None
    leads_kept: int | None
    reason: str | None  # why it failed, or the provider's last word


async def open_counts(connection: Connection, most_waiting: int | None = None) -> OpenCounts:
    (row,) = await connection.fetch(SQL["open_counts"], most_waiting)
    return OpenCounts(**row)


async def retry(
    connection: Connection,
    client_tag: str | None,
    ids: list[int] | None = None,
    *,
    cancelled_too: bool = False,
) -> int:
    return int((await connection.execute(SQL["retry"], client_tag, ids, cancelled_too)).split()[-1])


async def cancel(connection: Connection, client_tag: str | None, ids: list[int] | None = None) -> int:
    """Running queries are left to finish, since they are paid for."""
    return int((await connection.execute(SQL["cancel"], client_tag, ids)).split()[-1])


async def counts(connection: Connection, client_tag: str | None, ids: list[int] | None = None) -> Counts:
    """Reads the whole table, unlike ``open_counts``."""
    rows = await connection.fetch(_STATES, client_tag, ids)
    return Counts(
        **{row["state"]: row["queries"] for row in rows}, leads_kept=sum(row["kept"] for row in rows)
    )


async def chosen(connection: Connection, client_tag: str | None, ids: list[int] | None) -> Counts:
    """Count the queries that a change is aimed at. A mistyped id stops it."""
    if ids and (missing := await connection.fetch(SQL["missing_ids"], client_tag, ids)):
        whose = f" of client {client_tag!r}" if client_tag else ""
        raise BadInput(*(f"There is no query {id}{whose}." for (id,) in missing))
    return await counts(connection, client_tag, ids or None)


async def list_queries(
    connection: Connection, client_tag: str | None, state: QueryState | None, after: int, limit: int
) -> list[BulkQuery]:
    return [BulkQuery(*row) for row in await connection.fetch(_LIST, client_tag, state, after, limit)]


async def dropped(connection: Connection, client_tag: str | None) -> dict[str, int]:
    return {row["reason"]: row["total"] for row in await connection.fetch(SQL["dropped"], client_tag)}


async def failed(connection: Connection, client_tag: str | None, limit: int) -> list[dict[str, object]]:
    return [dict(row) for row in await connection.fetch(SQL["failed"], client_tag, limit)]


async def tag_to_filter_by(connection: Connection, typed: str | None) -> str | None:
    """A tag that only queries carry counts too: they are the ones that fail for want of a client."""
    if typed is None or await connection.fetchval(SQL["has_queries"], typed):
        return typed
    return await registry.known_tag(connection, typed)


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
    archived = {tag for tag, profile in (await read_profiles(connection)).items() if profile.archived}
    if problems := await in_thread(_problems, queries, tags, found, territories, archived):
        raise BadInput(*problems)
    return found


def _problems(
    queries: Sequence[NewQuery],
    tags: registry.Tags,
    found: Mapping[str, str | None],
    territories: Mapping[str, registry.Listed],
    archived: set[str],
) -> list[str]:
    groups: dict[tuple[str, str | None], list[str]] = {}
    for query in queries:
        groups.setdefault((query.client_tag, query.region), []).append(query.where)
    doubtful = {(query.client_tag, query.region) for query in queries if query.may_be_state}
    problems = []
    for (typed, region), (where, *others) in groups.items():
        tag = found[typed]
        listed = territories.get(tag or "", registry.Listed([], []))
        problem = _why_no_leads(tag, listed, region) if tag else tags.unknown(typed)
        if (
            region
            and (typed, region) in doubtful
            and any(has_zip_in(code, region) for code in listed.postcodes)
        ):
            problem = (
                f"Client {tag!r} has ZIPs in the state {region}. Title the region column state or country."
            )
        if tag in archived:
            problem = archived_text(tag)
        if problem:
            problems.append(at(f"{where} and {len(others):,} more" if where and others else where, problem))
        if len(problems) == _MAX_PROBLEMS:
            break
    return problems


def _why_no_leads(tag: str, listed: registry.Listed, region: str | None) -> str | None:
    if any(region in (None, area.country) for area in listed.areas):
        return None
    ranges = (area.postcode for area in listed.areas if area.postcode and not area.country)
    postcodes = [*listed.postcodes, *(span.partition(THROUGH)[0] for span in ranges)]
    if not listed.areas and not any(Territory([entry]) for entry in postcodes):
        return f"Client {tag!r} has no postcodes, so every result would be dropped. See: leadline clients add"
    if region and not any(read_entry(code, region) for entry in postcodes for code in split_entry(entry)):
        return (
            f"Client {tag!r} has no postcode in the country {region}, so every result would be dropped. "
            "The region is a country, not a state."
        )
    return None

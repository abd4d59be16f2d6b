"""Loads places into Postgres, and says what is there.

Each batch commits by itself, so searches go on meanwhile and an import that was cut off can be repeated.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Protocol, cast

import trio
from attrs import define, field, frozen

from nursery_tasks.database.pool import INDEXING_SECONDS, Connection, Database, Row
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.sources.overture.categories import UNCATEGORISED
from nursery_tasks.places.sources.overture.features import HOW_TO_DOWNLOAD, BadFile, BadLine, Feature

SQL = load_statements(__file__)

BATCH = 2000
_MAX_CATEGORIES = 20_000  # Overture has about 2,000, most of them under two names
_CATEGORIES_PER_PLACE = 4  # what a row of place_listings can tell apart
_BAD_LINES_KEPT = 5
_COPIED = Feature._fields.index("categories")


class _Driver(Connection, Protocol):
    """What an open transaction can do beyond what the pool can."""

    async def copy_records_to_table(self, table: str, /, *, records: Iterable[Sequence[object]]) -> str: ...
    async def fetch(self, sql: str, /, *args: object, timeout: float | None = None) -> list[Row]: ...  # noqa: ASYNC109


@define
class Tally:
    """What has been committed so far. places = new + updated + unchanged + forgotten."""

    places: int = 0
    new: int = 0
    updated: int = 0
    unchanged: int = 0
    forgotten: int = 0
    hidden: Counter[str] = field(factory=Counter)  # why no search for a trade will return them
    bad_lines: int = 0
    first_bad_lines: list[str] = field(factory=list)


@frozen
class Holdings:
    places: int
    searchable: int
    changed_at: datetime | None
    regions: dict[str, int]
    towns: dict[str, int]


async def load(
    database: Database,
    features: Iterator[Feature | BadLine],
    min_confidence: float,
    tally: Tally,
    after_batch: Callable[[], None] = lambda: None,
) -> None:
    """Raises ``BadFile``. *tally* is the caller's, so that it outlives a failure."""
    while batch := await trio.to_thread.run_sync(lambda: list(islice(features, BATCH))):
        bad = [f"{line.unit} {line.number:,}: {line.reason}" for line in batch if isinstance(line, BadLine)]
        tally.bad_lines += len(bad)
        tally.first_bad_lines = (tally.first_bad_lines + bad)[:_BAD_LINES_KEPT]
        if places := list({place.id: place for place in batch if isinstance(place, Feature)}.values()):
            await _store(database, places, min_confidence, tally)
        elif not tally.places:
            break
        after_batch()
    if not tally.places:
        cause = f" ({tally.first_bad_lines[0]})" if tally.bad_lines else ""
        raise BadFile(f"It holds no Overture places{cause}. Make the file with: {HOW_TO_DOWNLOAD}")
    # Until a vacuum, a search must visit the table for each index entry.
    await database.execute(SQL["vacuum"], timeout=INDEXING_SECONDS)


def hidden_because(place: Feature, min_confidence: float) -> str | None:
    if place.closed:
        return "closed"
    if not place.categories:
        return "no category"
    return "low confidence" if place.confidence < min_confidence else None


def _found_by(place: Feature, ids: dict[str, int], min_confidence: float) -> list[int]:
    if place.closed or place.confidence < min_confidence:
        return []
    return [ids[name] for name in place.categories[:_CATEGORIES_PER_PLACE]] or [UNCATEGORISED]


async def _store(database: Database, places: list[Feature], min_confidence: float, tally: Tally) -> None:
    reasons = [hidden_because(place, min_confidence) for place in places]

    async def write(connection: Connection) -> Row:
        await connection.execute(SQL["begin_batch"])
        ids = await _learn_categories(connection, places)
        records = [(*place[:_COPIED], _found_by(place, ids, min_confidence)) for place in places]
        await cast(_Driver, connection).copy_records_to_table("arriving_places", records=records)
        return (await connection.fetch(SQL["merge"]))[0]

    allowed, new, changed = await database.transaction(write)
    tally.places += len(places)
    tally.new += new
    tally.updated += changed - new
    tally.unchanged += allowed - changed
    tally.forgotten += len(places) - allowed
    tally.hidden.update(filter(None, reasons))


async def _learn_categories(connection: Connection, places: list[Feature]) -> dict[str, int]:
    """Record the categories that *places* name, and where each stands. Return every category's id."""
    paths: dict[str, list[str]] = {name: [] for place in places for name in place.categories}
    filed = {(place.former_name, *place.path): place for place in places if place.path}.values()
    paths |= {place.former_name: place.path for place in filed if place.former_name}
    paths |= {name: place.path[:depth] for place in filed for depth, name in enumerate(place.path, 1)}
    await connection.execute(SQL["learn_categories"], [{"name": n, "path": p} for n, p in paths.items()])
    ids: dict[str, int] = await connection.fetchval(SQL["category_ids"]) or {}
    if len(ids) > _MAX_CATEGORIES:
        raise BadFile(f"It names more than {_MAX_CATEGORIES:,} categories, far more than Overture has.")
    return ids


async def holdings(database: Database) -> Holdings:
    totals, *groups = await _fetch_slowly(database, SQL["holdings"])
    regions, towns = (
        {row["name"]: row["places"] for row in groups if row["kind"] == kind} for kind in ("region", "town")
    )
    return Holdings(totals["places"], totals["searchable"], totals["changed_at"], regions, towns)


async def count_by_category(database: Database, ids: list[int] | None) -> dict[str, int]:
    """How many searchable places have each of these, or of all categories, as their main one."""
    return {row["name"]: row["places"] for row in await _fetch_slowly(database, SQL["by_category"], ids)}


async def clear(database: Database) -> None:
    await database.execute(SQL["clear"], timeout=INDEXING_SECONDS)


async def _fetch_slowly(database: Database, sql: str, *args: object) -> list[Row]:
    async def read(connection: Connection) -> list[Row]:
        await connection.execute("SET LOCAL enable_seqscan = on; SET LOCAL statement_timeout = 0")
        return await cast(_Driver, connection).fetch(sql, *args, timeout=INDEXING_SECONDS)

    return await database.transaction(read)

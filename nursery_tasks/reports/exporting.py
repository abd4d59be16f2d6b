"""What the exports of a client's book and of its bulk results share.

Rows are copied to a scratch file first, so the database's snapshot is not held while a workbook is written.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import IO, Any
from zoneinfo import ZoneInfo

import orjson
from attrs import frozen

from config.settings import Settings
from nursery_tasks.clients.profiles import Profile
from nursery_tasks.database.pool import Connection
from nursery_tasks.files.columns import usual_columns
from nursery_tasks.files.formats import Column


@frozen
class Style:
    """How a list is written: as the client has it, or else as the settings do."""

    country: str  # of the leads that show none
    now: datetime
    columns: tuple[Column, ...]


def style_of(profile: Profile, settings: Settings, chosen: tuple[Column, ...] = ()) -> Style:
    return Style(
        profile.country or settings.country,
        datetime.now(ZoneInfo(profile.time_zone or settings.time_zone)),
        chosen or profile.columns or usual_columns(emails=settings.find_emails),
    )


async def copy_rows(connection: Connection, fetch: str, scratch: IO[bytes]) -> tuple[int, set[str | None]]:
    """*fetch* reads on in a cursor of leads as JSON, each with its source. Gives their count and sources."""
    scratch.seek(0)
    scratch.truncate()
    count, sources = 0, set[str | None]()
    while rows := await connection.fetch(fetch):
        scratch.writelines(f"{row[0]}\n".encode() for row in rows)
        count += len(rows)
        sources.update(row[1] for row in rows)
    return count, sources


def rows_in(scratch: IO[bytes]) -> Iterator[dict[str, Any]]:
    scratch.seek(0)
    return map(orjson.loads, scratch)

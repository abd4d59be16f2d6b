"""Each client's territory, settings and balance, together."""

from datetime import datetime
from decimal import Decimal

from attrs import asdict, frozen

from nursery_tasks.clients.credit import read_balance
from nursery_tasks.clients.profiles import BookMode, read_profile
from nursery_tasks.clients.registry import territories_of
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.files.formats import Column, Layout

SQL = load_statements(__file__)


@frozen
class Client:
    """A setting that is null is left to the daemon's. So is a balance: null means no limit."""

    client: str
    postcodes: list[str]
    places: list[str]
    balance: int | None
    name: str | None
    country: str | None
    language: str | None
    time_zone: str | None
    columns: tuple[Column, ...]
    layout: Layout | None
    price_per_lead: Decimal | None
    book: BookMode
    archived: bool


async def describe_clients(connection: Connection, tags: list[str]) -> dict[str, Client]:
    return {
        tag: Client(
            tag,
            listed.postcodes,
            [area.label for area in listed.areas],
            await read_balance(connection, tag),
            **asdict(await read_profile(connection, tag)),
        )
        for tag, listed in (await territories_of(connection, tags)).items()
    }


@frozen
class Summary:
    client: str
    name: str | None
    archived: bool
    first_parts: list[str]  # of its territory
    parts: int
    balance: int | None
    is_low: bool
    people: int
    schedules: int
    last_lead_at: datetime | None


async def list_summaries(connection: Connection, words: str, after: str, limit: int) -> dict[str, Summary]:
    """By tag, of the clients whose tag or name holds *words*."""
    return {
        row["client"]: Summary(**row) for row in await connection.fetch(SQL["summaries"], words, after, limit)
    }

"""Each client's territory, settings and balance, together."""

from decimal import Decimal

from attrs import asdict, frozen

from nursery_tasks.clients.credit import read_balance
from nursery_tasks.clients.profiles import BookMode, read_profile
from nursery_tasks.clients.registry import territories_of
from nursery_tasks.database.pool import Connection
from nursery_tasks.files.formats import Column, Layout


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

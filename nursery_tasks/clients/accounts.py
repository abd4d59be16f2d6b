"""People. A person is one account, known by any of their aliases, with or without a phone number."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import cattrs
from attrs import frozen

from nursery_tasks.clients import codes
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)

FREE_REFUNDS_PER_DAY = 20


@frozen
class Account:
    id: int
    aliases: frozenset[str]
    has_code: bool = False
    client_tag: str | None = None
    blocked: bool = False
    daily_limit: int | None = None
    time_zone: str | None = None


async def identify(connection: Connection, aliases: Sequence[str], name: str = "") -> Account:
    """The account behind *aliases*: new if none is known, merged if they turn out to have had several."""
    owners = [row["account_id"] for row in await connection.fetch(SQL["owners"], aliases)]
    account_id = owners[0] if owners else await connection.fetchval(SQL["create"])
    for other in owners[1:]:
        await connection.execute(SQL["absorb"], account_id, other)
        (gone,) = await connection.fetch(SQL["delete"], other)
        await connection.execute(SQL["inherit"], account_id, *gone)
    (row,) = await connection.fetch(SQL["touch"], account_id, aliases, name)
    return cattrs.structure(dict(row), Account)


async def known_aliases(connection: Connection, aliases: Sequence[str]) -> set[str]:
    return {*aliases, *(row["alias"] for row in await connection.fetch(SQL["known_aliases"], aliases))}


async def redeem(connection: Connection, account_id: int, text: str) -> bool:
    """Use up the code in *text*, if it holds a good one."""
    hashes = [codes.hash_of(code) for code in codes.candidates(text)]
    return bool(hashes and await connection.fetchval(SQL["redeem"], account_id, hashes))


def start_of_day(now: float, time_zone: str) -> datetime:
    return datetime.fromtimestamp(now, ZoneInfo(time_zone)).replace(
        hour=0, minute=0, second=0, microsecond=0, fold=0
    )


async def used_today(connection: Connection, account_id: int, now: float, time_zone: str) -> int:
    since = start_of_day(now, time_zone)
    return int(await connection.fetchval(SQL["used_today"], account_id, since, FREE_REFUNDS_PER_DAY))

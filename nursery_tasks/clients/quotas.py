"""How many orders an account may place in a day, and how many it has placed."""

import time
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from attrs import frozen

from config.settings import Settings
from nursery_tasks.clients.accounts import Account, client_account, client_alias
from nursery_tasks.clients.profiles import read_profile
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)

FREE_REFUNDS_PER_DAY = 20
MAX_QUOTA = 100_000

RecentOrder = tuple[float, bool, int]  # when it was placed, whether it is charged, its provider calls


@frozen
class Quota:
    limit: int
    used: int
    zone: str

    @property
    def left(self) -> int:
        return max(self.limit - self.used, 0)


def start_of_day(now: float, time_zone: str) -> datetime:
    return datetime.fromtimestamp(now, ZoneInfo(time_zone)).replace(
        hour=0, minute=0, second=0, microsecond=0, fold=0
    )


async def read_quota(connection: Connection, account: Account, settings: Settings) -> Quota | None:
    return quota_of(account, await connection.fetchval(SQL["recent_orders"], account.id), settings)


def quota_of(account: Account, recent: Sequence[RecentOrder], settings: Settings) -> Quota | None:
    if account.admin and account.daily_limit is None:
        return None
    zone = account.time_zone or settings.time_zone
    since = start_of_day(time.time(), zone).timestamp()
    today = [(charged, charged or calls > 0) for placed_at, charged, calls in recent if placed_at >= since]
    # Refunded orders are free, but not without end: each of them still cost provider calls.
    used = max(sum(charged for charged, _ in today), sum(paid for _, paid in today) - FREE_REFUNDS_PER_DAY)
    return Quota(settings.daily_limit if account.daily_limit is None else account.daily_limit, used, zone)


async def set_quota(
    connection: Connection, account_id: int, orders: int | None, zone: str | None = None
) -> None:
    """With no *orders*, ``DAILY_LIMIT`` holds again."""
    await connection.execute(SQL["set_quota"], account_id, orders, zone)


async def set_client_quota(connection: Connection, client_tag: str, orders: int | None) -> None:
    """Needs a transaction."""
    await set_quota(connection, (await client_account(connection, client_tag)).id, orders)


async def client_quota(connection: Connection, client_tag: str, settings: Settings) -> Quota | None:
    """What its keys and its kept schedules share. It makes no account."""
    id, limit, zone = await connection.fetchrow(SQL["own_limit"], client_alias(client_tag)) or (0, None, None)
    zone = zone or (await read_profile(connection, client_tag)).time_zone
    return await read_quota(connection, Account(id, frozenset(), daily_limit=limit, time_zone=zone), settings)

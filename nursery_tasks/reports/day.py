"""One day's provider calls, cost and leads, hour by hour. The sums are those of ``leadline usage``."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import cattrs
from attrs import frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.sources.cost import Cost
from nursery_tasks.reports.period import Period

SQL = load_statements(__file__)


@frozen
class Hour:
    start: datetime  # in the day's zone
    calls: int
    leads: int
    cost: Cost


async def read_day(connection: Connection, day: date, zone: str) -> list[Hour]:
    return [
        Hour(start.astimezone(ZoneInfo(zone)), calls, leads, cattrs.structure(cost, Cost))
        for start, calls, leads, cost in await connection.fetch(SQL["hours"], *Period(day, day, zone).bounds)
    ]

"""Dates in the shell, all in TIME_ZONE: ``--month``, ``--from`` and ``--to``, and those that are printed."""

from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from daemon.cli.running import fail
from daemon.cli.shared_options import shared
from nursery_tasks.reports.period import Period

Month = Annotated[str | None, typer.Option("--month", metavar="YYYY-MM", help="One month, or: this, last.")]
FirstDay = Annotated[
    str | None, typer.Option("--from", metavar="YYYY-MM-DD", help="The first day, in TIME_ZONE.")
]
LastDay = Annotated[str | None, typer.Option("--to", metavar="YYYY-MM-DD", help="The last day, included.")]


def read_period(month: str | None, first: str | None, last: str | None, zone: str) -> Period:
    if month is not None:
        if (first, last) != (None, None):
            fail("Give either --month, or --from and --to.")
        start = datetime.now(ZoneInfo(zone)).date().replace(day=1)
        named = {"this": start, "last": start - date.resolution}
        return Period.month_of(named.get(month.lower()) or _day(month, "%Y-%m", "--month"), zone)
    period = Period(
        None if first is None else _day(first, "%Y-%m-%d", "--from"),
        None if last is None else _day(last, "%Y-%m-%d", "--to"),
        zone,
    )
    if period.first and period.last and period.first > period.last:
        fail(f"--from {period.first} is after --to {period.last}.")
    return period


def day_text(moment: datetime) -> str:
    return f"{moment.astimezone(ZoneInfo(shared.time_zone)):%Y-%m-%d}"


def time_text(moment: datetime) -> str:
    return f"{moment.astimezone(ZoneInfo(shared.time_zone)):%Y-%m-%d %H:%M %Z}"


def _day(typed: str, shape: str, option: str) -> date:
    try:
        day = datetime.strptime(typed.strip(), shape).date()
    except ValueError:
        day = None
    if day is None or not 1970 <= day.year < 3000:
        fail(f"{option} cannot be {typed!r}. Write it like {date(2026, 1, 31):{shape}}.")
    return day

"""``leadline usage``: what to invoice."""

from typing import Annotated

import typer

from daemon.cli.dates import FirstDay, LastDay, Month, read_period
from daemon.cli.reporting import answer
from daemon.cli.running import JsonCommand, read_settings, with_database
from nursery_tasks.reports.usage import Usage, read_usage
from nursery_tasks.runtime.text import one_line

app = typer.Typer()

_FIGURES = ("queries", "bulk_leads", "bulk_calls", "orders", "order_leads", "order_calls", "leads", "calls")


@app.command(cls=JsonCommand)
def usage(
    client: Annotated[str | None, typer.Option("--client", metavar="TAG", help="Only this client.")] = None,
    month: Month = None,
    first: FirstDay = None,
    last: LastDay = None,
) -> None:
    """Count leads and provider calls per client, by default for this month."""
    settings = read_settings()
    if (month, first, last) == (None, None, None):
        month = "this"
    period = read_period(month, first, last, settings.time_zone)

    rows = with_database(settings, read_usage, period, client)
    total = {figure: sum(getattr(row, figure) for row in rows) for figure in _FIGURES}
    report = {
        "from": period.first,
        "to": period.last,
        "time_zone": period.zone,
        "usage": [
            {name: getattr(row, name) for name in ("client", "account", "name", *_FIGURES)} for row in rows
        ],
        "total": total,
    }
    answer(report, [str(period), *(_table(rows, total) if rows else ["Nothing was used."])])


def _table(rows: list[Usage], total: dict[str, int]) -> list[str]:
    lines = [
        ["Client", *(figure.replace("_", " ").capitalize() for figure in _FIGURES)],
        *([_who(row), *(f"{getattr(row, figure):,}" for figure in _FIGURES)] for row in rows),
        ["Total", *(f"{count:,}" for count in total.values())],
    ]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return ["  ".join([who.ljust(first), *map(str.rjust, figures, others)]) for who, *figures in lines]


def _who(row: Usage) -> str:
    account = "(no client)" if row.account is None else f"account #{row.account} {(row.name or '')[:30]}"
    return one_line(row.client or account, 200)

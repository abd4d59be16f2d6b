"""``leadline usage``: what to invoice."""

from typing import Annotated

import typer

from daemon.cli.dates import FirstDay, LastDay, Month, read_period
from daemon.cli.reporting import answer
from daemon.cli.running import JsonCommand, read_settings, with_database
from nursery_tasks.places.sources import cost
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
    """Count leads, provider calls and their cost per client, by default for this month."""
    settings = read_settings()
    if (month, first, last) == (None, None, None):
        month = "this"
    period = read_period(month, first, last, settings.time_zone)

    rows = with_database(settings, read_usage, period, client)
    total = {figure: sum(getattr(row, figure) for row in rows) for figure in _FIGURES}
    paid = cost.total(*(row.cost for row in rows))
    report = {
        "from": period.first,
        "to": period.last,
        "time_zone": period.zone,
        "usage": [
            {name: getattr(row, name) for name in ("client", "account", "name", *_FIGURES)}
            | {"cost": cost.cost_json(row.cost)}
            for row in rows
        ],
        "total": total | {"cost": cost.cost_json(paid)},
    }
    answer(report, [str(period), *(_table(rows, total, paid) if rows else ["Nothing was used."])])


def _table(rows: list[Usage], total: dict[str, int], paid: cost.Cost) -> list[str]:
    lines = [
        ["Client", *(figure.replace("_", " ").capitalize() for figure in _FIGURES), "Cost"],
        *(
            [
                _who(row),
                *(f"{getattr(row, figure):,}" for figure in _FIGURES),
                cost.cost_text(row.cost) or "-",
            ]
            for row in rows
        ),
        ["Total", *(f"{count:,}" for count in total.values()), cost.cost_text(paid) or "-"],
    ]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return ["  ".join([who.ljust(first), *map(str.rjust, figures, others)]) for who, *figures in lines]


def _who(row: Usage) -> str:
    account = "(no client)" if row.account is None else f"account #{row.account} {(row.name or '')[:30]}"
    return one_line(row.client or account, 200)

"""``leadline usage``: what to invoice."""

from typing import TYPE_CHECKING, Annotated

import typer

from daemon.cli.dates import FirstDay, LastDay, Month, read_period
from daemon.cli.reporting import answer, refusals
from daemon.cli.running import AsJson, EnvFile, read_settings, with_database

if TYPE_CHECKING:
    from nursery_tasks.reports.usage import Usage

app = typer.Typer()

_FIGURES = ("queries", "bulk_leads", "bulk_calls", "orders", "order_leads", "order_calls", "leads", "calls")


@app.command()
def usage(
    client: Annotated[str | None, typer.Option("--client", metavar="TAG", help="Only this client.")] = None,
    month: Month = None,
    first: FirstDay = None,
    last: LastDay = None,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Count leads and provider calls per client, by default for this month."""
    settings = read_settings(env_file)
    if (month, first, last) == (None, None, None):
        month = "this"
    period = read_period(month, first, last, settings.time_zone)

    from nursery_tasks.reports.usage import read_usage

    with refusals(as_json):
        rows = with_database(settings, lambda database: read_usage(database, period, client))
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
    answer(as_json, report, [str(period), *(_table(rows, total) if rows else ["Nothing was used."])])


def _table(rows: "list[Usage]", total: dict[str, int]) -> list[str]:
    lines = [
        ["Client", *(figure.replace("_", " ").capitalize() for figure in _FIGURES)],
        *([_who(row), *(f"{getattr(row, figure):,}" for figure in _FIGURES)] for row in rows),
        ["Total", *(f"{count:,}" for count in total.values())],
    ]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return ["  ".join([who.ljust(first), *map(str.rjust, figures, others)]) for who, *figures in lines]


def _who(row: "Usage") -> str:
    from nursery_tasks.runtime.text import one_line

    account = "(no client)" if row.account is None else f"account #{row.account} {(row.name or '')[:30]}"
    return one_line(row.client or account, 200)

"""``leadline usage``: what to invoice."""

from pathlib import Path
from typing import Annotated

import typer

from config.settings import Settings
from daemon.cli.dates import FirstDay, LastDay, Month, read_period
from daemon.cli.out_file import Force, check_out, out_file
from daemon.cli.reporting import aligned, answer
from daemon.cli.running import JsonCommand, fail, in_transaction, read_settings, with_database
from nursery_tasks.files.formats import Format
from nursery_tasks.files.statement import write_statement
from nursery_tasks.ledger import book
from nursery_tasks.places.sources import cost
from nursery_tasks.reports import statement
from nursery_tasks.reports.period import Period
from nursery_tasks.reports.usage import Usage, invoiced_tag, read_usage, total_of
from nursery_tasks.runtime.text import counted, one_line

app = typer.Typer()

_FIGURES = ("queries", "bulk_leads", "bulk_calls", "orders", "order_leads", "order_calls", "leads", "calls")
_BILLED = ("billable_leads", "prepaid_leads", "unpriced_leads")


@app.command(cls=JsonCommand)
def usage(
    client: Annotated[str | None, typer.Option("--client", metavar="TAG", help="Only this client.")] = None,
    month: Month = None,
    first: FirstDay = None,
    last: LastDay = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the client's statement: .xlsx, .csv or .jsonl."),
    ] = None,
    force: Force = False,
) -> None:
    """Count leads, provider calls, their cost and the amount due per client, by default for this month."""
    settings = read_settings()
    if (month, first, last) == (None, None, None):
        month = "this"
    period = read_period(month, first, last, settings.time_zone)
    in_transaction(settings, book.settle)  # With no daemon, nothing else refunds a command that was killed.
    if out:
        if client is None:
            fail("A statement is for one client. Add --client TAG.")
        _write_statement(settings, period, client, out, check_out(out, force=force), force)

    rows = with_database(settings, read_usage, period, client, settings.currency)
    total = total_of(rows)
    report: dict[str, object] = {
        "from": period.first,
        "to": period.last,
        "time_zone": period.zone,
        "usage": [
            {"client": row.client, "account": row.account, "name": row.name} | _figures(row) for row in rows
        ],
        "total": _figures(total),
    }
    lines = [str(period), *(_tables(rows, total) if rows else ["Nothing was used."])]
    if out:
        report["file"] = out
        lines.append(f"Wrote the statement to {out}.")
    answer(report, lines)


def _write_statement(
    settings: Settings, period: Period, client: str, out: Path, format: Format, force: bool
) -> None:
    tag = with_database(settings, invoiced_tag, client)
    found = with_database(settings, statement.read_statement, period, tag, settings.currency)
    with out_file(out, force=force) as file:
        write_statement(file, statement.TITLES, statement.rows_of(found), format)


def _figures(row: Usage) -> dict[str, object]:
    return {name: getattr(row, name) for name in (*_FIGURES, *_BILLED)} | {
        "cost": cost.cost_json(row.cost),
        "due": cost.cost_json(row.due),
        "margin": None if row.margin is None else cost.cost_json(row.margin),
    }


def _tables(rows: list[Usage], total: Usage) -> list[str]:
    named = [*((_who(row), row) for row in rows), ("Total", total)]
    work = [
        ["Client", *(figure.replace("_", " ").capitalize() for figure in _FIGURES), "Cost"],
        *(
            [who, *(f"{getattr(row, figure):,}" for figure in _FIGURES), _money(row.cost)]
            for who, row in named
        ),
    ]
    if not any(row.billable_leads or row.due for row in rows):
        return aligned(work, figures=True)
    billing = [
        ["Client", "Billable leads", "Prepaid", "Due", "Cost", "Margin"],
        *(
            [who, f"{row.billable_leads:,}", f"{row.prepaid_leads:,}"]
            + [_money(amount) for amount in (row.due, row.cost, row.margin)]
            for who, row in named
        ),
    ]
    notes = [
        f"{who}: no price was set for {counted(row.unpriced_leads, 'lead')}, so Due leaves them out."
        for who, row in named[:-1]
        if row.unpriced_leads
    ]
    if any(row.due and row.margin is None for _, row in named):
        notes.append("There is no margin where a cost is in another currency than what is due.")
    return [*aligned(work, figures=True), "", *aligned(billing, figures=True), *notes]


def _money(amount: cost.Cost | None) -> str:
    return cost.cost_text(amount or {}) or "-"


def _who(row: Usage) -> str:
    account = "(no client)" if row.account is None else f"account #{row.account} {(row.name or '')[:30]}"
    return one_line(row.client or account, 200)

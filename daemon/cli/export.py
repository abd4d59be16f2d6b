"""``leadline export``: a client's bulk results as a file."""

from typing import Annotated

import typer

from daemon.cli.dates import FirstDay, LastDay, Month, read_period
from daemon.cli.list_file import files_text, fit_json, fit_lines, write_list
from daemon.cli.out_file import (
    Columns,
    Force,
    LayoutOption,
    Out,
    check_out,
    choose_layout,
    read_columns,
    scratch_file,
)
from daemon.cli.reporting import answer
from daemon.cli.running import JsonCommand, in_transaction, read_settings
from nursery_tasks.clients.profiles import Profile, read_profile
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.pool import Connection
from nursery_tasks.reports.export import Export, copy_results, leads_in
from nursery_tasks.reports.exporting import style_of
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import counted

app = typer.Typer()


@app.command(cls=JsonCommand)
def export(
    client: Annotated[str, typer.Option("--client", metavar="TAG", help="Whose results.")],
    out: Out,
    columns: Columns = None,
    layout: LayoutOption = None,
    month: Month = None,
    first: FirstDay = None,
    last: LastDay = None,
    force: Force = False,
) -> None:
    """Write a client's bulk results to a file."""
    settings = read_settings()
    chosen = read_columns(columns)
    check_out(out, force=force)
    profile = in_transaction(settings, _profile, client)
    layout = choose_layout(layout, chosen, out, profile.layout)
    period = read_period(month, first, last, settings.time_zone)

    with scratch_file(out) as scratch:
        found = in_transaction(settings, copy_results, client, period, scratch)
        style = style_of(profile, settings, chosen)
        leads, about = leads_in(scratch, style.country), found.about(style.now)
        fit = write_list(out, leads, found.leads, about, columns=style.columns, layout=layout, force=force)
    if fit:
        found = found.without(fit.dropped)
    counts = {
        name: getattr(found, name) for name in ("client", "leads", "seen", "dropped", "calls", "unfinished")
    }
    wrote = f"Wrote {counted(found.leads, 'lead')} to {files_text(out, fit)}."
    answer({"file": out, **counts, **fit_json(out, fit)}, [wrote, *_receipt(found), *fit_lines(fit)])


async def _profile(connection: Connection, typed: str) -> Profile:
    try:
        return await read_profile(connection, await known_tag(connection, typed))
    except BadInput:  # Results can outlive their client.
        return Profile()


def _receipt(found: Export) -> list[str]:
    parts = " + ".join(f"{count:,} {part}" for part, count in found.parts.items())
    lines = [f"{found.period}: {found.seen:,} seen = {parts}."]
    if found.unfinished:
        lines.append(f"Still to search, so more may come: {counted(found.unfinished, 'query', 'queries')}.")
    return lines

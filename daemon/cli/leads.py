"""``leadline leads``: a client's book as a file."""

from typing import Annotated

import typer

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
from daemon.cli.running import JsonCommand, in_transaction, read_settings, with_database
from nursery_tasks.reports.book_export import copy_book, leads_in, mark_written
from nursery_tasks.reports.exporting import style_of
from nursery_tasks.runtime.text import counted

app = typer.Typer()


@app.command(cls=JsonCommand)
def leads(
    client: Annotated[str, typer.Argument(metavar="TAG", help="Whose book.")],
    out: Out,
    new: Annotated[bool, typer.Option("--new", help="Only what has entered since the last time.")] = False,
    columns: Columns = None,
    layout: LayoutOption = None,
    force: Force = False,
) -> None:
    """Write every lead that a client has been given, by orders or by bulk work, to a file."""
    settings = read_settings()
    chosen = read_columns(columns)
    check_out(out, force=force)

    with scratch_file(out) as scratch:
        found = with_database(settings, copy_book, client, new, scratch)
        tag, profile = found.mark.client, found.profile
        layout = choose_layout(layout, chosen, out, profile.layout)
        value = {"file": None, "client": tag, "leads": found.leads, "on_their_way": found.on_their_way}
        later = []
        if found.on_their_way:
            later = [
                f"Left for next time, in files still on their way: {counted(found.on_their_way, 'lead')}."
            ]
        if not found.leads:
            answer(value, [f"{tag} has no {'new ' if new else ''}leads, so no file.", *later])
            return
        style = style_of(profile, settings, chosen)
        read, about = leads_in(scratch, style.country), found.about(style.now)
        fit = write_list(out, read, found.leads, about, columns=style.columns, layout=layout, force=force)
    in_transaction(settings, mark_written, found.mark)
    written = fit.rows if fit else found.leads
    wrote = f"Wrote {counted(written, 'new lead' if new else 'lead')} to {files_text(out, fit)}."
    answer(value | {"file": out, "leads": written, **fit_json(out, fit)}, [wrote, *fit_lines(fit), *later])

"""``leadline people``: who acts for whom."""

from typing import Annotated

import typer
from attrs import asdict

from daemon.cli.dates import day_text
from daemon.cli.reporting import aligned, answer
from daemon.cli.running import JsonCommand, read_settings, with_database
from nursery_tasks.clients.people import list_people
from nursery_tasks.runtime.text import counted, one_line

app = typer.Typer()


@app.command(cls=JsonCommand)
def people(
    client: Annotated[str | None, typer.Option(metavar="TAG", help="Only this client's.")] = None,
) -> None:
    """List who acts for which client."""
    found = with_database(read_settings(), list_people, client)
    rows = [
        (
            person.client or "(no client)",
            f"#{person.account}",
            person.phone or "no phone known",
            person.access,
            counted(person.orders, "order"),
            f"last wrote {day_text(person.seen_at)}",
            one_line(person.name, 40),
        )
        for person in found
    ]
    answer(
        list(map(asdict, found)),
        aligned(rows) or ["There is nobody yet. Invite somebody: leadline admin invite TAG"],
    )

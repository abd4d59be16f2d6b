"""``leadline why``: what became of a business."""

from typing import Annotated

import typer
from attrs import asdict

from daemon.cli.explanation import Story, explain
from daemon.cli.reporting import answer
from daemon.cli.running import JsonCommand, fail, read_settings, with_database
from nursery_tasks.database.pool import Database
from nursery_tasks.reports.traces import find_asker, find_traces
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import one_line

app = typer.Typer()


@app.command(cls=JsonCommand)
def why(
    account: Annotated[
        str, typer.Argument(metavar="ACCOUNT", help='A phone number, a chat id, a client\'s tag, or "shell".')
    ],
    name: Annotated[
        list[str], typer.Argument(metavar="NAME", help="Part of the business's name, or its domain.")
    ],
) -> None:
    """Say why a business is missing from somebody's lists."""
    sought = " ".join(name)

    async def work(database: Database) -> list[Story]:
        asker = await find_asker(database, account)
        return explain(asker, sought, await find_traces(database, asker, sought))

    try:
        stories = with_database(read_settings(), work)
    except BadInput as refusal:
        fail("\n".join(refusal.args))
    lines = []
    for story in stories:
        lines += [one_line(story.subject, 300), *(f"  {one_line(event, 1000)}" for event in story.events)]
    answer(list(map(asdict, stories)), lines)

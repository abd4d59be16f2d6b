"""``leadline status``."""

import sys
from contextlib import suppress
from typing import Annotated

import orjson
import trio
import typer
from attrs import asdict

from config.settings import Settings
from daemon.cli.reporting import answer
from daemon.cli.running import JsonCommand, read_settings, with_database
from daemon.cli.shared_options import shared
from daemon.observe.heartbeat import describe_daemon, read_daemons
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.reports.overview import describe, read_overview

app = typer.Typer()

_WATCH_SECONDS = 2


@app.command(cls=JsonCommand)
def status(
    watch: Annotated[bool, typer.Option("--watch", help="Show it again every 2 s, until Ctrl+C.")] = False,
) -> None:
    """Show the queues, the provider, each WhatsApp instance, and each daemon with its tasks."""
    settings = read_settings()

    async def show(database: Database) -> None:
        if not watch:
            return answer(*await _look(database, settings))
        while True:
            value, lines = await patiently(_look, database, settings)
            if shared.as_json:
                typer.echo(orjson.dumps(value).decode())  # One line each, for jq.
            else:
                typer.echo("\x1b[H\x1b[J" if sys.stdout.isatty() else "\n", nl=False)
                answer(value, lines)
            await trio.sleep(_WATCH_SECONDS)

    with suppress(*[KeyboardInterrupt] * watch):
        with_database(settings, show)


async def _look(database: Database, settings: Settings) -> tuple[dict[str, object], list[str]]:
    overview, daemons = await read_overview(database, settings), await read_daemons(database)
    about_daemons = [line for daemon in daemons for line in ("", *describe_daemon(daemon))]
    return (
        asdict(overview) | {"daemons": [asdict(daemon) for daemon in daemons]},
        describe(overview) + (about_daemons or ["", "No daemon is running."]),
    )

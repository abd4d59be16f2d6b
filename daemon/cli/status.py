"""``leadline status``."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from daemon.cli.reporting import answer
from daemon.cli.running import AsJson, EnvFile, read_settings, with_database

if TYPE_CHECKING:
    from config.settings import Settings
    from nursery_tasks.database.pool import Database

app = typer.Typer()

_WATCH_SECONDS = 2


@app.command()
def status(
    watch: Annotated[bool, typer.Option("--watch", help="Show it again every 2 s, until Ctrl+C.")] = False,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Show the queues, the provider, each WhatsApp instance, and each daemon with its tasks."""
    settings = read_settings(env_file)

    import orjson
    import trio

    from nursery_tasks.database.pool import patiently

    async def show(database: "Database") -> None:
        if not watch:
            return answer(as_json, *await _look(database, settings))
        while True:
            value, lines = await patiently(_look, database, settings)
            if as_json:
                typer.echo(orjson.dumps(value).decode())  # One line each, for jq.
            else:
                typer.echo("\x1b[H\x1b[J" if sys.stdout.isatty() else "\n", nl=False)
                answer(False, value, lines)
            await trio.sleep(_WATCH_SECONDS)

    with suppress(*[KeyboardInterrupt] * watch):
        with_database(settings, show)


async def _look(database: "Database", settings: "Settings") -> tuple[dict[str, object], list[str]]:
    from attrs import asdict

    from daemon.observe.heartbeat import describe_daemon, read_daemons
    from nursery_tasks.reports.overview import describe, read_overview

    overview, daemons = await read_overview(database, settings), await read_daemons(database)
    about_daemons = [line for daemon in daemons for line in ("", *describe_daemon(daemon))]
    return (
        asdict(overview) | {"daemons": [asdict(daemon) for daemon in daemons]},
        describe(overview) + (about_daemons or ["", "No daemon is running."]),
    )

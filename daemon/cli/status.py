"""``leadline status``."""

from functools import partial

import typer

from daemon.cli.reporting import answer
from daemon.cli.running import AsJson, EnvFile, read_settings, with_database

app = typer.Typer()


@app.command()
def status(as_json: AsJson = False, env_file: EnvFile = None) -> None:
    """Show orders, the bulk backlog, the provider and each WhatsApp instance."""
    settings = read_settings(env_file)

    from attrs import asdict

    from nursery_tasks.chat.overview import describe, read_overview

    overview = with_database(settings, partial(read_overview, settings=settings))
    answer(as_json, asdict(overview), describe(overview))

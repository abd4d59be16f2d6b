"""The ``leadline`` command. Commands import what they need when they run, so ``--help`` stays quick."""

from typing import Annotated

import typer

from daemon.cli import (
    admin,
    backup,
    clients,
    doctor,
    emails,
    export,
    forget,
    init,
    order,
    pair,
    places,
    queries,
    running,
    send,
    service,
    status,
    suppress,
    usage,
    why,
)
from daemon.cli.running import EnvFile

app = typer.Typer(
    help="Leadline turns WhatsApp messages and SQL rows into lists of businesses. Start with: leadline demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They would print local variables, secrets among them.
    rich_markup_mode=None,
)
app.add_typer(service.app)
app.add_typer(init.app)
app.add_typer(doctor.app)
app.add_typer(backup.app)
app.add_typer(pair.app)
app.add_typer(status.app)
app.add_typer(admin.app)
app.add_typer(send.app)
app.add_typer(order.app)
app.add_typer(emails.app)
app.add_typer(export.app)
app.add_typer(usage.app)
app.add_typer(why.app)
app.add_typer(forget.app)
app.add_typer(clients.app, name="clients")
app.add_typer(places.app, name="places")
app.add_typer(queries.app, name="queries")
app.add_typer(suppress.app, name="suppress")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"leadline {version('leadline')}")
        raise typer.Exit


@app.callback()
def options(
    env_file: EnvFile = None,
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    running.given_before_command = env_file


def main() -> None:
    app(prog_name="leadline")

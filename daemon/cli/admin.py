"""``leadline admin``: the admin commands, from the shell."""

from typing import Annotated

import typer

from daemon.cli.audit import shell_admin
from daemon.cli.running import Command, fail, in_transaction, read_settings
from nursery_tasks.chat.admin import admin_command, is_admin_command

app = typer.Typer()


@app.command(context_settings={"ignore_unknown_options": True}, cls=Command)
def admin(
    words: Annotated[
        list[str] | None, typer.Argument(help="A command, such as: limit 5. Default: help.")
    ] = None,
) -> None:
    """Run an admin command, as from WhatsApp. Running daemons obey at once."""
    settings = read_settings()
    text = " ".join(words or [])
    command = text if is_admin_command(text) else f"ADMIN {text}"
    reply = in_transaction(settings, admin_command, command, shell_admin(), settings)
    if not reply.obeyed:
        fail(reply.text)
    typer.echo(reply.text)

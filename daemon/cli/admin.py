"""``leadline admin``: the admin commands, from the shell."""

import getpass
from contextlib import suppress
from typing import Annotated

import typer

from daemon.cli.running import Command, fail, in_transaction, read_settings
from nursery_tasks.chat.admin import admin_command, is_admin_command
from nursery_tasks.chat.admin.command import Caller

app = typer.Typer()


@app.command(context_settings={"ignore_unknown_options": True}, cls=Command)
def admin(
    words: Annotated[
        list[str] | None, typer.Argument(help="A command, such as: limit 5. Default: help.")
    ] = None,
) -> None:
    """Run an admin command, as from WhatsApp. Running daemons obey at once."""
    settings = read_settings()

    user = "somebody"
    with suppress(KeyError, OSError):
        user = getpass.getuser()
    text = " ".join(words or [])
    command = text if is_admin_command(text) else f"ADMIN {text}"
    reply = in_transaction(settings, admin_command, command, Caller(f"shell:{user}"), settings)
    if not reply.obeyed:
        fail(reply.text)
    typer.echo(reply.text)

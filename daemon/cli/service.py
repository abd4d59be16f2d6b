"""The commands that run the tree, and the one that prepares its database."""

import faulthandler
import logging
import sys
from functools import partial
from typing import Annotated

import typer

from daemon.branches import Role
from daemon.cli.running import Command, read_settings, run_async, run_until_stopped
from daemon.observe.logs import configure_logging, queue_stderr
from daemon.signals import Stop, until
from daemon.startup import command_database, prepare, warn_of_exposed_tables
from daemon.terminal_chat import TerminalChat
from daemon.tree import open_tree, run_daemon

app = typer.Typer()


@app.command()
def demo(
    web: Annotated[
        bool, typer.Option("--web", help="Start the web console instead, with sample clients.")
    ] = False,
) -> None:
    """Try it: a chat in this terminal, with sample businesses and nothing to set up."""
    # Their web servers would only weigh on the daemon.
    from daemon.demo.play import run_demo
    from daemon.demo.web import run_web_demo

    configure_logging([], logging.ERROR if web else logging.WARNING)  # Some of its work is meant to fail.
    run_until_stopped(run_web_demo if web else run_demo)


@app.command(cls=Command)
def run() -> None:
    """Run the daemon until SIGTERM or Ctrl+C."""
    queue_stderr()
    settings = read_settings(searching=True, daemon=True)

    if sys.__stderr__:
        faulthandler.enable()  # The watchdog's SIGABRT then shows where the loop hung.
    # While a thread writes a file, the loop waits this long for the interpreter after each system call.
    sys.setswitchinterval(0.0005)
    run_until_stopped(partial(run_daemon, settings), settings)


@app.command(cls=Command)
def chat() -> None:
    """Chat in this terminal, as an admin, with the real provider and database."""
    settings = read_settings(searching=True)

    async def talk(stop: Stop) -> None:
        terminal = TerminalChat()
        async with open_tree(settings, stop, Role(terminal.gateway, bulk=False)) as branches:
            if terminal.interactive:
                typer.echo("You are an admin, and searches are real and paid for. Try HELP. Ctrl+D ends it.")
            await until(stop.requested, partial(terminal.converse, branches.database))

    run_until_stopped(talk, settings)


@app.command(cls=Command)
def migrate() -> None:
    """Create or update the database schema. `run` does this too."""
    settings = read_settings()

    async def apply() -> None:
        async with command_database(settings) as database:
            applied = await prepare(database)
            await warn_of_exposed_tables(database)
        typer.echo(f"Applied: {', '.join(applied)}." if applied else "The schema is up to date.")

    run_async(apply, settings)

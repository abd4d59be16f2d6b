"""The ``leadline`` command.

A command's module is imported only when it is named, so help stays quick.
"""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from daemon.cli.shared_options import EnvFile, shared

# Under each heading: a command, its module in this package, and its line in --help.
MENU = {
    "Get started": [
        ("demo", "service", "Try it here, with sample businesses and nothing to set up."),
        ("init", "init", "Write a settings file."),
        ("pair", "pair", "Link a WhatsApp account."),
        ("doctor", "doctor", "Check the installation, and say how to fix what fails."),
        ("run", "service", "Run the daemon."),
    ],
    "Find businesses": [
        ("order", "order", "Search now, and write a file."),
        ("chat", "service", "Chat with the bot in this terminal."),
        ("emails", "emails", "Show the e-mail addresses that one website publishes."),
        ("places", "places", "Import free Overture places, to search with no key."),
    ],
    "Work for clients": [
        ("clients", "clients", "Add and show clients and their postcodes."),
        ("queries", "queries", "Fill, watch and steer the bulk queue."),
        ("export", "export", "Write a client's bulk results to a file."),
        ("usage", "usage", "Count leads and provider calls per client."),
    ],
    "Leave businesses out": [
        ("suppress", "suppress", "Import lists of businesses that somebody already has."),
        ("forget", "forget", "Remove a business for everybody, for good."),
        ("why", "why", "Say why a business is missing from somebody's lists."),
    ],
    "Operate": [
        ("status", "status", "Show the queues, the provider, WhatsApp and each daemon."),
        ("admin", "admin", "Run an admin command, as from WhatsApp."),
        ("send", "send", "Send a WhatsApp message through the daemon."),
        ("backup", "backup", "Copy the embedded database to a file."),
        ("restore", "backup", "Replace the embedded database with a backup."),
        ("migrate", "service", "Create or update the database schema."),
    ],
}
_MODULES = {name: module for rows in MENU.values() for name, module, _ in rows}


class _Menu(TyperGroup):
    """Typer keeps its context and formatter types private, hence ``Any``."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        found = typer.Typer(rich_markup_mode=None)
        # A mistyped name loads them all, so that Typer can suggest the nearest.
        for module in [_MODULES[cmd_name]] if cmd_name in _MODULES else set(_MODULES.values()):
            found.add_typer(import_module(f"{__name__}.{module}").app)
        self.commands.update(typer.main.get_group(found).commands)
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _MODULES))
        for heading, rows in MENU.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, _, summary in rows])


app = typer.Typer(
    cls=_Menu,
    help="Leadline turns WhatsApp messages and SQL rows into lists of businesses. Start with: leadline demo",
    epilog="For a command's options: leadline COMMAND --help",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They would print local variables, secrets among them.
    rich_markup_mode=None,
)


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
    shared.env_file, shared.as_json = env_file, False


def main() -> None:
    app(prog_name="leadline")

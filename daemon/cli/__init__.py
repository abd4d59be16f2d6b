"""The ``leadline`` command.

A command's module is imported only when it is named, so help stays quick.
"""

import atexit
import gc
import tomllib
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from daemon.cli.shared_options import EnvFile, shared

MENU = tomllib.loads(Path(__file__).with_name("menu.toml").read_text(encoding="utf-8"))
_MODULES = {name: module for commands in MENU.values() for name, (module, _) in commands.items()}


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
                formatter.write_dl([(name.ljust(width), summary) for name, (_, summary) in rows.items()])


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
    # Modules and parsed replies leave no cycles, so the default collector would mostly waste time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Collecting every module at the exit takes a quarter of a short command.
    app(prog_name="leadline")

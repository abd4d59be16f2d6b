"""``leadline --help``, and finding a command by its name."""

import subprocess
import sys
from importlib import import_module
from pkgutil import iter_modules

import pytest
import typer
from typer.testing import CliRunner

from daemon import cli

NAMES = [name for commands in cli.MENU.values() for name in commands]


def test_the_menu_has_every_command_once():
    everything = typer.Typer()
    for module in iter_modules(cli.__path__):
        if app := getattr(import_module(f"daemon.cli.{module.name}"), "app", None):
            everything.add_typer(app)
    assert sorted(NAMES) == sorted(typer.main.get_group(everything).commands)


@pytest.mark.parametrize("name", NAMES)
def test_each_command_is_where_the_menu_says(name):
    result = CliRunner().invoke(cli.app, [name, "--help"], prog_name="leadline")
    assert result.output.startswith(f"Usage: leadline {name} ")


def test_a_mistyped_command_gets_a_suggestion():
    result = CliRunner().invoke(cli.app, ["docter"])
    assert result.exit_code == 2
    assert "Did you mean 'doctor'" in result.output


def test_help_is_grouped_and_loads_no_command():
    script = "import sys, daemon.cli as c; c.app(['--help'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    *lines, modules = printed.splitlines()
    assert lines[lines.index("Get started:") + 1].split()[0] == "demo"
    assert not {"trio", "rich", "attrs", "daemon.cli.order"} & set(modules.split())

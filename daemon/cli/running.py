"""What all commands share: options, settings, running under Trio, and ending with a clear message."""

import logging
import os
import re
import textwrap
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn, TypeVar, TypeVarTuple

import orjson
import structlog
import trio
import typer
from typer.core import TyperCommand

from config.load import SettingsError, load_settings
from config.settings import Settings
from daemon.cli.shared_options import EnvFile, shared
from daemon.observe.journal import stderr_is_journal
from daemon.observe.logs import configure_logging
from daemon.signals import Stop, Stopped, stop_on_signals
from daemon.startup import Unavailable, prepared_database
from nursery_tasks.chat.catalogues import use_catalogues
from nursery_tasks.database.embedded import EmbeddedServerError
from nursery_tasks.database.migrate import SchemaTooNew
from nursery_tasks.database.pool import Connection, Database, DatabaseAway, Refused
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import redact

T = TypeVar("T")
Args = TypeVarTuple("Args")

EXIT_BAD_INPUT = 65
EXIT_UNAVAILABLE = 69
EXIT_BAD_SETTINGS = 78

_PROBLEMS_SHOWN = 20
_PROBLEMS_IN_JSON = 1000
_UNDECODED = re.compile("[\udc80-\udcff]")

_shared_options = typer.Typer(add_completion=False)


@_shared_options.command()
def _declare(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False, env_file: EnvFile = None
) -> None:
    """Never run: Typer makes options only from a function's parameters."""


_JSON, _ENV_FILE = typer.main.get_command(_shared_options).params


class Command(TyperCommand):
    """Takes ``--env-file``, and ends with the causes when its input is refused."""

    options: tuple[Any, ...] = (_ENV_FILE,)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.extend(self.options)

    def invoke(self, ctx: Any) -> Any:
        if (env_file := ctx.params.pop("env_file")) is not None:
            shared.env_file = Path(env_file)
        shared.command = ctx.command_path.removeprefix(f"{ctx.find_root().info_name} ")
        shared.as_json = ctx.params.pop("as_json", False)
        try:
            _check_encoding(ctx.params.values())
            return super().invoke(ctx)
        except BadInput as refusal:
            _refuse_input(refusal.args)


class JsonCommand(Command):
    options = (_JSON, _ENV_FILE)


def _check_encoding(values: Iterable[object]) -> None:
    """Python passes bytes that are not UTF-8 on as surrogates, which would later vanish from a text."""
    for value in values:
        if isinstance(value, tuple | list):
            _check_encoding(value)
        elif isinstance(value, str) and _UNDECODED.search(value):
            shown = os.fsencode(value).decode(errors="backslashreplace")
            raise BadInput(f'"{shown}" is not UTF-8. Set the terminal to UTF-8, or save the script as UTF-8.')


def fail(message: str, code: int = EXIT_BAD_INPUT) -> NoReturn:
    # journald reads this prefix as the priority "error".
    prefix = "<3>" if stderr_is_journal(os.environ) else ""
    typer.echo(textwrap.indent(message, prefix), err=True)
    raise typer.Exit(code)


def _refuse_input(problems: tuple[str, ...]) -> NoReturn:
    if shared.as_json:
        print_json({"refused": len(problems), "problems": problems[:_PROBLEMS_IN_JSON]})
    more = [f"... and {len(problems) - _PROBLEMS_SHOWN:,} more."] * (len(problems) > _PROBLEMS_SHOWN)
    fail("\n".join([*problems[:_PROBLEMS_SHOWN], *more, "Nothing was changed."]))


def _refuse_settings(problems: tuple[str, ...]) -> NoReturn:
    fail(
        "\n".join(["Leadline cannot start with these settings:", *(f"- {problem}" for problem in problems)]),
        EXIT_BAD_SETTINGS,
    )


def settings_file() -> Path | None:
    return shared.env_file or (Path(".env") if Path(".env").is_file() else None)


def read_settings(*, searching: bool = False, daemon: bool = False) -> Settings:
    """Also sets up logging. Only the daemon logs its progress; other commands log what goes wrong."""
    try:
        loaded = load_settings(os.environ, settings_file(), searching=searching)
        use_catalogues(loaded.settings)
    except SettingsError as error:
        _refuse_settings(error.problems)

    settings = loaded.settings
    shared.time_zone = settings.time_zone
    level = logging.DEBUG if settings.debug else logging.INFO if daemon else logging.WARNING
    configure_logging(settings.secrets(), level)
    for warning in loaded.warnings if daemon else loaded.misspellings:
        structlog.get_logger().warning(warning)
    return settings


def run_async(work: Callable[[], Awaitable[T]], settings: Settings | None = None) -> T:
    secrets = settings.secrets() if settings else []
    try:
        return trio.run(work)
    except BaseExceptionGroup as group:
        if group.subgroup(KeyboardInterrupt):  # Trio's nurseries wrap it.
            raise KeyboardInterrupt from None
        raise
    except SettingsError as error:
        _refuse_settings(tuple(redact(problem, secrets) for problem in error.problems))
    except (EmbeddedServerError, SchemaTooNew) as error:
        fail(str(error), EXIT_BAD_SETTINGS)
    except Unavailable as error:
        fail(str(error), EXIT_UNAVAILABLE)
    except DatabaseAway as error:
        fail(redact(f"Cannot reach the database: {error}", secrets), EXIT_UNAVAILABLE)
    except Refused as error:
        fail(redact(f"The database refused: {error}", secrets), 1)


def run_until_stopped(work: Callable[[Stop], Awaitable[None]], settings: Settings | None = None) -> NoReturn:
    async def with_signals() -> int:
        async with stop_on_signals() as stop:
            with suppress(Stopped):
                await work(stop)
        return stop.exit_code

    raise typer.Exit(run_async(with_signals, settings))


def with_database(settings: Settings, work: Callable[[Database, *Args], Awaitable[T]], *args: *Args) -> T:
    """Run *work* on the migrated database."""

    async def prepared() -> T:
        async with prepared_database(settings) as database:
            return await work(database, *args)

    return run_async(prepared, settings)


def in_transaction(settings: Settings, work: Callable[[Connection, *Args], Awaitable[T]], *args: *Args) -> T:
    return with_database(settings, lambda database: database.transaction(work, *args))


def print_json(value: object) -> None:
    typer.echo(orjson.dumps(value, default=str, option=orjson.OPT_INDENT_2).decode())

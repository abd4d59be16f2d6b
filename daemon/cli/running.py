"""What all commands share: reading the settings, running under Trio, and ending with a clear message."""

import logging
import os
import textwrap
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn, TypeVar

import typer

if TYPE_CHECKING:
    from config.settings import Settings
    from daemon.signals import Stop
    from nursery_tasks.database.pool import Database

T = TypeVar("T")

EXIT_BAD_INPUT = 65
EXIT_UNAVAILABLE = 69
EXIT_BAD_SETTINGS = 78

EnvFile = Annotated[
    Path | None, typer.Option("--env-file", help="The settings file. Default: .env, if there is one.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

given_before_command: Path | None = None


def fail(message: str, code: int = EXIT_BAD_INPUT) -> NoReturn:
    from daemon.observe.journal import stderr_is_journal

    # journald reads this prefix as the priority "error".
    prefix = "<3>" if stderr_is_journal(os.environ) else ""
    typer.echo(textwrap.indent(message, prefix), err=True)
    raise typer.Exit(code)


def refuse_settings(problems: tuple[str, ...]) -> NoReturn:
    fail(
        "\n".join(["Leadline cannot start with these settings:", *(f"- {problem}" for problem in problems)]),
        EXIT_BAD_SETTINGS,
    )


def settings_file(env_file: Path | None) -> Path | None:
    return env_file or given_before_command or (Path(".env") if Path(".env").is_file() else None)


def read_settings(env_file: Path | None, *, searching: bool = False, daemon: bool = False) -> "Settings":
    """Also sets up logging. Only the daemon logs its progress; other commands log what goes wrong."""
    from config.load import SettingsError, load_settings

    try:
        loaded = load_settings(os.environ, settings_file(env_file), searching=searching)
    except SettingsError as error:
        refuse_settings(error.problems)

    import structlog

    from daemon.observe.logs import configure_logging

    settings = loaded.settings
    level = logging.DEBUG if settings.debug else logging.INFO if daemon else logging.WARNING
    configure_logging(settings.secrets(), level)
    for warning in loaded.warnings if daemon else ():
        structlog.get_logger().warning(warning)
    return settings


def run_async(work: Callable[[], Awaitable[T]], settings: "Settings | None" = None) -> T:
    import trio

    from config.load import SettingsError
    from daemon.startup import Unavailable
    from nursery_tasks.database.embedded import EmbeddedServerError
    from nursery_tasks.database.migrate import SchemaTooNew
    from nursery_tasks.database.pool import DatabaseAway, Refused
    from nursery_tasks.runtime.text import redact

    secrets = settings.secrets() if settings else []
    try:
        return trio.run(work)
    except BaseExceptionGroup as group:
        if group.subgroup(KeyboardInterrupt):  # Trio's nurseries wrap it.
            raise KeyboardInterrupt from None
        raise
    except SettingsError as error:
        refuse_settings(tuple(redact(problem, secrets) for problem in error.problems))
    except (EmbeddedServerError, SchemaTooNew) as error:
        fail(str(error), EXIT_BAD_SETTINGS)
    except Unavailable as error:
        fail(str(error), EXIT_UNAVAILABLE)
    except DatabaseAway as error:
        fail(redact(f"Cannot reach the database: {error}", secrets), EXIT_UNAVAILABLE)
    except Refused as error:
        fail(redact(f"The database refused: {error}", secrets), 1)


def run_until_stopped(
    work: "Callable[[Stop], Awaitable[None]]", settings: "Settings | None" = None
) -> NoReturn:
    from contextlib import suppress

    from daemon.signals import Stopped, stop_on_signals

    async def with_signals() -> int:
        async with stop_on_signals() as stop:
            with suppress(Stopped):
                await work(stop)
        return stop.exit_code

    raise typer.Exit(run_async(with_signals, settings))


def with_database(settings: "Settings", work: "Callable[[Database], Awaitable[T]]") -> T:
    """Run *work* on the migrated database."""
    from daemon.startup import prepared_database

    async def prepared() -> T:
        async with prepared_database(settings) as database:
            return await work(database)

    return run_async(prepared, settings)


def print_json(value: object) -> None:
    import orjson

    typer.echo(orjson.dumps(value, default=str, option=orjson.OPT_INDENT_2).decode())

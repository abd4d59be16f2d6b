"""``leadline init``: writes the settings file, from questions or from flags."""

import difflib
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from config.gateways import NO_GATEWAY, WEBHOOK_NEEDS, kind_in
from config.load import SettingsError, load_settings, missing
from config.settings import DEFINITIONS
from config.sources import SOURCE_KINDS, source_in, source_problems
from config.write import checked, settings_text
from daemon.cli.out_file import Force
from daemon.cli.running import EXIT_BAD_SETTINGS, fail
from daemon.cli.shared_options import shared
from nursery_tasks.files.private_file import check_target, private_file

app = typer.Typer()

SERVICE_SETTINGS = Path("/etc/leadline/leadline.env")
_MAX_STDIN = 65_536
# Kept out of logs in case they hold a key, but too easy to mistype unseen.
_SHOWN_WHILE_TYPED = ("EXTERNAL_API_URL", "WHATSAPP_URL")
_SOURCE_QUESTION = {"PLACES_SOURCE": "Where businesses come from: a paid provider, or free Overture data"}
_QUESTIONS = {
    "DATABASE_URL": "Your Postgres, unless Leadline should run its own",
    "WHATSAPP_GATEWAY": "The way to WhatsApp",
}
_ADMINS = {"ADMINS": "the admins' phone numbers, with country code, separated by commas"}


@app.command()
def init(
    env_file: Annotated[Path | None, typer.Option(help="The file to write. Default: .env.")] = None,
    places_source: Annotated[
        str | None, typer.Option(help=f"PLACES_SOURCE: {', '.join(SOURCE_KINDS)}")
    ] = None,
    provider_url: Annotated[str | None, typer.Option(help="EXTERNAL_API_URL")] = None,
    provider_key: Annotated[str | None, typer.Option(help="SCRAPER_API_KEY")] = None,
    database_url: Annotated[str | None, typer.Option(help="DATABASE_URL")] = None,
    gateway: Annotated[str | None, typer.Option(help="WHATSAPP_GATEWAY")] = None,
    whatsapp_url: Annotated[str | None, typer.Option(help="WHATSAPP_URL")] = None,
    whatsapp_key: Annotated[str | None, typer.Option(help="WHATSAPP_API_KEY")] = None,
    admins: Annotated[str | None, typer.Option(help="ADMINS")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any setting. Repeatable.")
    ] = None,
    force: Force = False,
) -> None:
    """Write a settings file, by questions or flags.

    One value may be given as - to read it from stdin, which keeps a key out of the shell's history.
    """
    path = env_file or shared.env_file or Path(".env")
    flags = {
        "PLACES_SOURCE": places_source,
        "EXTERNAL_API_URL": provider_url,
        "SCRAPER_API_KEY": provider_key,
        "DATABASE_URL": database_url,
        "WHATSAPP_GATEWAY": gateway,
        "WHATSAPP_URL": whatsapp_url,
        "WHATSAPP_API_KEY": whatsapp_key,
        "ADMINS": admins,
    }
    pairs = [(name, value) for name, value in flags.items() if value is not None]
    try:
        check_target(path, overwrite=force)
        given = _from_flags([*pairs, *map(_split, assignments or [])])
        if sys.stdin.isatty():
            _interview(given, everything=not given)
        _write(path, given, force)
    except OSError as error:
        hint = " Try sudo." if isinstance(error, PermissionError) else ""
        fail(f"Cannot write {path}: {error.strerror}.{hint}")
    typer.echo(f"Wrote {path}. Next:")
    for step in next_steps(path, kind_in(given).pairs, source_in(given).first_commands):
        typer.echo(f"  {step}")
    if kind_in(given).webhook:
        typer.echo("Then proxy /webhooks/ alone to HTTP_LISTEN, as https://YOUR-HOST/webhooks/whatsapp.")


def next_steps(path: Path, pairs: bool, first: tuple[str, ...]) -> list[str]:
    commands = [*first, *["pair"] * pairs, "doctor"]
    checks = [f"leadline {command}" for command in commands]
    if path.resolve() == SERVICE_SETTINGS.resolve():  # The installed wrapper names this file itself.
        return [f"sudo {step}" for step in ("systemctl enable --now leadline", *checks)]
    option = "" if path == Path(".env") else f" --env-file {shlex.quote(str(path))}"
    return [step + option for step in (*checks, "leadline run")]


def _split(assignment: str) -> tuple[str, str]:
    name, equals, value = assignment.partition("=")
    if not equals:
        fail("--set takes NAME=VALUE.")
    if (name := name.strip().upper()) not in DEFINITIONS:
        close = difflib.get_close_matches(name, DEFINITIONS, n=1)
        fail(f"{name[:40]} is not a setting." + (f" Did you mean {close[0]}?" if close else ""))
    return name, value


def _from_flags(pairs: list[tuple[str, str]]) -> dict[str, str]:
    if [value for _, value in pairs].count("-") > 1:
        fail("Only one value can be read from stdin.")
    given: dict[str, str] = {}
    problems = []
    for name, value in pairs:
        if name in given:
            fail(f"{name} is given twice.")
        try:
            given[name] = checked(name, _from_stdin(name) if value == "-" else value)
        except ValueError as error:
            problems.append(str(error))
    if problems:
        _refuse(tuple(problems))
    return given


def _from_stdin(name: str) -> str:
    if sys.stdin.isatty():
        return _ask(name, "The value", "It cannot be empty.")
    raw = sys.stdin.buffer.read(_MAX_STDIN + 1)
    if not raw.strip() or len(raw) > _MAX_STDIN:
        raise ValueError(f"{name} was to come from stdin, which is empty or longer than 64 kB.")
    return raw.decode("utf-8-sig", errors="surrogateescape")


def _interview(given: dict[str, str], *, everything: bool) -> None:
    def ask_each(questions: dict[str, str]) -> None:
        for name, question in questions.items():
            given[name] = _ask(name, question, missing(given).get(name))
            while problems := [text for text, of in source_problems(given).items() if of == name]:
                typer.echo(problems[0])
                given[name] = _ask(name, question, problems[0])

    if everything:
        ask_each(_SOURCE_QUESTION)
        ask_each(_as_questions(source_in(given).required))
        ask_each(_QUESTIONS)
        ask_each(_gateway_questions(given))
    while needed := next(iter(missing(given)), None):
        questions = _as_questions(source_in(given).required) | _QUESTIONS | _gateway_questions(given)
        ask_each({needed: questions[needed]})


def _gateway_questions(given: dict[str, str]) -> dict[str, str]:
    if (kind := kind_in(given)) is NO_GATEWAY:
        return {}
    meanings = {**kind.required, **kind.optional, **(WEBHOOK_NEEDS if kind.webhook else {}), **_ADMINS}
    return _as_questions(meanings)


def _as_questions(meanings: Mapping[str, str]) -> dict[str, str]:
    return {name: meaning[0].upper() + meaning[1:] for name, meaning in meanings.items()}


def _ask(name: str, question: str, required_because: str | None) -> str:
    secret = DEFINITIONS[name]["secret"] and name not in _SHOWN_WHILE_TYPED
    choices = getattr(DEFINITIONS[name]["read"], "choices", ())
    offered = ["one of " + ", ".join(choices)] if choices else []
    notes = [name, *offered, *["hidden"] * secret, *["Enter skips"] * (not required_because)]
    while True:
        text = typer.prompt(f"{question} ({'; '.join(notes)})", "", hide_input=secret, show_default=False)
        try:
            if (answer := checked(name, text)) or not required_because:
                return answer
            typer.echo(required_because)
        except ValueError as error:
            typer.echo(str(error))


def _write(path: Path, given: dict[str, str], force: bool) -> None:
    try:
        meant = load_settings(given, None, searching=True)
        with private_file(path, overwrite=force) as file:
            file.write(settings_text(given).encode())
            file.flush()
            if load_settings({}, Path(file.name), searching=True).settings != meant.settings:
                raise SettingsError("A value would not read back as it was given.")
    except SettingsError as error:
        _refuse(error.problems)
    for warning in meant.warnings:
        typer.echo(warning, err=True)


def _refuse(problems: tuple[str, ...]) -> NoReturn:
    lines = ["Nothing was written:", *(f"- {problem}" for problem in problems)]
    fail("\n".join([*lines, "`leadline init --help` lists the flags."]), EXIT_BAD_SETTINGS)

"""Finds the settings, and reports everything that is wrong with them at once."""

import difflib
import io
import json
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import attrs
import cattrs
from cattrs.gen import make_dict_structure_fn, override
from dotenv.parser import parse_stream

from config.database_url import read_url
from config.gateways import WEBHOOK_NEEDS, kind_in
from config.settings import DEFINITIONS, RateLimits, Settings
from config.sources import source_in, source_problems

T = TypeVar("T")

# A whole settings file can be handed over as one systemd credential of this name.
SETTINGS_CREDENTIAL = "leadline.env"
_MAX_FILE_BYTES = 2**20
_MAX_VALUE = 10_000
_SUPABASE = ("SUPABASE_URL", "SUPABASE_SERVICE_KEY")
_REDIS = ("RATE_LIMIT_REDIS_URI", "CACHE_REDIS_URI")
Problems = dict[str, str]  # by its text, the setting that each is about, if any


class SettingsError(Exception):
    def __init__(self, *problems: str, setting_of: Problems | None = None) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems
        self.setting_of = setting_of or {}


@attrs.frozen
class Loaded:
    settings: Settings
    warnings: tuple[str, ...]
    misspellings: tuple[str, ...]  # those of the warnings that every command should give


def load_settings(
    environment: Mapping[str, str], env_file: Path | None, *, searching: bool, ignoring: Collection[str] = ()
) -> Loaded:
    """Credentials win over the environment, which wins over the file. A blank value counts as unset.

    The provider's settings are required only when *searching*, and only if it is the source.
    """
    problems: Problems = {}
    from_files = _read_env_file(env_file, problems) if env_file else {}
    credentials: dict[str, str] = {}
    if folder := environment.get("CREDENTIALS_DIRECTORY"):
        if (whole_file := Path(folder, SETTINGS_CREDENTIAL)).exists():
            from_files |= _read_env_file(whole_file, problems)
        paths = [Path(folder, name) for name in DEFINITIONS]
        credentials = {path.name: read_text(path, problems) for path in paths if path.exists()}
    given = {
        name: value.strip()
        for source in (from_files, environment, credentials)
        for name, value in source.items()
        if value.strip() and name not in ignoring
    }
    gateway = kind_in(given)
    if gateway.default_url:
        given.setdefault("WHATSAPP_URL", gateway.default_url)
    if gateway.numbered and given.get("WHATSAPP_INSTANCES", "").strip("0123456789, "):
        name = "WHATSAPP_INSTANCES"
        problems[f"{name} must be {gateway.required[name]}: digits only."] = name
    rate_limits = _structure(RateLimits, given, problems)
    settings = _structure(Settings, given, problems)
    if searching:
        problems |= source_problems(given)
    misspelt = _misspelt(from_files)
    for name, why in missing(given, searching).items():
        hints = [f" The settings file has {typed}." for typed, meant in misspelt.items() if meant == name]
        problems[why + "".join(hints)] = name
    if rate_limits and rate_limits.initial_backoff > rate_limits.max_backoff:
        name = "RATE_LIMIT_INITIAL_BACKOFF_MS"
        problems[f"{name} must not be above RATE_LIMIT_MAX_BACKOFF_MS."] = name
    if problems or not settings or not rate_limits:
        raise SettingsError(*problems, setting_of=problems)
    settings = attrs.evolve(settings, rate_limits=rate_limits)
    misspellings = tuple(
        f"{typed} is not a setting and is ignored. Did you mean {meant}?" for typed, meant in misspelt.items()
    )
    return Loaded(settings, (*_warnings(settings, given), *misspellings), misspellings)


def read_text(path: Path, problems: Problems) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(_MAX_FILE_BYTES + 1)
        if len(raw) <= _MAX_FILE_BYTES:
            return raw.decode(json.detect_encoding(raw))
        problems[f"{path} is larger than 1 MB, so it is not a settings file."] = ""
    except OSError as error:
        problems[f"{path} cannot be read: {error.strerror}."] = ""
    except UnicodeDecodeError:
        problems[f"{path} is not UTF-8 text. Save it as UTF-8."] = ""
    return ""


def _read_env_file(path: Path, problems: Problems) -> dict[str, str]:
    found = {}
    for line in parse_stream(io.StringIO(read_text(path, problems), newline=None)):
        if line.error or (line.key and (line.value is None or "\0" in line.key)):
            text = line.original.string
            number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            problems[f"{path}, line {number}, is not of the form NAME=value."] = ""
        elif line.key and line.value is not None:
            found[line.key.upper()] = line.value
    return found


def _structure(kind: type[T], given: Mapping[str, str], problems: Problems) -> T | None:
    try:
        return cast(T, _reader_of(cast(type, kind))(given, kind))
    except cattrs.ClassValidationError as errors:
        problems.update(error.args for error in errors.exceptions)
        return None


@cache
def _reader_of(kind: type) -> Callable[[Mapping[str, str], type], object]:
    overrides: dict[str, Any] = {
        field.name: override(rename=field.metadata["name"], struct_hook=_explaining(**field.metadata))
        if field.metadata
        else override(omit=True)
        for field in attrs.fields_dict(kind).values()
    }
    return make_dict_structure_fn(kind, cattrs.Converter(), **overrides)


def _explaining(name: str, read: Callable[[str], object], secret: bool) -> Callable[[str, object], object]:
    def hook(text: str, _type: object) -> object:
        try:
            if len(text) > _MAX_VALUE or "\0" in text:
                raise ValueError(f"text of at most {_MAX_VALUE:,} characters, none of them NUL")
            return read(text)
        except ValueError as accepted:
            shown = "" if secret else f", not {text[:60]!r}"
            raise ValueError(f"{name} must be {accepted}{shown}.", name) from None

    return hook


def missing(given: Mapping[str, str], searching: bool = True) -> dict[str, str]:
    """The settings that are still needed, each with its explanation."""
    gateway, for_source = kind_in(given), source_in(given).required if searching else {}
    needs = {name: f"It must be {meaning}." for name, meaning in for_source.items()}
    if "EXTERNAL_API_URL" in needs:
        needs["EXTERNAL_API_URL"] += (
            " Or set PLACES_SOURCE to dataforseo, serper or serpapi. "
            "To search open data with no key, set PLACES_SOURCE=overture. To try Leadline, run: leadline demo"
        )
    if any(given.get(name) for name in _SUPABASE):
        host = given.get("SUPABASE_URL", "").split("//")[-1]
        project = host.partition(".supabase.")[0] if ".supabase." in host and "@" not in host else "PROJECT"
        needs["DATABASE_URL"] = (
            "SUPABASE_URL and SUPABASE_SERVICE_KEY open only Supabase's HTTP API, "
            "and Leadline connects to Postgres itself. Add\n"
            f"    DATABASE_URL=postgresql://postgres:PASSWORD@db.{project}.supabase.co:5432/postgres"
            "?sslmode=require\n"
            "  with the database password, not the service key. On a host without IPv6, copy the "
            '"Session pooler" string from the dashboard\'s Connect button instead.'
        )
    required = {**gateway.required, **(WEBHOOK_NEEDS if gateway.webhook and searching else {})}
    needs |= {name: f"It must be {meaning}." for name, meaning in required.items()}
    return {name: f"{name} is missing. {why}" for name, why in needs.items() if not given.get(name)}


def _warnings(settings: Settings, given: Mapping[str, str]) -> list[str]:
    warnings = [f"{name} is ignored: the send queue is in Postgres." for name in _REDIS if name in given]
    if not settings.rate_limits.enabled:
        warnings.append("RATE_LIMIT_ENABLED is false: nothing is paced, which can get the number banned.")
    if settings.chat_instances and settings.access == "code" and not settings.admins:
        warnings.append("ADMINS is empty: access codes can only be issued with `leadline admin invite`.")
    if kind_in(given).webhook and given.get("HTTP_LISTEN", "").lower() == "off":
        warnings.append("HTTP_LISTEN is off: messages arrive only if another daemon takes the webhook.")
    if settings.currency != "USD" and settings.price_per_call is None:
        warnings.append(f"CURRENCY is {settings.currency}, but without PRICE_PER_CALL costs are in USD.")
    if settings.database_url:
        warnings += read_url(settings.database_url).warnings
    return warnings


def _misspelt(from_files: Mapping[str, str]) -> dict[str, str]:
    """The setting that each unknown name resembles. The rest may belong to another program."""
    return {
        name: meant
        for name in sorted(from_files.keys() - {*DEFINITIONS, *_SUPABASE, *_REDIS})
        for meant in difflib.get_close_matches(name, DEFINITIONS, n=1, cutoff=0.8)
    }

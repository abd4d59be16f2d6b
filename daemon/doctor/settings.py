"""Checks the settings, and salvages those that the other checks can still use."""

import os
import shlex
import stat
from collections.abc import Mapping
from pathlib import Path

from config.load import SettingsError, load_settings
from config.settings import Settings
from nursery_tasks.chat.catalogues import read_catalogues
from nursery_tasks.runtime.finding import Finding, Report


def check_settings(
    environment: Mapping[str, str], env_file: Path | None, report: Report
) -> tuple[Settings | None, set[str]]:
    """Return the settings that can be used, and the names of those that cannot."""
    if env_file and (finding := _check_file(env_file)):
        report("settings file", finding)
        if not os.access(env_file, os.R_OK):
            return None, set()
    fix = f"Edit {env_file}." if env_file else "Run `leadline init`, or name your file with --env-file."
    try:
        loaded = load_settings(environment, env_file, searching=True)
    except SettingsError as error:
        broken = set(error.setting_of.values())
        for problem, name in error.setting_of.items():
            overridden = environment.get(name, "").strip()
            elsewhere = f"Change {name} in the environment, which wins over the file."
            report("settings", Finding("fail", problem, elsewhere if overridden else fix))
        settings = _without(broken, environment, env_file)
        _check_texts(settings, report)
        return settings, broken
    for finding in [Finding("warn", text, fix) for text in loaded.warnings] or [Finding("ok", "Valid.")]:
        report("settings", finding)
    _check_texts(loaded.settings, report)
    return loaded.settings, set()


def _check_texts(settings: Settings | None, report: Report) -> None:
    if not (settings and settings.texts_file):
        return
    try:
        read_catalogues(settings)
    except SettingsError as error:
        for problem in error.problems:
            report("texts", Finding("fail", problem, "Correct that file, or TEXTS_FILE."))
    else:
        report("texts", Finding("ok", f"{settings.texts_file} is valid."))


def about_gateway(names: set[str]) -> bool:
    return any(name.startswith("WHATSAPP_") for name in names)


def _without(broken: set[str], environment: Mapping[str, str], env_file: Path | None) -> Settings | None:
    """One mistyped value should not hide what else is wrong."""
    # Left in, these would make the loader ask again for what is broken.
    askers = {"SUPABASE_URL", "SUPABASE_SERVICE_KEY", *["WHATSAPP_GATEWAY"] * about_gateway(broken)}
    try:
        return load_settings(environment, env_file, searching=False, ignoring=broken | askers).settings
    except SettingsError:
        return None


def _check_file(path: Path) -> Finding | None:
    as_owner = "Run this as the file's owner, or with sudo."
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return Finding("fail", f"There is no {path}.", "Check the name, or write it with `leadline init`.")
    except OSError as error:
        return Finding("fail", f"{path} cannot be read: {error.strerror}.", as_owner)
    if not os.access(path, os.R_OK):
        return Finding("fail", f"{path} cannot be read by this user.", as_owner)
    if not stat.S_ISREG(mode):
        return None
    close_it = f"chmod 600 {shlex.quote(str(path))}"
    if mode & 0o027:
        return Finding(
            "fail", f"{path} has mode {stat.S_IMODE(mode):04o}, which opens it to other users.", close_it
        )
    if mode & 0o040:
        return Finding("warn", f"{path} can be read by its group.", close_it)
    return Finding("ok", f"{path} is private.")

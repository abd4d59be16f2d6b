"""Turns chosen values into the text of a settings file."""

import re
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from config.settings import DEFINITIONS

_HEADING = "# Leadline's settings, written by `leadline init`. Keep this file private."


def checked(name: str, text: str) -> str:
    """*text* as it should be stored. The ``ValueError`` says what is accepted, and never quotes *text*."""
    if not (text := text.strip()):
        return ""
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
        raise ValueError(f"{name} must be UTF-8 text on one line.")
    try:
        value = DEFINITIONS[name]["read"](text)
    except ValueError as accepted:
        raise ValueError(f"{name} must be {accepted}.") from None
    # A relative folder would move with the working directory.
    return str(value) if isinstance(value, Path) else text


def settings_text(given: Mapping[str, str]) -> str:
    """The example file with *given* filled in."""
    left = {name: f"{name}={_quoted(value)}" for name, value in given.items() if value}
    lines = [_HEADING]
    for line in files("config").joinpath("example.env").read_text(encoding="utf-8").splitlines()[1:]:
        assignment = re.match("(?:# )?([A-Z0-9_]+)=", line)
        lines.append(left.pop(assignment[1], line) if assignment else line)
    return "\n".join([*lines, *left.values(), ""])


def _quoted(value: str) -> str:
    if re.fullmatch(r"[\w@%+=:,./-]+", value, re.ASCII):
        return value
    # The parser can take a last backslash as escaping the quote. The loader strips the space again.
    padding = " " if value.endswith("\\") else ""
    return "'" + re.sub(r"([\\'])", r"\\\1", value) + padding + "'"

"""The TOML files that come with the program. Unlike in a payload, a mistake in one is an error."""

import tomllib
from pathlib import Path
from typing import TypeVar

import cattrs

T = TypeVar("T")

_converter = cattrs.Converter(forbid_extra_keys=True)


def read_data_file(path: Path, kind: type[T]) -> T:
    return _converter.structure(tomllib.loads(path.read_text(encoding="utf-8")), kind)

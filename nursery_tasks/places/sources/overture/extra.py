"""The optional libraries for GeoParquet and for downloads. They are large, so they load only when used."""

import importlib
import shlex
import sys
from types import ModuleType


class MissingExtra(Exception):
    """The text says how to install it."""


def load_extra(module: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f"{purpose} needs the optional extra `overture` ({error}). "
            "In Leadline's source folder, run one of:\n"
            f"  {shlex.quote(sys.executable)} -m pip install '.[overture]'\n"
            f"  uv pip install --python {shlex.quote(sys.executable)} '.[overture]'"
        ) from None

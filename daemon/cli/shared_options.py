"""What ``--env-file`` and ``--json`` were given as. ``--env-file`` may also stand before the command."""

from pathlib import Path
from typing import Annotated

import typer

EnvFile = Annotated[
    Path | None, typer.Option("--env-file", help="The settings file. Default: .env, if there is one.")
]


class SharedOptions:
    env_file: Path | None = None
    command: str = ""  # as in "keys create"
    as_json: bool = False
    time_zone: str = "UTC"  # from the settings, once they are read


shared = SharedOptions()

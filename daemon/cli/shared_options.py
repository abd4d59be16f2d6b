"""What ``--env-file`` and ``--json`` were given as. ``--env-file`` may also stand before the command."""

from pathlib import Path

ENV_FILE_HELP = "The settings file. Default: .env, if there is one."


class SharedOptions:
    env_file: Path | None = None
    as_json: bool = False


shared = SharedOptions()

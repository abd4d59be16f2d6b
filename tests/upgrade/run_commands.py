"""Runs many ``leadline`` commands in one process, since starting Python takes longer than most of them.

Reads a JSON list of command lines, and prints a JSON list of [exit code, stdout, stderr].
"""

import json
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib.metadata import entry_points
from tempfile import TemporaryFile


def run(main, line):
    sys.argv = ["leadline", *shlex.split(line)]
    code = 0
    with TemporaryFile("w+") as out, TemporaryFile("w+") as errors:
        with redirect_stdout(out), redirect_stderr(errors):
            try:
                main()
            except SystemExit as end:
                code = end.code or 0
        out.seek(0)
        errors.seek(0)
        return code, out.read(), errors.read()


if __name__ == "__main__":
    main = entry_points(group="console_scripts")["leadline"].load()
    print(json.dumps([run(main, line) for line in json.load(sys.stdin)]))

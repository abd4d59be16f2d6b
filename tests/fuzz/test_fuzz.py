"""A short, seeded run of ``make fuzz``."""

import subprocess
import sys
from pathlib import Path


def test_no_damaged_input_crashes_a_parser_or_gives_what_cannot_be_stored(database_url):
    options = ["--seed", "1", "--inputs", "20", "--seconds", "0", "--database", database_url]
    done = subprocess.run(
        [sys.executable, "-m", "tests.fuzz", *options],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line.split() for line in done.stdout.splitlines()[2:]]
    inputs, accepted = (sum(int(row[column]) for row in rows) for column in (1, 2))
    # Inputs that are all refused, or all accepted, test little.
    assert inputs / 3 < accepted < inputs

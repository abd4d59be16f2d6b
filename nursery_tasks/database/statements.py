"""Named SQL statements, kept in a ``.sql`` file beside the module that runs them."""

import re
from pathlib import Path


def load_statements(module_file: str) -> dict[str, str]:
    """Each statement runs from its ``-- name: x`` line to the next."""
    text = Path(module_file).with_suffix(".sql").read_text(encoding="utf-8")
    _, *parts = re.split(r"^-- name: (\w+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def inlined(statement: str, *expressions: str) -> str:
    """*statement* as a part of another, with SQL *expressions* for its parameters. Never give it data."""
    return re.sub(r"\$(\d+)", lambda found: expressions[int(found[1]) - 1], statement.rstrip("; \n"))

"""What commands tell their user: answers, tables and progress."""

from collections.abc import Sequence

import typer
from rich.console import Console
from rich.progress import Progress, ProgressColumn

from daemon.cli.running import print_json
from daemon.cli.shared_options import shared
from nursery_tasks.maps_fetch.backlog import Counts
from nursery_tasks.runtime.text import clean

_QUERY_STATES = ("queued", "running", "retrying", "completed", "failed", "cancelled", "other")


def describe_counts(counts: Counts) -> str:
    return ", ".join(f"{n:,} {state}" for state in _QUERY_STATES if (n := getattr(counts, state))) or "none"


def aligned(rows: Sequence[Sequence[str]], *, figures: bool = False) -> list[str]:
    """As lines, in columns. With *figures*, all but the first are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pad = str.rjust if figures else str.ljust
    return ["  ".join([row[0].ljust(widths[0]), *map(pad, row[1:], widths[1:])]).rstrip() for row in rows]


def progress_bar(*columns: ProgressColumn, transient: bool = True, auto_refresh: bool = True) -> Progress:
    """It is drawn on stderr, and only if that is a terminal."""
    console = Console(stderr=True)
    return Progress(
        *columns,
        console=console,
        transient=transient,
        auto_refresh=auto_refresh,
        disable=not console.is_terminal,
    )


def answer(value: object, lines: Sequence[str]) -> None:
    if shared.as_json:
        print_json(value)
    else:
        typer.echo("\n".join(map(clean, lines)))

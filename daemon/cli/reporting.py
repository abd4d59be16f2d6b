"""What commands tell their user: answers, counts and progress, and the options for a table file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress, ProgressColumn

from daemon.cli.running import print_json
from daemon.cli.shared_options import shared
from nursery_tasks.maps_fetch.backlog import Counts
from nursery_tasks.runtime.text import clean

File = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV or XLSX file with a header row.")]
SheetName = Annotated[str | None, typer.Option("--sheet", help="Read only this sheet of a workbook.")]
Encoding = Annotated[str | None, typer.Option(help="A text file's encoding, if it is guessed wrong.")]

_QUERY_STATES = ("queued", "running", "retrying", "completed", "failed", "cancelled", "other")


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def describe_counts(counts: Counts) -> str:
    return ", ".join(f"{n:,} {state}" for state in _QUERY_STATES if (n := getattr(counts, state))) or "none"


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

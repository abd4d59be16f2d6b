"""What commands tell their user: answers, counts, progress and refusals, and the options for a table file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from daemon.cli.running import fail, print_json

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

    from nursery_tasks.maps_fetch.backlog import Counts

File = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV or XLSX file with a header row.")]
SheetName = Annotated[str | None, typer.Option("--sheet", help="Read only this sheet of a workbook.")]
Encoding = Annotated[str | None, typer.Option(help="A text file's encoding, if it is guessed wrong.")]

_QUERY_STATES = ("queued", "running", "retrying", "completed", "failed", "cancelled", "other")
_PROBLEMS_SHOWN = 20
_PROBLEMS_IN_JSON = 1000


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def describe_counts(counts: "Counts") -> str:
    return ", ".join(f"{n:,} {state}" for state in _QUERY_STATES if (n := getattr(counts, state))) or "none"


def progress_bar(*columns: "ProgressColumn", transient: bool = True, auto_refresh: bool = True) -> "Progress":
    """It is drawn on stderr, and only if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(
        *columns,
        console=console,
        transient=transient,
        auto_refresh=auto_refresh,
        disable=not console.is_terminal,
    )


def answer(as_json: bool, value: object, lines: Sequence[str]) -> None:
    if as_json:
        print_json(value)
    else:
        from nursery_tasks.runtime.text import clean

        typer.echo("\n".join(map(clean, lines)))


@contextmanager
def refusals(as_json: bool) -> Iterator[None]:
    """End with the causes when the block refuses its input."""
    from nursery_tasks.files.tables import TableError
    from nursery_tasks.runtime.bad_input import BadInput

    try:
        yield
    except (BadInput, TableError) as refusal:
        problems = refusal.args
        if as_json:
            print_json({"refused": len(problems), "problems": problems[:_PROBLEMS_IN_JSON]})
        more = [f"... and {len(problems) - _PROBLEMS_SHOWN:,} more."] * (len(problems) > _PROBLEMS_SHOWN)
        fail("\n".join([*problems[:_PROBLEMS_SHOWN], *more, "Nothing was changed."]))

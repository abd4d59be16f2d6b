"""What the commands that take files and change rows share: their options, answers and refusals."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from daemon.cli.running import fail, print_json

File = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV or XLSX file with a header row.")]
SheetName = Annotated[str | None, typer.Option("--sheet", help="Read only this sheet of a workbook.")]
Encoding = Annotated[str | None, typer.Option(help="A text file's encoding, if it is guessed wrong.")]

_PROBLEMS_SHOWN = 20
_PROBLEMS_IN_JSON = 1000


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def answer(as_json: bool, value: object, lines: Sequence[str]) -> None:
    if as_json:
        print_json(value)
    else:
        from nursery_tasks.text import clean

        typer.echo("\n".join(clean(line, len(line)) for line in lines))


@contextmanager
def refusals(as_json: bool) -> Iterator[None]:
    """End with the causes when the block refuses its input."""
    from daemon.tables import TableError
    from nursery_tasks.maps_fetch.entries import BadInput

    try:
        yield
    except (BadInput, TableError) as refusal:
        problems = refusal.args
        if as_json:
            print_json({"refused": len(problems), "problems": problems[:_PROBLEMS_IN_JSON]})
        more = [f"... and {len(problems) - _PROBLEMS_SHOWN:,} more."] * (len(problems) > _PROBLEMS_SHOWN)
        fail("\n".join([*problems[:_PROBLEMS_SHOWN], *more, "Nothing was changed."]))

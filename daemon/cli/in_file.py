"""The argument and the options of the commands that read a table."""

from pathlib import Path
from typing import Annotated

import typer

File = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV or XLSX file with a header row.")]
SheetName = Annotated[str | None, typer.Option("--sheet", help="Read only this sheet of a workbook.")]
Encoding = Annotated[str | None, typer.Option(help="A text file's encoding, if it is guessed wrong.")]

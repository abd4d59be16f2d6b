"""The leads as a file: XLSX, CSV or JSON Lines. Rows are streamed, and none can become a formula."""

import codecs
import csv
import json
import re
from collections.abc import Iterable, Sequence
from typing import IO

from nursery_tasks.files.columns import COLUMNS, Cell, usual_columns
from nursery_tasks.files.formats import Column, Format
from nursery_tasks.files.workbook import write_workbook
from nursery_tasks.places.place import Place

MEDIA_TYPES = {
    Format.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    Format.CSV: "text/csv",
    Format.JSONL: "application/jsonl",
}

# Where a spreadsheet may begin a cell: in much of Europe it splits a CSV file at semicolons.
_FORMULA = re.compile(r'(^|[;\t\r\n])(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20])')
# JSON allows these in a string, but some readers end a line at them.
_LINE_ENDS = re.compile("[\x85\u2028\u2029]")


def write_leads(
    file: IO[bytes],
    leads: Iterable[Place],
    about: list[tuple[str, str | int]],
    *,
    format: Format,
    columns: Sequence[Column],
) -> None:
    """Blocks, so call it in a thread. No *columns* means the usual ones, without e-mail.

    Only XLSX has room for *about*, which is read after the last lead.
    """
    columns = tuple(dict.fromkeys(columns)) or usual_columns(emails=False)
    readers = [COLUMNS[column].cell for column in columns]
    rows = ([read(lead) for read in readers] for lead in leads)
    match format:
        case Format.XLSX:
            write_workbook(file, rows, about, columns)
        case Format.CSV:
            _write_csv(file, rows, columns)
        case Format.JSONL:
            _write_json_lines(file, rows, columns)


def _write_csv(file: IO[bytes], rows: Iterable[list[Cell]], columns: Sequence[Column]) -> None:
    file.write(codecs.BOM_UTF8)  # Without it, Excel reads the file in the computer's own code page.
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    writer.writerow(COLUMNS[column].title for column in columns)
    writer.writerows(map(_csv_cell, columns, row) for row in rows)


def _csv_cell(column: Column, cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    return as_text(_bracketed(cell) if column is Column.PHONE else cell)


def as_text(cell: str) -> str:
    """For a CSV file: with an apostrophe wherever a spreadsheet might see a formula."""
    return _FORMULA.sub(r"\1'", cell)


def _bracketed(phone: str) -> str:
    """``(+1) 2025550143``: a spreadsheet leaves it alone, and its plus and digits still dial."""
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

    if found := re.match(r"\+([0-9]{1,3})", phone):
        for length in range(1, len(found[1]) + 1):  # No country's code begins with another's.
            if int(found[1][:length]) in COUNTRY_CODE_TO_REGION_CODE:
                return f"({phone[: length + 1]}) {phone[length + 1 :].lstrip(' -.')}"
    return phone


def _write_json_lines(file: IO[bytes], rows: Iterable[list[Cell]], columns: Sequence[Column]) -> None:
    for row in rows:
        record = {column: None if cell == "" else cell for column, cell in zip(columns, row, strict=True)}
        line = _LINE_ENDS.sub(lambda end: f"\\u{ord(end[0]):04x}", json.dumps(record, ensure_ascii=False))
        file.write(f"{line}\n".encode())

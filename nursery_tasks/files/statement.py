"""A short table of figures as a file. Amounts keep every digit, and no text can become a formula."""

import codecs
import csv
import json
from collections.abc import Sequence
from decimal import Decimal
from typing import IO

from nursery_tasks.files.formats import Format
from nursery_tasks.files.spreadsheet import as_text

Figure = str | int | Decimal | None

_EXCEL_DIGITS = 15


def write_statement(
    file: IO[bytes], titles: Sequence[str], rows: Sequence[Sequence[Figure]], format: Format
) -> None:
    match format:
        case Format.XLSX:
            _write_workbook(file, titles, rows)
        case Format.CSV:
            file.write(codecs.BOM_UTF8)
            csv.writer(codecs.getwriter("utf-8")(file)).writerows(
                [as_text(cell) if isinstance(cell, str) else _exact(cell) for cell in row]
                for row in (titles, *rows)
            )
        case Format.JSONL:
            keys = [title.lower().replace(" ", "_") for title in titles]
            for row in rows:
                file.write(f"{json.dumps(dict(zip(keys, map(_exact, row), strict=True)))}\n".encode())


def _exact(cell: Figure) -> str | int | None:
    return f"{cell:f}" if isinstance(cell, Decimal) else cell


def _write_workbook(file: IO[bytes], titles: Sequence[str], rows: Sequence[Sequence[Figure]]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Statement")
        sheet.write_row(0, 0, titles, book.add_format({"bold": True, "bg_color": "#DDE7F0", "bottom": 1}))
        money = book.add_format({"num_format": "#,##0.00##########"})
        for number, row in enumerate(rows, start=1):
            for position, cell in enumerate(row):
                if isinstance(cell, int):
                    sheet.write_number(number, position, cell)
                elif isinstance(cell, Decimal) and len(cell.as_tuple().digits) <= _EXCEL_DIGITS:
                    sheet.write_number(number, position, cell, money)
                elif cell is not None:
                    sheet.write_string(number, position, _exact(cell))
        sheet.set_column(0, len(titles) - 1, 14)
        sheet.set_column(1, 1, 60)
        sheet.freeze_panes(1, 0)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)

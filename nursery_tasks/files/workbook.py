"""The leads as an XLSX file. Every text is written as text, so that nothing can become a formula."""

import io
import re
import tempfile
from collections.abc import Iterable, Sequence
from itertools import chain, count, islice
from typing import IO, Any

from attrs import define

from nursery_tasks.files.columns import COLUMNS, Cell
from nursery_tasks.files.formats import Column

# Excel's limits. More rows go on to another sheet; past the others, an address is there as plain text.
ROWS_PER_SHEET = 1_048_575  # below the header
MAX_LINKS = 65_000  # Counted over the whole file, because links stay in memory until the end.
_MAX_LINK_LENGTH = 690  # 2,079 once every character is escaped
_MAX_CELL_LENGTH = 32_767

_WEB_ADDRESS = re.compile(r"https?://[!-~]+")
_LINKED = (Column.WEBSITE, Column.EMAIL_PAGE, Column.MAP)


@define
class _Handle:
    """Acts as its file, which can be changed."""

    file: IO[bytes]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.file, name)


class _AlwaysOpen(io.BytesIO):
    def close(self) -> None:
        """A garbage collection may get to this file before the ZIP that still writes to it."""


def write_workbook(
    file: IO[bytes],
    rows: Iterable[Sequence[Cell]],
    about: list[tuple[str, str | int]],
    columns: Sequence[Column],
) -> None:
    import xlsxwriter

    # XlsxWriter streams rows through temporary files, and leaves them behind after an error.
    with tempfile.TemporaryDirectory(prefix="leadline-") as scratch:
        handle = _Handle(file)
        book = xlsxwriter.Workbook(handle, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        try:
            _add_leads(book, rows, columns)
            _add_receipt(book, about)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            # XlsxWriter leaves its ZIP open. Collected later, that must not write to *file*, or fail to.
            handle.file = _AlwaysOpen()
            raise error.args[0] from None  # the OSError, such as a full disk
        finally:
            for sheet in book.worksheets():
                sheet.row_data_fh.close()


def _add_leads(book: Any, rows: Iterable[Sequence[Cell]], columns: Sequence[Column]) -> None:
    rows = iter(rows)
    linked = [column in _LINKED for column in columns]
    links_left = MAX_LINKS
    for number in count(1):
        sheet = _start_sheet(book, "Leads" if number == 1 else f"Leads {number}", columns)
        row = 0
        for row, cells in enumerate(islice(rows, ROWS_PER_SHEET), start=1):
            for position, cell in enumerate(cells):
                if linked[position] and links_left and _can_be_link(cell):
                    sheet.write_url(row, position, cell, string=cell)
                    links_left -= 1
                else:
                    _write(sheet, row, position, cell)
        sheet.autofilter(0, 0, row, len(columns) - 1)
        if (following := next(rows, None)) is None:
            return
        rows = chain([following], rows)


def _start_sheet(book: Any, name: str, columns: Sequence[Column]) -> Any:
    sheet = book.add_worksheet(name)
    header = book.add_format({"bold": True, "bg_color": "#DDE7F0", "bottom": 1})
    # As text, a phone or a postcode also survives being edited.
    text = book.add_format({"num_format": "@"})
    left = book.add_format({"align": "left"})  # Or an Arabic name would touch the next column.
    number = book.add_format({"align": "center"})
    formats = {Column.PHONE: text, Column.POSTCODE: text, Column.CID: text}
    formats |= {Column.RATING: number, Column.REVIEWS: number}
    for position, column in enumerate(columns):
        sheet.set_column(position, position, COLUMNS[column].width, formats.get(column, left))
        sheet.write_string(0, position, COLUMNS[column].title, header)
    sheet.freeze_panes(1, int(columns[0] is Column.NAME))
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})  # Excel would offer to convert them.
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)
    return sheet


def _add_receipt(book: Any, about: list[tuple[str, str | int]]) -> None:
    sheet = book.add_worksheet("Receipt")
    sheet.set_column(0, 0, 32, book.add_format({"bold": True, "valign": "top"}))
    sheet.set_column(1, 1, 90, book.add_format({"align": "left", "valign": "top", "text_wrap": True}))
    sheet.fit_to_pages(1, 0)
    for row, pair in enumerate(about):
        for position, cell in enumerate(pair):
            _write(sheet, row, position, cell)


def _can_be_link(cell: Cell) -> bool:
    return isinstance(cell, str) and len(cell) < _MAX_LINK_LENGTH and bool(_WEB_ADDRESS.fullmatch(cell))


def _write(sheet: Any, row: int, position: int, cell: Cell) -> None:
    if isinstance(cell, int | float):
        sheet.write_number(row, position, cell)
    elif cell:
        # XlsxWriter copies a string of this shape into the file unescaped, as rich text.
        text = f"{cell[: _MAX_CELL_LENGTH - 1]} " if cell.startswith("<r>") else cell[:_MAX_CELL_LENGTH]
        sheet.write_string(row, position, text)

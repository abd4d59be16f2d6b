"""The leads as CSV files for a CRM's importer: as many as its limits ask for."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import IO, TypeVar

from attrs import define

from nursery_tasks.files.columns import Cell
from nursery_tasks.files.document import Document, Fit
from nursery_tasks.files.formats import Format, Layout
from nursery_tasks.files.layouts import IMPORTERS
from nursery_tasks.files.spreadsheet import MEDIA_TYPES, as_text
from nursery_tasks.places.place import Place

# The lowest limits among the importers.
MAX_ROWS = 50_000
MAX_BYTES = 20_000_000

_E164 = re.compile(r"\+[1-9][0-9]{6,14}")
_ZIP = "application/zip"

AnyPath = TypeVar("AnyPath", bound=PurePath)


def part_path(first: AnyPath, number: int) -> AnyPath:
    return first if number == 1 else first.with_stem(f"{first.stem}.part{number}")


def write_parts(open_part: Callable[[int], IO[bytes]], leads: Iterable[Place], layout: Layout) -> Fit:
    """Blocks, so call it in a thread. *open_part* is given each file's number, from 1."""
    importer = IMPORTERS[layout]
    parts = _Parts(open_part, _line(importer.columns))
    rows = dropped = odd_phones = 0
    identities: set[Cell] = set()
    for lead in leads:
        row = {header: read(lead) for header, read in importer.columns.items()}
        if importer.needs and not any(row[header] for header in importer.needs):
            dropped += 1
            continue
        if importer.identity:
            if row[importer.identity] in identities:
                row[importer.identity] = None
            identities.add(row[importer.identity])
        cells = {header: as_text(cell) if isinstance(cell, str) else cell for header, cell in row.items()}
        if isinstance(phone := row[importer.phone], str):
            if _E164.fullmatch(phone):
                cells[importer.phone] = phone
            else:
                odd_phones += 1
        parts.add(_line(cells.values()))
        rows += 1
    return Fit(layout, rows, dropped, odd_phones, parts.count)


def importer_document(name: str, leads: Iterable[Place], layout: Layout) -> Document:
    """One message carries one file, so several go as a ZIP archive. Blocks."""
    parts: dict[int, io.BytesIO] = {}
    fit = write_parts(lambda number: parts.setdefault(number, io.BytesIO()), leads, layout)
    if fit.files == 1:
        return Document(name, MEDIA_TYPES[Format.CSV], parts[1].getvalue(), fit)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number, part in parts.items():
            archive.writestr(part_path(PurePath(name), number).name, part.getvalue())
    return Document(f"{PurePath(name).stem}.zip", _ZIP, packed.getvalue(), fit)


def parts_of(content: bytes, fit: Fit | None) -> Sequence[bytes]:
    """The files in a document's content."""
    if fit is None or fit.files == 1:
        return [content]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return [archive.read(name) for name in archive.namelist()]


@define(slots=False)
class _Parts:
    _open: Callable[[int], IO[bytes]]
    _header: bytes
    count: int = 0

    def __attrs_post_init__(self) -> None:
        self._begin()

    def add(self, line: bytes) -> None:
        if self._rows == MAX_ROWS or self._bytes + len(line) > MAX_BYTES:
            self._begin()
        self._rows += 1
        self._bytes += self._file.write(line)

    def _begin(self) -> None:
        self.count += 1
        self._file = self._open(self.count)
        self._rows: int = 0
        self._bytes: int = self._file.write(self._header)


def _line(cells: Iterable[Cell]) -> bytes:
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue().encode()

"""XLSX workbooks. They are measured before they are parsed, since a small one can unpack to any size."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from nursery_tasks.files.tables.sheet import MAX_CELLS, MAX_UNPACKED_BYTES, Line, Sheet, TableError, filled

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^<>]*(?<!/)>""")
# calamine reads an error, and a formula that was never calculated, as an empty cell.
_ERROR = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>]* t="e"')
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,9})"(?![^<>]* t="str")[^<>]*><f[^<>]*>[^<>]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    EOFError,
    KeyError,
    RuntimeError,
    ValueError,
)


def read_sheets(content: bytes, only: str | None, notes: list[str]) -> Iterator[Sheet]:
    """The visible sheets, or the one named."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise TableError(f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB. Split it.")
        if "xl/workbook.xml" not in archive.namelist():
            raise TableError("This is an archive or another kind of document. Save it as CSV or XLSX.")
        for member in archive.infolist():
            _read(archive, member)  # Fails on a member that is larger than it claims.
        parts = _sheet_parts(archive)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if only and only.casefold() not in map(str.casefold, workbook.sheet_names):
            raise TableError(f"There is no sheet {only!r}, only {', '.join(workbook.sheet_names)}.")
        for about in workbook.sheets_metadata:
            if only and only.casefold() != about.name.casefold():
                continue
            if not only and about.visible != SheetVisibleEnum.Visible:
                notes.append(f"Sheet {about.name!r} is hidden, and was left out.")
                continue
            xml = _read(archive, parts[about.name])
            _check_extent(about.name, xml)
            yield Sheet(about.name, filled(_lines(workbook.get_sheet_by_name(about.name), xml)))
    except _DAMAGE as error:
        raise TableError(f"The workbook is damaged ({error}). Open it and save it again.") from None


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    members = {member.filename.lower(): member for member in archive.infolist()}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.attrib["Id"]: str(PurePosixPath("/xl", link.attrib["Target"]))[1:] for link in links}
    return {
        sheet.attrib["name"]: members[paths[value].lower()]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
        for attribute, value in sheet.items()
        if attribute.endswith("}id")
    }


def _check_extent(name: str, xml: bytes) -> None:
    """calamine allocates the whole rectangle, so one stray value far away could take all memory."""
    letters, height = b"A", 1
    for cell in _CELL.finditer(xml):
        height = max(height, int(cell[2]))
        if (len(cell[1]), cell[1]) > (len(letters), letters):
            letters = cell[1]
    if height * (_column_index(letters) + 1) > MAX_CELLS:
        raise TableError(
            f"Sheet {name!r} reaches column {letters.decode()} and row {height}, which is more than "
            f"{MAX_CELLS:,} cells. Delete what lies outside the table."
        )


def _column_index(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * int(26**place) for place, letter in enumerate(letters[::-1])) - 1


def _lines(sheet: CalamineSheet, xml: bytes) -> list[Line]:
    grid = [[_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
    for pattern, text in (_ERROR, "#ERROR!"), (_UNCALCULATED, "#UNCALCULATED!"):
        for letters, number in pattern.findall(xml):
            grid += [[] for _ in range(int(number) - len(grid))]
            row, column = grid[int(number) - 1], _column_index(letters)
            row += [""] * (column + 1 - len(row))
            row[column] = text
    # A cell merged downwards holds for each of its rows.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in grid[top + 1 : bottom + 1]:
            if column < min(len(row), len(grid[top])) and any(row):
                row[column] = grid[top][column]
    return list(enumerate(grid, 1))


def _text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)

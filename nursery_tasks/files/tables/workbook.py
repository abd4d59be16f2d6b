"""XLSX workbooks. They are measured before they are parsed, since a small one can unpack to any size."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from nursery_tasks.files.tables.sheet import MAX_UNPACKED_BYTES, Line, Sheet, TableError, filled
from nursery_tasks.files.tables.survey import Survey

_MAX_INDEX_BYTES = 8 * 2**20  # of the parts that list the sheets, which are parsed whole
_OTHER_FORMATS = {"content.xml", "xl/workbook.bin"}  # calamine would turn to these, unmeasured
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    ExpatError,
    EOFError,
    LookupError,
    RuntimeError,
    ValueError,
)


def read_sheets(content: bytes, only: str | None, notes: list[str]) -> Iterator[Sheet]:
    """The visible sheets, or the one named."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise TableError(f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB. Split it.")
        members = {member.filename.lower(): member for member in archive.infolist()}
        if "xl/workbook.xml" not in members or _OTHER_FORMATS & members.keys():
            raise TableError("This is an archive or another kind of document. Save it as CSV or XLSX.")
        for member in archive.infolist():
            _read(archive, member)  # Fails on a member that is larger than it claims.
        parts, strings = _parts(archive, members)
        survey = Survey(_read(archive, strings) if strings else None)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if only and only.casefold() not in map(str.casefold, workbook.sheet_names):
            raise TableError(f"There is no sheet {only!r}, only {', '.join(workbook.sheet_names)}.")
        for about in workbook.sheets_metadata:
            if only and only.casefold() != about.name.casefold():
                continue
            if not only and about.visible != SheetVisibleEnum.Visible:
                notes.append(f"Sheet {about.name!r} is hidden, and was left out.")
                continue
            broken = survey.sheet(about.name, _read(archive, parts[about.name]))
            lines = _lines(workbook.get_sheet_by_name(about.name), broken)
            survey.count_text(sum(sum(map(len, cells)) for _, cells in lines))
            yield Sheet(about.name, filled(lines))
    except _DAMAGE as error:
        raise TableError(f"The workbook is damaged ({error}). Open it and save it again.") from None


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _parts(
    archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo]
) -> tuple[dict[str, zipfile.ZipInfo], zipfile.ZipInfo | None]:
    """The sheets by name, and the texts that their cells share."""
    indexes = members["xl/_rels/workbook.xml.rels"], members["xl/workbook.xml"]
    if any(index.file_size > _MAX_INDEX_BYTES for index in indexes):
        raise TableError("The workbook has too many sheets or named ranges. Save it as CSV.")
    links, book = (ElementTree.fromstring(_read(archive, index)) for index in indexes)
    paths = {
        link.attrib["Id"]: str(PurePosixPath("/xl", link.attrib["Target"]))[1:].lower() for link in links
    }
    sheets = [
        (sheet.attrib["name"], members[paths[value]])
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for attribute, value in sheet.items()
        if attribute.endswith("}id")
    ]
    distinct = min(len(dict(sheets)), len({part for _, part in sheets}))
    if distinct < len(sheets) or len(members) < len(archive.infolist()):
        raise ValueError("it lists a part twice")
    linked = (paths[link.attrib["Id"]] for link in links if link.get("Type", "").endswith("/sharedStrings"))
    return dict(sheets), members.get("xl/sharedstrings.xml") or members.get(next(linked, ""))


def _lines(sheet: CalamineSheet, broken: dict[tuple[int, int], str]) -> list[Line]:
    rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
    grid = {number: list(map(_text, row)) for number, row in rows if row.count("") < len(row)}
    for (number, column), text in broken.items():
        cells = grid.setdefault(number, [])
        cells += [""] * (column - len(cells))
        cells[column - 1] = text
    # A cell merged downwards holds for each of its rows.
    last = max(grid, default=0)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or []:
        if column < len(first := grid.get(top + 1, [])):
            for number in range(top + 2, min(bottom + 1, last) + 1):
                if column < len(cells := grid.get(number, [])):
                    cells[column] = first[column]
    return sorted(grid.items())


def _text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)

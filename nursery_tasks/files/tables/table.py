"""From a file to rows of named cells, with a note of everything that was left out or guessed."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from attrs import frozen

from nursery_tasks.files.tables import delimited
from nursery_tasks.files.tables.header import SEARCHED_ROWS, Header, Titles
from nursery_tasks.files.tables.sheet import MAX_FILE_BYTES, MAX_ROWS, Line, NoHeader, Sheet, TableError

_OLD_OR_LOCKED_WORKBOOK = b"\xd0\xcf\x11\xe0"
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|ERROR|UNCALCULATED)!)")
_TOO_MANY_ROWS = "The file has more than {:,} rows. Split it."
_FENCE = "```"  # around a table that was copied out of a chat
_BETWEEN_CELLS = re.compile(r"[\t\n|;]|,(?! )")  # A person puts a space after a comma.
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_UNIT = re.compile(r"\(\D*\)|\[\D*\]|[°–-]|deg(?:rees)?")
_TOTAL = re.compile(r"(?:grand |sub)?totals?\b[\s:]*(?:[\d.,]+(?: rows)?)?", re.IGNORECASE)


class Row(NamedTuple):
    where: str  # "Row 7" or "Sheet 'May', row 7"
    cells: dict[str, str]  # by column name; only the columns that the sheet has


@frozen
class Table:
    rows: list[Row]
    notes: list[str]


def read_table(
    file: Path | bytes,
    columns: Mapping[str, Sequence[str]],
    required: Sequence[str],
    *,
    listing: str | None = None,
    bare: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read every sheet whose header has the *required* columns. Raises ``TableError``.

    *columns* gives the titles that each may have, best first. The column *listing* may be repeated, or run
    on into untitled columns; its cells are joined by newlines. A list with no header is the column *bare*.
    """
    table, titles = Table([], []), Titles(columns)
    first_row = None
    unheaded: list[Sheet] = []

    def fit(start: Iterable[Line]) -> tuple[int, ...]:
        header = titles.find_header(start, required)
        return (len(header.places), header.width) if header else (0, 0)

    for found in _sheets(file, fit, sheet, encoding, table.notes):
        lines = iter(found.lines)
        start = list(islice(lines, SEARCHED_ROWS))
        if header := titles.find_header(start, required):
            count = len(table.rows)
            body = (line for line in chain(start, lines) if line[0] > header.number)
            if start[0][0] < header.number:
                table.notes.append(
                    f"{where_in(found, header.number)} is the header; what is above was left out."
                )
            table.rows.extend(
                islice(_rows(found, header, body, required, listing, table.notes), MAX_ROWS + 1 - count)
            )
            if len(table.rows) > MAX_ROWS:
                raise TableError(_TOO_MANY_ROWS.format(MAX_ROWS))
            if found.name:
                table.notes.append(f"Rows read from sheet {found.name!r}: {len(table.rows) - count:,}.")
        elif start:
            first_row = first_row or ", ".join(filter(None, start[0][1]))
            unheaded.append(Sheet(found.name, chain(start, lines)))
    alone = not table.rows and len(unheaded) == 1
    if bare and alone and (plain := _plain_list(unheaded[0], bare, titles, several=bare == listing)):
        return Table(plain.rows, table.notes + plain.notes)
    table.notes.extend(f"Sheet {one.name!r} lacks the needed columns, and was left out." for one in unheaded)
    if not table.rows and first_row:
        needed = " and ".join(f"{name} (or {', '.join(columns[name][1:4])})" for name in required)
        raise NoHeader(f"No header row names the columns: {needed}. The first row is {first_row[:100]!r}.")
    if not table.rows:
        raise TableError("The file has no rows of data.")
    return table


def _plain_list(sheet: Sheet, column: str, titles: Titles, *, several: bool) -> Table | None:
    """One value a line, or *several*. None for a table whose header is unknown or missing."""
    lines = [
        (number, list(filter(None, map(_plain, cells))))
        for number, cells in islice(sheet.lines, MAX_ROWS + 1)
    ]
    if len(lines) > MAX_ROWS:
        raise TableError(_TOO_MANY_ROWS.format(MAX_ROWS))
    asides = {
        number for number, cells in lines if not cells or _is_remark(cells[0]) or _TOTAL.fullmatch(cells[0])
    }
    rows = [
        Row(where_in(sheet, number), {column: "\n".join(cells)})
        for number, cells in lines
        if number not in asides
    ]
    texts = [row.cells[column] for row in rows]
    if not texts or any(map(titles.is_title, re.split(r"[,;|\t\n]", texts[0], maxsplit=100))):
        return None
    if not several and 2 * sum(_BETWEEN_CELLS.search(text) is not None for text in texts) > len(texts):
        return None
    if broken := [row.where for row in rows if _SPREADSHEET_ERROR.search(row.cells[column])]:
        raise TableError(*(f"{where} is a formula with an error or no result." for where in broken))
    notes = [f"There is no header, so every row was read as {column}, from {texts[0][:60]!r} on."]
    return Table(rows, notes + _left_out([where_in(sheet, number) for number in sorted(asides)]))


def read_grids(
    file: Path | bytes,
    fit: Callable[[Iterable[Line]], tuple[int, ...]],
    notes: list[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Iterator[Sheet]:
    """Every sheet as plain cells, for a reader that knows columns by their content. Raises ``TableError``.

    Of the separators that a text file may have, the one whose first rows *fit* best is taken.
    """
    room = MAX_ROWS + SEARCHED_ROWS
    for found in _sheets(file, fit, sheet, encoding, notes):
        lines = [(number, list(map(_plain, cells))) for number, cells in islice(found.lines, room + 1)]
        if (room := room - len(lines)) < 0:
            raise TableError(_TOO_MANY_ROWS.format(MAX_ROWS))
        yield Sheet(found.name, [line for line in lines if not line[1][0].startswith(_FENCE)])


def _sheets(
    file: Path | bytes,
    fit: Callable[[Iterable[Line]], tuple[int, ...]],
    only: str | None,
    encoding: str | None,
    notes: list[str],
) -> Iterator[Sheet]:
    """The content decides the kind of file, since names are often wrong."""
    content = file if isinstance(file, bytes) else _content_of(file)
    if len(content) > MAX_FILE_BYTES:
        raise TableError(f"The file is larger than {MAX_FILE_BYTES >> 20} MB. Split it.")
    if content.startswith(_OLD_OR_LOCKED_WORKBOOK):
        raise TableError("This is an old .xls workbook, or has a password. Save it as plain XLSX or CSV.")
    if content.startswith(b"PK\x03\x04"):
        from nursery_tasks.files.tables.workbook import read_sheets

        yield from read_sheets(content, only, notes)
    else:
        readings = delimited.readings(delimited.decode(content, encoding, notes))
        yield max(readings, key=lambda reading: fit(islice(reading[0].lines, SEARCHED_ROWS)))[1]


def _content_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise TableError(f"Cannot read {path}: {error.strerror}.") from None


def where_in(sheet: Sheet, number: int) -> str:
    return f"Sheet {sheet.name!r}, row {number}" if sheet.name else f"Row {number}"


def _rows(
    sheet: Sheet,
    header: Header,
    body: Iterator[Line],
    required: Sequence[str],
    listing: str | None,
    notes: list[str],
) -> Iterator[Row]:
    titles = header.titles
    for name, places in header.places.items():
        if len(places) > 1 and name != listing:
            both = " and ".join(repr(titles[place]) for place in places[:2])
            raise TableError(f"{where_in(sheet, header.number)}: {both} could both be {name}. Rename one.")
    used = set(chain(*header.places.values()))
    if unused := [repr(title[:40]) for place, title in enumerate(titles) if title and place not in used]:
        notes.append(f"Columns left out: {', '.join(unused[:20])}.")
    runs_on = listing if len(titles) - 1 in header.places.get(listing or "", ()) else None
    problems, skipped, untitled = [], [], None
    for number, raw in body:
        where = where_in(sheet, number)
        cells = [_plain(cell) for cell in raw] + [""] * (len(titles) - len(raw))
        beyond = [cell for cell in cells[len(titles) :] if cell]
        row = {
            name: "\n".join(filter(None, (cells[place] for place in places)))
            for name, places in header.places.items()
        }
        if _is_aside(cells, titles, all(row[name] for name in required)) or not (any(row.values()) or beyond):
            skipped.append(where)
        elif broken := next((name for name, cell in row.items() if _SPREADSHEET_ERROR.search(cell)), None):
            problems.append(
                f"{where}: {broken} is a formula with an error or no result ({row[broken][:40]})."
            )
        elif beyond and runs_on:
            yield Row(where, row | {runs_on: "\n".join([row[runs_on], *beyond])})
        elif any(cells[header.width :]):
            problems.append(
                f"{where} has more cells than the header. Put quotes around a value that holds the separator."
            )
        else:
            if any(cell and not title for cell, title in zip_longest(cells, titles)):
                untitled = untitled or where
            yield Row(where, row)
        if len(problems) + len(skipped) > MAX_ROWS:
            raise TableError(*problems or [_TOO_MANY_ROWS.format(MAX_ROWS)])
    if problems:
        raise TableError(*problems)
    if untitled:
        notes.append(f"Values in columns without a title were left out. The first: {untitled}.")
    notes += _left_out(skipped)


def _left_out(rows: list[str]) -> list[str]:
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return [f"Left out as a remark, total or repeated header: {'; '.join(rows[:5])}{more}."] if rows else []


def _is_remark(first_cell: str) -> bool:
    return first_cell.startswith(("# ", _FENCE))


def _plain(cell: str) -> str:
    cell = _COLOUR_CODE.sub("", cell).replace("\N{NO-BREAK SPACE}", " ").strip()
    return quoted[1] if cell[:1] == "=" and (quoted := _KEPT_AS_TEXT.fullmatch(cell)) else cell


def _is_aside(cells: list[str], titles: list[str], complete: bool) -> bool:
    """A remark, a total, the units, or the header again. A *complete* row may be of a firm called Total."""
    first, *others = [cell for cell in cells if cell] or [""]
    return (
        _is_remark(first)
        or (not (complete and others) and _TOTAL.fullmatch(first) is not None)
        or (not complete and all(_UNIT.fullmatch(cell) for cell in [first, *others]))
        or all(cell.casefold() == title.casefold() for cell, title in zip(cells, titles, strict=False))
    )

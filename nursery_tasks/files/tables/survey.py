"""What a workbook's XML would cost to load, found in one pass before calamine allocates for it."""

import re
from collections.abc import Callable
from functools import cache
from xml.parsers import expat

from nursery_tasks.files.tables.sheet import MAX_CELLS, MAX_CHARACTERS, TableError

_MAX_ELEMENTS = 8_000_000  # more than Excel fits into MAX_UNPACKED_BYTES
_MAX_DEPTH = 100
_LAST_ROW = 2**20  # Excel's
_REFERENCE = re.compile(r"([A-Za-z]{1,3})(\d{1,10})")


class Survey:
    """The limits hold for all the sheets together."""

    def __init__(self, shared_strings: bytes | None) -> None:
        self._cells = self._characters = self._elements = 0
        self._lengths: list[int] = []
        if shared_strings:
            self._walk(shared_strings, self._start_string, self._end_string)

    def _start_string(self, tag: str, attributes: dict[str, str]) -> None:
        # calamine reserves room for as many as the file announces.
        if int(attributes.get("uniqueCount") or len(self._lengths)) > MAX_CELLS:
            raise TableError(f"The workbook has more than {MAX_CELLS:,} different texts. Split it.")

    def _end_string(self, tag: str, text: list[str]) -> None:
        if tag == "si":
            self._lengths.append(sum(map(len, text)))
            text.clear()

    def sheet(self, name: str, xml: bytes) -> dict[tuple[int, int], str]:
        """Check a sheet. Returns the broken formulas by row and column: calamine reads them as empty."""
        broken = {}
        next_row, row, column, height, width = 1, 1, 0, 0, 0
        kind = ""
        children: set[str] = set()

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal next_row, row, column, kind
            if tag == "row":
                next_row = int(attributes.get("r", next_row))
            elif tag == "c":
                # A cell that gives no position follows the one before.
                row, column = _position(attributes["r"]) if "r" in attributes else (next_row, column + 1)
                kind = attributes.get("t", "")
                children.clear()
            elif tag == "mergeCell":
                first, _, last = attributes["ref"].partition(":")
                self._cells += max(min(_position(last or first)[0], height) - _position(first)[0], 0)
                self._check_extent(name, height, width)
            else:
                children.add(tag)

        def end(tag: str, text: list[str]) -> None:
            nonlocal next_row, column, height, width
            if tag == "row":
                next_row, column = next_row + 1, 0
            elif tag == "v":
                value = "".join(text).strip()
                if not value:
                    children.discard("v")
                if kind == "s" and (index := int(value or 0)) < len(self._lengths):
                    self._characters += self._lengths[index]
                    _check_characters(self._characters)
            elif tag == "c" and (children or kind in ("e", "s")):
                if row > height or column > width:
                    height, width = max(height, row), max(width, column)
                    self._check_extent(name, height, width)
                if kind == "e":
                    broken[row, column] = "#ERROR!"
                elif children == {"f"} and kind != "str":
                    broken[row, column] = "#UNCALCULATED!"
            text.clear()

        before = self._characters
        self._walk(xml, start, end)
        self._cells += height * width
        self._characters = before  # `count_text` has the exact figure, once the sheet is loaded.
        return broken

    def count_text(self, characters: int) -> None:
        self._characters += characters
        _check_characters(self._characters)

    def _check_extent(self, name: str, height: int, width: int) -> None:
        """calamine allocates the whole rectangle, so one stray value far away could take all memory."""
        if self._cells + height * width > MAX_CELLS or height > _LAST_ROW:
            raise TableError(
                f"Sheet {name!r} reaches column {_letters(width)} and row {height}. A workbook may span "
                f"{MAX_CELLS:,} cells and {_LAST_ROW:,} rows. Delete what lies outside the table."
            )

    def _walk(
        self, xml: bytes, start: Callable[[str, dict[str, str]], None], end: Callable[[str, list[str]], None]
    ) -> None:
        """*end* gets the text that has gathered since it last cleared it."""
        self._elements += xml.count(b"<") - xml.count(b"</")
        if self._elements > _MAX_ELEMENTS:
            raise TableError("The workbook has too many cells, filled or formatted. Save it as CSV.")
        text: list[str] = []
        depth = 0

        def opened(tag: str, attributes: dict[str, str]) -> None:
            nonlocal depth
            if (depth := depth + 1) > _MAX_DEPTH:
                raise ValueError("its XML is nested too deeply")
            start(tag.rpartition(":")[2], attributes)

        def closed(tag: str) -> None:
            nonlocal depth
            depth -= 1
            end(tag.rpartition(":")[2], text)

        def refuse_entities(*_: object) -> None:
            raise ValueError("its XML has a DOCTYPE")

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = opened, closed
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = text.append, refuse_entities
        parser.Parse(xml, True)


def _check_characters(count: int) -> None:
    if count > MAX_CHARACTERS:
        raise TableError(f"The workbook's cells hold more than {MAX_CHARACTERS:,} characters. Split it.")


def _position(reference: str) -> tuple[int, int]:
    if not (match := _REFERENCE.fullmatch(reference)):
        raise ValueError(f"{reference[:20]!r} is not a cell")
    return int(match[2]), _column(match[1].upper())


@cache
def _column(letters: str) -> int:
    return _column(letters[:-1]) * 26 + ord(letters[-1]) - ord("A") + 1 if letters else 0


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(ord("A") + (column - 1) % 26) if column else ""

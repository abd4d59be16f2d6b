"""Text files: their encoding, and the separator between their cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from nursery_tasks.files.tables.header import SEARCHED_ROWS
from nursery_tasks.files.tables.sheet import MAX_FILE_BYTES, Line, Sheet, TableError, filled

# The first is for a file of one column, whose commas are part of the text.
_SEPARATORS = "\x1f,;\t|:~^"
_DECLARED_SEPARATOR = re.compile(r'\s*"?sep=([^\r\n"])"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)
# Without Central European and Turkish, which a detector takes for a few Western accents.
_ENCODINGS = """utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 mac_roman
cp1251 cp1253 cp1255 cp1256 cp874 cp932 gb18030 cp949 cp950""".split()
_GARBLED = re.compile("[ÂÃ][¡-¿]|â€|√[©°±º]")  # UTF-8's accents, as Windows and the Mac show them

csv.field_size_limit(MAX_FILE_BYTES)  # A national client's postcodes may all be in one cell.


def decode(content: bytes, encoding: str | None, notes: list[str]) -> str:
    import chardet  # Only the commands that read a file need its models.

    guess = chardet.detect(
        content, include_encodings=_ENCODINGS, max_bytes=MAX_FILE_BYTES, compat_names=False
    )
    name = encoding or guess["encoding"] or "utf-8"
    try:
        text = content.decode(name)
    except LookupError:
        raise TableError(f"{encoding!r} is not an encoding. Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TableError(f"Line {line} is not {name}. Save as CSV UTF-8, or give --encoding.") from None
    if "\0" in text:
        raise TableError("This is neither text nor an XLSX workbook. Save it as CSV or XLSX.")
    if not encoding and not name.startswith("utf") and not text.isascii():
        if _GARBLED.search(text):
            raise TableError("Only part of the file is UTF-8. To find the odd line, give --encoding utf-8.")
        example = next((word for word in re.findall(r"[^\s,;|]+", text) if not word.isascii()), "")
        notes.append(
            f"The file is not UTF-8. It was read as {name}, which gives {example[:40]!r}; "
            "if that is wrong, give --encoding."
        )
    return text.replace("\ufeff", "").rstrip("\x1a")


def readings(text: str) -> Iterator[tuple[Sheet, Sheet]]:
    """For each possible separator: a forgiving look at the start, and the strict whole."""
    separators = _SEPARATORS
    if declared := _DECLARED_SEPARATOR.match(text):
        separators, text = declared[1], text[declared.end() :]
    # Where no header decides, the first is taken, and "a","b" cannot be read as one column.
    for separator in sorted(separators, key=lambda one: _breaks_quotes(text, one)):
        yield (
            Sheet(None, filled(_lines(text[: 2**18], separator, strict=False))),
            Sheet(None, filled(_lines(text, separator, strict=True))),
        )


def _breaks_quotes(text: str, separator: str) -> bool:
    try:
        list(islice(filled(_lines(text[: 2**18], separator, strict=True)), SEARCHED_ROWS))
    except TableError:
        return True
    return False


def _lines(text: str, separator: str, *, strict: bool) -> Iterator[Line]:
    text = _keep_quoted_phrases(text, separator)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != " ", strict=strict
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error:
        raise TableError(
            f'Row {number + 1}: a quote (") does not close at the end of its cell. '
            'Inside a quoted cell, write it twice ("").'
        ) from None


def _keep_quoted_phrases(text: str, separator: str) -> str:
    """Quote each typed cell that only begins with a quoted phrase: `"family dentist" in Boulder`."""
    ends = re.escape(separator) + r"\r\n"
    plain = rf'[^"{ends}]'
    comma = "" if separator == "," else ",?"
    cells = (
        rf'(?<![^{ends}]) *+(?:"(?:[^"]++|"")*+"'
        rf'(?![^{ends}])|("{plain}++"{comma} ++(?:{plain}++|"{plain}++")++)(?![^{ends}]))'
        r"|\n"  # Other threads get a turn only at a match.
    )
    return re.sub(cells, lambda cell: '"' + cell[1].replace('"', '""') + '"' if cell[1] else cell[0], text)

"""Text files: their encoding, and the separator between their cells."""

import codecs
import csv
import io
import re
from collections.abc import Iterator

from nursery_tasks.files.tables.sheet import MAX_FILE_BYTES, Line, Sheet, TableError, filled

# The first is for a file of one column, whose commas are part of the text.
_SEPARATORS = "\x1f,;\t|:~^"
_DECLARED_SEPARATOR = re.compile(r'\s*"?sep=([^\r\n"])"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_CODE_PAGES = "cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp874 cp932 gb18030 cp949 cp950 mac_roman"
_NOT_LATIN = re.compile(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]")

csv.field_size_limit(MAX_FILE_BYTES)  # A national client's postcodes may all be in one cell.


def decode(content: bytes, encoding: str | None, notes: list[str]) -> str:
    encoding = encoding or _evident_encoding(content)
    guessed = encoding is None
    try:
        text = content.decode(encoding := encoding or _guess_code_page(content))
    except LookupError:
        raise TableError(f"{encoding!r} is not an encoding. Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TableError(f"Line {line} is not {encoding}. Save as CSV UTF-8, or give --encoding.") from None
    if "\0" in text:
        raise TableError("This is neither text nor an XLSX workbook. Save it as CSV or XLSX.")
    if guessed:
        example = next((word for word in re.findall(r"[^\s,;|]+", text) if not word.isascii()), "")
        notes.append(
            f"The file is not UTF-8. It was read as {encoding}, which gives {example[:40]!r}; "
            "if that is wrong, give --encoding."
        )
    return text.replace("\ufeff", "").rstrip("\x1a")


def _evident_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    start = content[:200]
    if start.count(0) > len(start) // 4:
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    try:
        content.decode()
    except UnicodeDecodeError:
        # Mostly UTF-8 with a stray byte: a code page would garble every other accent.
        text = content.decode(errors="replace")
        broken = text.count("\ufffd")
        return "utf-8" if len(re.findall(r"[^\0-\x7f]", text)) > 2 * broken else None
    return "utf-8"


def _guess_code_page(content: bytes) -> str:
    # Detectors go astray on a few scattered accents, which nearly always mean Western Windows.
    if not _NOT_LATIN.search(content):
        return "cp1252"
    from charset_normalizer import from_bytes

    telling = b"\n".join(line for line in content.splitlines() if not line.isascii())
    best = from_bytes(telling, cp_isolation=_CODE_PAGES.split()).best()
    return best.encoding if best else "utf-8"


def readings(text: str) -> Iterator[tuple[Sheet, Sheet]]:
    """For each possible separator: a forgiving look at the start, and the strict whole."""
    separators = _SEPARATORS
    if declared := _DECLARED_SEPARATOR.match(text):
        separators, text = declared[1], text[declared.end() :]
    for separator in separators:
        yield (
            Sheet(None, filled(_lines(text[: 2**18], separator, strict=False))),
            Sheet(None, filled(_lines(text, separator, strict=True))),
        )


def _lines(text: str, separator: str, *, strict: bool) -> Iterator[Line]:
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

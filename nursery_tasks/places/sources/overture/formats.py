"""Streams the places out of a file: a GeoJSON sequence, a FeatureCollection or GeoParquet."""

import codecs
import gzip
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase, BufferedReader, RawIOBase
from typing import Any

import ijson
import orjson

from nursery_tasks.places.sources.overture.extra import load_extra
from nursery_tasks.places.sources.overture.features import (
    HOW_TO_DOWNLOAD,
    PROPERTIES,
    BadFile,
    BadLine,
    Feature,
    feature_of,
)

MAX_LINE = 2**20

_HEAD = 8192
# ijson's memory grows with the square of the depth, which is counted a chunk at a time.
_MAX_DEPTH = 200
_CHUNK = 4096
_ROWS_AT_ONCE = 1000
_AROUND_A_LINE = b"\x1e\xef\xbb\xbf \t\r\n"  # RFC 8142's record separator, and a byte order mark
# Where the features are in JSON that is not one feature a line, in ijson's notation.
_DOCUMENTS = (
    (re.compile(rb'\s*\{.*?"features"\s*:\s*\[', re.DOTALL), "features.item"),
    (re.compile(rb"\s*\[\s*\{"), "item"),
    (re.compile(rb"\s*\{\s*\n"), ""),
)
# By their first bytes: a plain point, one with a height, and PostGIS's with the number of its projection.
_WKB_POINTS = {
    struct.pack(f"{order}BI", order == "<", kind): order + layout
    for order in "<>"
    for kind, layout in ((1, "5x2d"), (1001, "5x3d"), (0x20000001, "9x2d"))
}
# As Arrow prints them. A text may hold JSON.
_TEXT = r"null|\w*string\w*|dictionary<values=\w*string.*|extension<arrow.json>"
_COLUMN_TYPES = {
    **dict.fromkeys(("websites", "phones", "emails", "socials"), rf"{_TEXT}|\w*list<\w+: (?:{_TEXT})[ \w]*>"),
    "addresses": rf"{_TEXT}|\w*list<\w+: (?:null|struct<).*",
}
_GEOMETRY_TYPE = r"\w*binary.*|struct<x: .*|extension<.*"
_DAMAGED_PARQUET = "It is a Parquet file that is cut short or damaged. Download it again."


def read_features(file: BufferedReader) -> Iterator[Feature | BadLine]:
    """Goes by what the file holds, whatever it is called. Raises ``BadFile`` or ``MissingExtra``."""
    unit, number = "line", 0
    try:
        unit, records = _records(file)
        for number, record in records:
            try:
                yield feature_of(orjson.loads(record) if isinstance(record, bytes) else record)
            except orjson.JSONDecodeError:
                yield BadLine(unit, number, "not JSON in UTF-8")
            except ValueError as lack:
                yield BadLine(unit, number, str(lack))
    except (EOFError, zlib.error, gzip.BadGzipFile, ijson.JSONError, UnicodeDecodeError):
        where = f" after {unit} {number:,}" * bool(number)
        raise BadFile(f"It is cut short or not valid JSON in UTF-8{where}. Download it again.") from None
    except OSError as error:
        raise BadFile(f"It cannot be read after {unit} {number:,}: {error.strerror}.") from None


def _records(file: BufferedReader) -> tuple[str, Iterator[tuple[int, object]]]:
    """What its records are called, and each with its number."""
    start = file.peek(4)
    if start.startswith(b"PAR1"):
        return "row", enumerate(_rows(file), 1)
    stream = gzip.GzipFile(fileobj=file) if start.startswith(b"\x1f\x8b") else file
    head = stream.read(_HEAD).removeprefix(codecs.BOM_UTF8)
    if head.startswith((b"PK\x03\x04", b"PAR1")):
        raise BadFile("It is a ZIP archive or a gzipped Parquet file. Unpack it, and import what is inside.")
    if head.startswith(b"SQLite format"):
        raise BadFile("It is a GeoPackage. Export it as GeoJSON, and import that.")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise BadFile("It is UTF-16 text. Save it as UTF-8, or download it again with -o FILE.")
    text = _Text(head, stream)
    for pattern, path in _DOCUMENTS:
        if pattern.match(head):
            return "feature", enumerate(_members(text, path), 1)
    return "line", _lines(BufferedReader(text))


class _Text(RawIOBase):
    """A stream with its head put back, since a pipe cannot be rewound."""

    def __init__(self, head: bytes, rest: BufferedIOBase) -> None:
        self._head, self._rest = head, rest
        self.allowance: int | None = None  # bytes that may still be read
        self.depth = 0  # brackets opened and not closed, since the allowance was given

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head[: len(buffer)] or self._rest.read1(len(buffer))
        self._head = self._head[len(data) :]
        if self.allowance is not None:
            if self.allowance < 0:
                raise BadFile(f"It holds over 1 MB that is not one place. Make it with: {HOW_TO_DOWNLOAD}")
            self.allowance -= len(data)
            self.depth += sum(map(data.count, b"[{")) - sum(map(data.count, b"]}"))
            if self.depth > _MAX_DEPTH:
                raise BadFile(f"Its brackets are nested too deeply. Make it with: {HOW_TO_DOWNLOAD}")
        buffer[: len(data)] = data
        return len(data)


def _lines(stream: BufferedReader) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), b""), 1):
        if len(line) > MAX_LINE:
            raise BadFile(f"Line {number:,} is not one place. Make the file with: {HOW_TO_DOWNLOAD}")
        if line := line.strip(_AROUND_A_LINE):
            yield number, line


def _members(text: _Text, path: str) -> Iterator[object]:
    text.allowance = MAX_LINE
    for member in ijson.items(text, path, use_float=True, multiple_values=True, buf_size=_CHUNK):
        text.allowance, text.depth = MAX_LINE, 0
        yield member


def _rows(file: BufferedReader) -> Iterator[object]:
    parquet = load_extra("pyarrow.parquet", "Reading GeoParquet")
    arrow = load_extra("pyarrow", "Reading GeoParquet")
    if not file.seekable():
        raise BadFile("Parquet cannot be read from a pipe. Save it as a file first.")
    try:
        # With a buffer and no reading ahead, memory does not grow with the size of a row group.
        table = parquet.ParquetFile(
            file, buffer_size=2**16, pre_buffer=False, page_checksum_verification=True
        )
        geometry = "geometry"
        with suppress(KeyError, TypeError, ValueError):
            geometry = str(orjson.loads(table.metadata.metadata[b"geo"])["primary_column"])
        _check_columns({column.name: str(column.type) for column in table.schema_arrow}, geometry)
        names, missing = table.schema_arrow.names, table.metadata.num_rows
        columns = [name for name in names if name == geometry or name.partition(".")[0] in PROPERTIES]
        for batch in table.iter_batches(_ROWS_AT_ONCE, columns=columns, use_threads=False):
            missing -= batch.num_rows
            for row in batch.to_pylist():
                yield {"geometry": {"coordinates": _coordinates(row.pop(geometry, None))}, "properties": row}
    except (arrow.ArrowException, OSError, UnicodeDecodeError):
        raise BadFile(_DAMAGED_PARQUET) from None
    if missing:
        raise BadFile(_DAMAGED_PARQUET)


def _check_columns(types: dict[str, str], geometry: str) -> None:
    """A column of another type would be read as empty, and its places sold as having no website."""
    if geometry not in types:
        raise BadFile(f"It has no column {geometry[:60]!r}. Make the file with: {HOW_TO_DOWNLOAD}")
    for name, readable in (_COLUMN_TYPES | {geometry: _GEOMETRY_TYPE}).items():
        if name in types and not re.fullmatch(readable, types[name]):
            raise BadFile(
                f"Its column {name[:60]!r} has a type that Overture's does not: {types[name][:60]}. "
                f"Make the file with: {HOW_TO_DOWNLOAD}"
            )


def _coordinates(geometry: object) -> list[object] | None:
    """GeoParquet has two encodings of a point: WKB, and GeoArrow's pair of fields."""
    if isinstance(geometry, dict):
        return [geometry.get("x"), geometry.get("y")]
    layout = _WKB_POINTS.get(geometry[:5]) if isinstance(geometry, bytes) else None
    if isinstance(geometry, bytes) and layout and len(geometry) == struct.calcsize(layout):
        return list(struct.unpack(layout, geometry))
    return None

"""Sorted tables that are read a block at a time, so that nothing is loaded whole.

A table is a row of gzip members, which zcat reads as one file. Its index has each block's first line.
"""

import gzip
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).parent.with_name("data")

_BLOCK_BYTES = 24_000
_GZIP = 16 + zlib.MAX_WBITS
_BLOCKS_KEPT = 64
_LONGEST_START = 200  # of a first line: more than any look-up gives


class _Index(NamedTuple):
    starts: list[str]
    numbers: list[int]  # of each block's first row
    spans: list[tuple[int, int]]


def rows(table: str, key: str) -> Iterator[list[str]]:
    """Those whose first column is *key*."""
    return rows_beginning(table, key + "\t")


def rows_beginning(table: str, beginning: str) -> Iterator[list[str]]:
    prefix = beginning.encode()
    return map(_row, takewhile(lambda line: line.startswith(prefix), _lines_from(table, beginning)))


def rows_from(table: str, start: str) -> Iterator[list[str]]:
    return map(_row, _lines_from(table, start))


def row_numbered(table: str, number: int) -> list[str]:
    numbers = _index(table).numbers
    block = bisect_right(numbers, number) - 1
    return _row(_block(table, block)[number - numbers[block]])


def _row(line: bytes) -> list[str]:
    return line.decode().split("\t")


def _lines_from(table: str, start: str) -> Iterator[bytes]:
    starts = _index(table).starts
    for block in range(max(bisect_left(starts, start) - 1, 0), len(starts)):
        lines = _block(table, block)
        yield from islice(lines, bisect_left(lines, start.encode()), None)


@cache
def _index(table: str) -> _Index:
    lines = gzip.decompress((DATA / f"{table}.index.gz").read_bytes()).decode().split("\n")
    ends, numbers, starts = zip(*(line.split("\t", 2) for line in lines), strict=True)
    return _Index(list(starts), list(map(int, numbers)), list(pairwise([0, *map(int, ends)])))


@lru_cache(maxsize=_BLOCKS_KEPT)
def _block(table: str, number: int) -> list[bytes]:
    start, end = _index(table).spans[number]
    with (DATA / f"{table}.tsv.gz").open("rb", buffering=0) as file:
        file.seek(start)
        return zlib.decompress(file.read(end - start), _GZIP, 2 * _BLOCK_BYTES).split(b"\n")[:-1]


def write_table(table: str, table_rows: Iterable[Iterable[object]], block_bytes: int = _BLOCK_BYTES) -> None:
    lines = sorted({"\t".join(map(str, row)) + "\n" for row in table_rows})
    index, first, size = [], 0, 0
    with (DATA / f"{table}.tsv.gz").open("wb") as file:
        for count, line in enumerate(lines, 1):
            size += len(line)
            if size >= block_bytes or count == len(lines):
                file.write(gzip.compress("".join(lines[first:count]).encode(), mtime=0))
                index.append(f"{file.tell()}\t{first}\t{lines[first][:-1][:_LONGEST_START]}")
                first, size = count, 0
    (DATA / f"{table}.index.gz").write_bytes(gzip.compress("\n".join(index).encode(), mtime=0))

"""A grid of text, whatever kind of file it came from, and the limits on all of them."""

from collections.abc import Iterable

from attrs import frozen

from nursery_tasks.runtime.bad_input import BadInput

MAX_FILE_BYTES = 20 * 2**20
MAX_UNPACKED_BYTES = 100 * 2**20
MAX_ROWS = 100_000
MAX_CELLS = 5_000_000
MAX_CHARACTERS = 50_000_000

Line = tuple[int, list[str]]  # a row's number as a spreadsheet shows it, and its cells


class TableError(BadInput):
    """The file cannot be used."""


class NoHeader(TableError):
    """No row names the columns that are needed."""


@frozen
class Sheet:
    name: str | None  # None for a text file
    lines: Iterable[Line]  # without the empty ones


def filled(lines: Iterable[Line]) -> Iterable[Line]:
    return (line for line in lines if "".join(line[1]).strip())

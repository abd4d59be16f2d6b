"""Finding the header among a sheet's first rows, and what each of its titles means."""

import re
from collections.abc import Iterable, Mapping, Sequence

from attrs import frozen

from nursery_tasks.files.tables.sheet import Line
from nursery_tasks.runtime.text import fold

SEARCHED_ROWS = 50

_REMARK = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def _key(title: str) -> str:
    """One spelling for "ZIP code(s)", "zip_codes" and "Zip Code 2"."""
    return re.sub(r"[\W_]", "", _REMARK.sub("", fold(title[:100]))).rstrip("0123456789").removesuffix("s")


@frozen
class Header:
    number: int
    titles: list[str]  # without the empty ones at the end
    places: dict[str, list[int]]  # by column name: where its best title stands
    width: int


class Titles:
    def __init__(self, columns: Mapping[str, Sequence[str]]) -> None:
        self._meanings = {
            _key(title): (name, rank)
            for name, titles in columns.items()
            for rank, title in reversed(list(enumerate(titles)))
        }

    def find_header(self, lines: Iterable[Line], required: Sequence[str]) -> Header | None:
        """The first of the rows that name the most columns: a title above may name one by chance."""
        headers = [self._as_header(*line) for line in lines]
        usable = [header for header in headers if header.places.keys() >= set(required)]
        return max(usable, key=lambda header: len(header.places), default=None)

    def is_title(self, cell: str) -> bool:
        return _key(cell) in self._meanings

    def _as_header(self, number: int, cells: list[str]) -> Header:
        titles = [cell.strip() for cell in cells[:16_384]]
        while titles and not titles[-1]:
            titles.pop()
        ranked: dict[str, dict[int, list[int]]] = {}
        for place, title in enumerate(titles):
            if meaning := self._meanings.get(_key(title)):
                name, rank = meaning
                ranked.setdefault(name, {}).setdefault(rank, []).append(place)
        return Header(number, titles, {name: found[min(found)] for name, found in ranked.items()}, len(cells))

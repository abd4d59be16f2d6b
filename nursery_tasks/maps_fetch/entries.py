"""What people enter on the command line or as rows of a file: the rules that clients and queries share."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from nursery_tasks.clients.registry import MAX_TAG
from nursery_tasks.maps_fetch.regions import settle_regions
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.runtime.bad_input import BadInput, Notes
from nursery_tasks.runtime.data_files import read_data_file
from nursery_tasks.runtime.text import one_line, visible

# Where it was written ("Row 7"; empty on the command line), and its values by column.
Entry: TypeAlias = tuple[str, Mapping[str, str]]

_MAX_CELL = 10_000

TITLES = read_data_file(Path(__file__).with_name("titles.toml"), dict[str, list[str]])

NOTHING = frozenset(["", "-", "–", "—", "n/a", "null", "none", "nan", "\\n"])
_POINT = re.compile(r"\(?-?\d+\.\d+[,; ]+-?\d+\.\d+\)?")


def settled(entries: Iterable[Entry], home: str | None, notes: Notes) -> list[Entry]:
    """With the columns that can be taken for one another sorted out."""
    rows = []
    for where, cells in entries:
        tidy = {name: value_of(cells, name) for name in ("country", "region", "location") if name in cells}
        if _POINT.fullmatch(tidy.get("location", "")):
            tidy |= {"near": tidy["location"], "location": ""}
        rows.append((where, {**cells, **tidy}))
    return settle_regions(rows, home, notes)


def words_of(text: str) -> str:
    return unicodedata.normalize("NFC", one_line(visible(text).replace("\r", " "), _MAX_CELL))


def value_of(cells: Mapping[str, str], column: str) -> str:
    """An optional value, or "" for the ways of writing that there is none."""
    text = words_of(cells.get(column, ""))
    return "" if text.casefold() in NOTHING else text


def tag_of(typed: str, remedy: str) -> str:
    if not (tag := words_of(typed)):
        raise BadInput(f"The client is missing. {remedy}")
    if len(tag) > MAX_TAG:
        raise BadInput(f"The client's tag is longer than {MAX_TAG} characters.")
    return tag


def given_country(typed: str) -> str | None:
    if (code := country_code(typed)) or not typed:
        return code
    raise BadInput(f"{typed[:60]!r} is not a country. Write its name or its code, such as US or GB.")

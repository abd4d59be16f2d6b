"""Countries by their codes and names."""

import re
from functools import cache, lru_cache
from pathlib import Path

from nursery_tasks.runtime.data_files import read_data_file
from nursery_tasks.runtime.text import fold

_LONGEST_NAME = 80

_SPELLINGS = re.compile(r"^the | and |[\W_]")


@lru_cache(maxsize=4096)
def squeezed(name: str) -> str:
    """*name* without case, accents, spaces or marks, so that "St. Kitts & Nevis" has one spelling."""
    return _SPELLINGS.sub("", fold(name).strip().replace("saint ", "st "))


def _rows() -> list[list[str]]:
    text = Path(__file__).with_name("country_names.tsv").read_text(encoding="utf-8")
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


@cache
def english_name(code: str) -> str:
    return next((row[2] for row in _rows() if row[0] == code), code)


@cache
def _tables() -> tuple[dict[str, str], dict[str, str]]:
    """Countries by ISO code, and by name."""
    codes: dict[str, str] = {}
    names: dict[str, str] = {}
    rows = _rows()
    for code, long_codes, *its_names in rows:
        codes.update(dict.fromkeys([code.lower(), *long_codes.lower().split()], code))
        names.update(dict.fromkeys(map(squeezed, its_names), code))
    # English wins where two languages give one word to different countries.
    names.update({squeezed(english): code for code, _, english, *_ in rows})
    other_names = read_data_file(Path(__file__).with_name("other_country_names.toml"), dict[str, list[str]])
    for code, others in other_names.items():
        names.update(dict.fromkeys(map(squeezed, others), code))
    return codes, names


@lru_cache(maxsize=4096)
def _look_up(text: str) -> tuple[str | None, str | None]:
    codes, names = _tables()
    key = squeezed(text)
    return codes.get(key), names.get(key)


def country_code(region: str | None) -> str | None:
    """The ISO alpha-2 code for a country's code or name: "uk", "USA", "Deutschland"."""
    if not region or len(region) > _LONGEST_NAME:
        return None
    by_code, by_name = _look_up(region)
    return by_code or by_name


def country_named(text: str) -> str | None:
    """Like `country_code`, but by name alone: in an address, "CA" and "IN" are states."""
    return _look_up(text)[1] if len(text) <= _LONGEST_NAME else None

"""Entries that stand for every postcode from one to another: ``80301-80310``, ``E1 to E18``."""

import re

from nursery_tasks.runtime.text import fold

THROUGH = ".."  # in a range's tidy form, since a hyphen is part of many codes

_END = r"\d{3,8}|\d{2,5}[ -]\d{2,4}|[A-Z]{1,2}\d\d?"
_RANGE = re.compile(rf"({_END}) ?(?:[-‐‑‒–—−~]|\.{{2,3}}|TO|THRU|THROUGH|BIS|AL?|ATE) ?({_END})")
_PLAIN = re.compile(r"(\d{5})-(\d{5})|(\d+)\.\.(\d+)")


def ends_of(typed: str) -> tuple[str, str] | None:
    """If *typed* is shaped like a range. It may still be one code: "1000-1999" is also a ZIP+4."""
    match = _RANGE.fullmatch(" ".join(fold(typed[:60]).upper().split()).strip("\"'"))
    return (match[1], match[2]) if match else None


def plain_range(entry: str) -> tuple[str, str] | None:
    """The ends of one that needs no country to be told from a code."""
    if not (match := _PLAIN.fullmatch(entry)):
        return None
    first, last = filter(None, match.groups())
    return (first, last) if len(first) == len(last) and first <= last else None

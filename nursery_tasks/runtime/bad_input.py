"""Telling people what was wrong with their input, or how odd values in it were read."""

from collections import Counter

_EXAMPLES = 3


class BadInput(Exception):
    """Nothing was changed. Each argument is one cause, in words for the user."""


class Notes:
    """How odd values were read: a count and a few examples of each kind."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def add(self, kind: str, where: str, example: str) -> None:
        self._counts[kind] += 1
        if self._counts[kind] <= _EXAMPLES:
            self._examples.setdefault(kind, []).append(f"{example} ({where})" if where else example)

    def lines(self) -> list[str]:
        return [
            f"{kind}: {', '.join(self._examples[kind])}"
            + (f" and {count - _EXAMPLES:,} more." if count > _EXAMPLES else ".")
            for kind, count in self._counts.items()
        ]


def at(where: str, cause: object) -> str:
    return f"{where}: {cause}" if where else str(cause)

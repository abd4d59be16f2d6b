"""A bound on what is remembered."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def remember(known: dict[K, V], key: K, value: V, at_most: int) -> None:
    """Beyond *at_most* entries, the one that was written longest ago is forgotten."""
    known.pop(key, None)
    known[key] = value
    if len(known) > at_most:
        del known[next(iter(known))]

"""Reading a gateway's JSON, in which any field may be absent, null or of another type."""

import math
from typing import Any


def dig(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: Any, *path: str) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def number_at(value: Any, *path: str) -> float | None:
    """A finite number, whether it came as a number or as a string."""
    found = dig(value, *path)
    try:
        number = float(found)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and not isinstance(found, bool) else None

"""What a check has to say."""

from collections.abc import Callable
from typing import Literal

from attrs import frozen


@frozen
class Finding:
    status: Literal["ok", "warn", "fail", "skip"]
    detail: str
    fix: str = ""


Report = Callable[[str, Finding], None]

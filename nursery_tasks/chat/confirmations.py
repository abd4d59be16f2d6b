"""Which of our messages a reaction or a quote is aimed at."""

from enum import Enum, auto
from functools import cache

from config.values import LANGUAGES
from nursery_tasks.chat.texts import catalogue
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)


class Target(Enum):
    LATEST_CONFIRMATION = auto()
    OLDER_CONFIRMATION = auto()
    ANOTHER_MESSAGE = auto()
    UNKNOWN = auto()  # not ours, or no longer stored


@cache
def confirmation_endings() -> list[str]:
    return [
        catalogue(language)[key].rpartition("}")[2]
        for language in LANGUAGES
        for key in ("confirm", "confirm_later")
    ]


def target_of(found: str | None) -> Target | None:
    """*found* is the value of ``SQL["target"]``."""
    return Target[found] if found else None

"""Which of our messages a reaction or a quote is aimed at."""

from enum import Enum, auto

from config.values import LANGUAGES
from nursery_tasks.chat.catalogues import CONFIRMATIONS, catalogue, ending
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)


class Target(Enum):
    LATEST_CONFIRMATION = auto()
    OLDER_CONFIRMATION = auto()
    ANOTHER_MESSAGE = auto()
    UNKNOWN = auto()  # not ours, or no longer stored


def confirmation_endings() -> list[str]:
    return [ending(catalogue(language)[key]) for language in LANGUAGES for key in CONFIRMATIONS]


def target_of(found: str | None) -> Target | None:
    """*found* is the value of ``SQL["target"]``."""
    return Target[found] if found else None

"""What an admin command is given, and what it gives back."""

import re
from collections.abc import Awaitable, Callable

from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.pool import Connection

MAX_LINES = 30


class WrongArguments(Exception):
    """Answered with the command's usage line. A ``BadInput`` is answered with its own text."""


@frozen
class Caller:
    id: str
    group: str | None = None  # the name of the group that will see the reply


@frozen
class Call:
    connection: Connection
    words: list[str]
    caller: Caller
    settings: Settings
    text: str = ""  # the whole message, as it was typed

    def no_arguments(self) -> None:
        if self.words:
            raise WrongArguments

    def number(self, low: int, high: int) -> int:
        """The only argument, as a number."""
        return whole_number(" ".join(self.words), low, high)


@frozen
class Command:
    usage: str
    run: Callable[[Call], Awaitable[str]]
    private: bool = False  # its reply or its arguments name customers or codes


@frozen
class AdminReply:
    text: str
    obeyed: bool = True
    confidential: bool = False


def whole_number(word: str, low: int, high: int) -> int:
    if not re.fullmatch("[0-9]{1,18}", word) or not low <= int(word) <= high:
        raise WrongArguments
    return int(word)


def listing(lines: list[str], total: int, nothing: str) -> str:
    more = [f"... and {total - len(lines)} more"] if total > len(lines) else []
    return "\n".join(lines + more) or nothing

"""Who changed what from the shell. It is kept with the admin commands and the console's actions."""

import getpass
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar, TypeVarTuple

from daemon.cli.shared_options import shared
from nursery_tasks.chat.admin import audit
from nursery_tasks.chat.admin.command import Caller
from nursery_tasks.database.pool import Connection
from nursery_tasks.runtime.text import one_line

T = TypeVar("T")
C = TypeVar("C", bound=Connection)
Args = TypeVarTuple("Args")


def shell_admin() -> Caller:
    with suppress(KeyError, OSError):
        return Caller(f"shell:{getpass.getuser()}")
    return Caller("shell:somebody")


def audited(work: Callable[[C, *Args], Awaitable[T]], *about: object) -> Callable[[C, *Args], Awaitable[T]]:
    """*work*, and then its entry. *about* is tags and numbers: any other argument may hold a secret."""

    async def recorded(connection: C, *args: *Args) -> T:
        result = await work(connection, *args)
        words = [shared.command, *(str(part) for part in about if part is not None)]
        await audit.record(connection, shell_admin(), one_line(" ".join(words), 300), True)
        return result

    return recorded

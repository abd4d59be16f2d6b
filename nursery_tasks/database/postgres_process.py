"""Whom Postgres runs as, which is never root, and how it is stopped."""

import os
import pwd
import signal
from contextlib import suppress
from pathlib import Path

from nursery_tasks.runtime.owners import Account, owner_of

_UNPRIVILEGED_USERS = ("leadline", "postgres", "nobody")
# Postgres's fast shutdown (SIGTERM would wait for every client), its immediate one, then force.
STOP_STAGES = ((signal.SIGINT, 30), (signal.SIGQUIT, 10), (signal.SIGKILL, 5))


class EmbeddedServerError(Exception):
    """The embedded server cannot run. The text gives the cause and what to do."""


def account_for(*folders: Path) -> Account | None:
    """None unless we are root; then the first other owner among *folders*, or a stock user."""
    if os.geteuid() != 0:
        return None
    if owner := next(filter(None, map(owner_of, folders)), None):
        return owner
    for name in _UNPRIVILEGED_USERS:
        with suppress(KeyError):
            user = pwd.getpwnam(name)
            return Account(user.pw_uid, user.pw_gid)
    raise EmbeddedServerError(
        "Postgres does not run as root, and this machine has no unprivileged user to run it as. "
        "Create one with `useradd --system leadline`, or set DATABASE_URL."
    )

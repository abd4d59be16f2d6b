"""Root may run a command beside a daemon that is not root. What it leaves must be that user's."""

import os
import pwd
import stat
from pathlib import Path

from attrs import frozen


@frozen
class Account:
    """A user that root hands a program, or a file, to."""

    uid: int
    gid: int

    def can_reach(self, path: Path) -> bool:
        """Whether the mode bits let this user enter every folder down to *path*, and enter or run it."""
        return all(self._may_execute(step.stat()) for step in (path, *path.parents))

    def _may_execute(self, status: os.stat_result) -> bool:
        if status.st_uid == self.uid:
            return bool(status.st_mode & stat.S_IXUSR)
        return bool(status.st_mode & (stat.S_IXGRP if status.st_gid == self.gid else stat.S_IXOTH))


def owner_of(folder: Path) -> Account | None:
    """None unless we are root, and *folder* is another user's: the service's, for its state directory."""
    if os.geteuid() != 0 or not folder.exists() or (status := folder.stat()).st_uid == 0:
        return None
    try:
        return Account(status.st_uid, pwd.getpwuid(status.st_uid).pw_gid)
    except KeyError:
        return Account(status.st_uid, status.st_gid)


def hand_over(made: Path | int, account: Account | None) -> None:
    """Give *account* what root has just made."""
    if account is None:
        return
    if isinstance(made, Path):
        os.lchown(made, account.uid, account.gid)
    elif os.fstat(made).st_nlink == 1:
        # With a second name, it could be a file of root's that another user linked here.
        os.fchown(made, account.uid, account.gid)

"""Writes a file that only its owner can read, and that appears whole or not at all."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from nursery_tasks.runtime.descriptors import opened
from nursery_tasks.runtime.owners import Account, hand_over


def check_target(path: Path, *, overwrite: bool) -> None:
    # A rename would put a file in the place of a link or a device, not write through it.
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise OSError(errno.EINVAL, "It is a folder, link or device. Name a plain file")
    if path.exists() and not overwrite:
        raise FileExistsError(errno.EEXIST, "It already exists. Add --force to replace it")


@contextmanager
def private_file(path: Path, *, overwrite: bool, owner: Account | None = None) -> Iterator[IO[bytes]]:
    """A draft that becomes *path* if the block succeeds. Raises ``OSError``.

    Root gives it to *owner*, with any folder made for it.
    """
    check_target(path, overwrite=overwrite)
    for parent in reversed(path.parents):
        if not parent.exists():
            parent.mkdir(exist_ok=True)
            hand_over(parent, owner)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".leadline-draft-", delete=False) as file:
        draft = Path(file.name)
        try:
            yield file
            file.flush()
            hand_over(file.fileno(), owner)
            os.fsync(file.fileno())
            check_target(path, overwrite=overwrite)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    with opened(path.parent) as folder:
        os.fsync(folder)

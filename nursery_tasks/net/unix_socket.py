"""Reaching a Unix socket in a folder whose path may be long."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nursery_tasks.runtime.descriptors import opened


@contextmanager
def short_address(folder: Path, name: str) -> Iterator[str]:
    path = folder / name
    if len(os.fsencode(path)) < 100:
        yield str(path)
        return
    # A socket's address holds about 100 bytes, and an open folder has a short name whatever its path.
    with opened(folder) as descriptor:
        yield f"/proc/self/fd/{descriptor}/{name}"

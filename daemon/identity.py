"""Each daemon's lock file: it shows that the daemon runs, and names it as a holder of the chat lease."""

import fcntl
import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from nursery_tasks.runtime.descriptors import opened, try_lock
from nursery_tasks.runtime.owners import hand_over, owner_of

_MAX_DAEMONS_PER_FOLDER = 64


@contextmanager
def holder_name(state_directory: Path) -> Iterator[str]:
    """The same name as a killed predecessor's, so that a restart need not wait for its lease to run out.

    The name is that of a locked file on this running kernel. Holding the lock proves that whoever used
    the name before is dead. Where that cannot be had, the name is new.
    """
    with ExitStack() as held:
        name = uuid.uuid4().hex
        with suppress(OSError):
            boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
            state_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            for number in range(_MAX_DAEMONS_PER_FOLDER):
                descriptor = os.open(
                    state_directory / f"daemon-{number}.lock", os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o644
                )
                held.callback(os.close, descriptor)
                hand_over(descriptor, owner_of(state_directory))
                if try_lock(descriptor, fcntl.LOCK_EX):
                    file = os.fstat(descriptor)
                    name = f"{boot}:{file.st_dev}:{file.st_ino}"
                    break
        yield f"{socket.gethostname()}:{name}"


def daemon_runs_in(state_directory: Path) -> bool:
    for path in state_directory.glob("daemon-*.lock"):
        with opened(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK) as descriptor:
            if not try_lock(descriptor, fcntl.LOCK_SH):
                return True
    return False

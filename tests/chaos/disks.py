"""Small disks that can be filled: tmpfs, in a mount namespace that ends with the run."""

import os
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager, suppress

import trio

from nursery_tasks.runtime.nurseries import open_helpers

_UNSHARE = ("unshare", "--mount", "--propagation", "private")
_INSIDE = "LEADLINE_CHAOS_PID"


def enter_own_namespace():
    """Start this command again with mounts of its own. Returns None in there, or else why it cannot be."""
    if os.environ.get(_INSIDE) == str(os.getpid()):
        return None
    if not shutil.which("unshare"):
        return "there is no `unshare` command"
    trial = [*_UNSHARE, "mount", "-t", "tmpfs", "tmpfs", "."]
    if refusal := subprocess.run(trial, capture_output=True, text=True, check=False).stderr.strip():
        return f"mounting needs root ({refusal})"
    return os.execvpe("unshare", [*_UNSHARE, *sys.orig_argv], os.environ | {_INSIDE: str(os.getpid())})


@contextmanager
def small_disk(folder, megabytes):
    subprocess.run(["mount", "-t", "tmpfs", f"-osize={megabytes}m,mode=711", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@asynccontextmanager
async def filled(folder):
    """Space that is freed meanwhile is taken too."""

    def fill():
        with suppress(OSError):  # Somebody else took a part of it first.
            size = os.fstat(file.fileno()).st_size
            if free := shutil.disk_usage(folder).free:
                os.posix_fallocate(file.fileno(), size, free)

    async def keep_full():
        while True:
            await trio.to_thread.run_sync(fill)
            await trio.sleep(0.05)

    if not folder.is_mount():
        raise ValueError(f"{folder} is not a disk of its own")
    with (folder / "ballast").open("wb") as file:
        try:
            async with open_helpers() as helpers:
                helpers.start_soon(keep_full)
                yield
        finally:
            file.truncate(0)

"""The way in to the embedded server: a Unix socket in its data folder, which only its owner can enter."""

import hashlib
import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import trio

from nursery_tasks.database.postgres_process import EmbeddedServerError

USER = DATABASE = "leadline"
PORT = 5432  # Only names the socket file.
_SOCKET_NAME = f".s.PGSQL.{PORT}"
_LONGEST_SOCKET_PATH = 103  # macOS; Linux allows 107.
# Not $TMPDIR, which may be long and may differ from one run to the next.
_LINKS_PARENT = Path("/tmp")


def socket_folder(data: Path) -> Path:
    """*data*, or a short link to it when clients could not use its path. Always the same for one user.

    Each process makes the link for itself, so it works on both sides of systemd's PrivateTmp.
    """
    # Clients read a comma as a list of hosts.
    plain = re.fullmatch(r"[\w/.@ -]+", str(data), re.ASCII)
    if plain and len(str(data / _SOCKET_NAME)) <= _LONGEST_SOCKET_PATH:
        return data
    link = _private_links_folder() / hashlib.sha256(bytes(data)).hexdigest()[:24]
    if not link.is_symlink():
        _remove_dead_links(link.parent)
        with suppress(FileExistsError):
            link.symlink_to(data)
    return link


def _private_links_folder() -> Path:
    folder = _LINKS_PARENT / f"leadline-sockets-{os.geteuid()}"
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise EmbeddedServerError(
            f"{folder} is not a private folder of this user, so it cannot be trusted with the way to the "
            "database. Remove it, or set STATE_DIRECTORY to a plain path of at most 80 characters."
        )
    return folder


def _remove_dead_links(folder: Path) -> None:
    for link in folder.iterdir():
        with suppress(OSError):
            # The state directory is the test: the data folder may be about to appear.
            if not link.readlink().parent.exists():
                link.unlink()


def connection_url(folder: Path) -> str:
    return f"postgresql://{USER}@/{DATABASE}?host={quote(str(folder))}&port={PORT}"


async def accepts_connections(folder: Path) -> bool:
    """Say hello in Postgres's protocol. One that is starting or stopping answers with an error."""
    hello = b"\0\3\0\0" + f"user\0{USER}\0database\0{DATABASE}\0\0".encode()
    with trio.move_on_after(5), suppress(OSError, trio.BrokenResourceError):
        async with await trio.open_unix_socket(folder / _SOCKET_NAME) as stream:
            await stream.send_all((len(hello) + 4).to_bytes(4) + hello + b"X\0\0\0\4")
            answer = await stream.receive_some()
            while await stream.receive_some():  # Hanging up first would be logged as a lost client.
                pass
            return answer.startswith(b"R")
    return False

"""A real PgBouncer on loopback, in front of the tests' Postgres."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import asynccontextmanager
from urllib.parse import parse_qs, urlsplit

import pytest
import trio

from tests.fakes.harness import eventually

_CONFIG = """
[databases]
* = host={host} user=leadline
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = {mode}
default_pool_size = {size}
; Hand each transaction another server connection, so that nothing works by luck.
server_round_robin = 1
"""


@asynccontextmanager
async def pgbouncer(url, mode="transaction"):
    """Yields the URL of the same database through the pooler."""
    if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
        pytest.skip("PgBouncer is not installed (Debian: apt install pgbouncer)")
    address = urlsplit(url)
    (host,) = parse_qs(address.query)["host"]
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    user = {}
    if os.geteuid() == 0:
        # It refuses root, so it runs as the server does: as the data's owner, inside that folder.
        owner = await trio.Path(host).stat()
        user = {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": [], "cwd": host}
        host = "/proc/self/cwd"
    with tempfile.TemporaryDirectory(prefix="leadline-pgbouncer-") as folder:
        config, log = trio.Path(folder, "pgbouncer.ini"), trio.Path(folder, "log")
        await config.write_text(
            _CONFIG.format(host=host, port=port, mode=mode, size=20 if mode == "session" else 3)
        )
        for path in (folder, config):
            os.chown(path, user.get("user", -1), -1)
        async with await log.open("w") as output:
            process = await trio.lowlevel.open_process(
                [program, config], stdout=output, stderr=subprocess.STDOUT, **user
            )

        async def is_up():
            return "process up" in await log.read_text()

        try:
            await eventually(is_up, "PgBouncer to start")
            yield f"postgresql://leadline@127.0.0.1:{port}{address.path}"
        finally:
            process.kill()
            with trio.CancelScope(shield=True):
                await process.wait()
                print((await log.read_text())[-4000:])

"""A process that uses the embedded server, and the helpers with which tests watch one.

``python -m tests.fakes.embedded_host STATE`` prints the URL, then holds the server until its input ends.
"""

import signal
import subprocess
import sys
from pathlib import Path

import trio

from nursery_tasks.database.embedded import embedded_server


def sql(server, statement):
    command = [server.binaries / "psql", "-XAtq", server.url, "-c", statement]
    return subprocess.check_output(command, env={"PGCLIENTENCODING": "UTF8"}, timeout=30).decode().strip()


def server_pid(state):
    """The running server's process id, once it is ready; otherwise None."""
    try:
        lines = (state / "postgres/postmaster.pid").read_text().split("\n")
    except FileNotFoundError:
        return None
    return int(lines[0]) if lines[7:8] == ["ready   "] else None


async def eventually(condition):
    with trio.fail_after(60):
        while not condition():  # noqa: ASYNC110
            await trio.sleep(0.02)


async def main(state):
    with trio.open_signal_receiver(signal.SIGINT):
        async with embedded_server(state) as server:
            print(server.url, flush=True)
            await trio.to_thread.run_sync(sys.stdin.read)


if __name__ == "__main__":
    trio.run(main, Path(sys.argv[1]))

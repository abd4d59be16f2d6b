import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest
import trio

from nursery_tasks.database.embedded import embedded_server
from tests.fakes.embedded_host import eventually, server_pid, sql

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the parent-death signal is Linux's")


@pytest.fixture
def start_command(tmp_path, pytestconfig):
    with ExitStack() as cleanup:

        def start():
            command = subprocess.Popen(
                [sys.executable, "-m", "tests.fakes.embedded_host", tmp_path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=pytestconfig.rootpath,
                start_new_session=True,
            )
            cleanup.enter_context(command)
            cleanup.callback(command.kill)
            return command

        yield start


async def url_of(command):
    with trio.fail_after(60):
        line = await trio.to_thread.run_sync(command.stdout.readline, abandon_on_cancel=True)
    assert line.startswith(b"postgresql://")
    return line.decode().strip()


def server_log(state):
    return (state / "postgres.log").read_text()


async def test_commands_started_together_share_one_server(tmp_path, start_command):
    commands = [start_command() for _ in range(4)]
    assert len({await url_of(command) for command in commands}) == 1
    for command in commands:
        command.stdin.close()
    await eventually(lambda: all(command.poll() == 0 for command in commands))
    assert server_log(tmp_path).count("ready to accept connections") == 1
    assert server_pid(tmp_path) is None


async def test_a_guest_leaves_the_server_running_and_ctrl_c_does_not_reach_it(tmp_path, start_command):
    host = start_command()
    await url_of(host)
    pid = server_pid(tmp_path)
    os.killpg(host.pid, signal.SIGINT)
    for _ in range(2):
        async with embedded_server(tmp_path) as guest:
            assert sql(guest, "SELECT 1") == "1"
    assert server_pid(tmp_path) == pid


async def test_a_command_waits_for_its_guest_and_a_daemon_then_takes_over(tmp_path, start_command):
    host = start_command()
    url = await url_of(host)
    hosted = server_pid(tmp_path)
    async with embedded_server(tmp_path) as daemon, trio.open_nursery() as nursery:
        host.stdin.close()
        sql(daemon, "CREATE TABLE kept AS SELECT 7 AS n FROM pg_sleep(0.3)")
        nursery.start_soon(daemon.keep_running)
        await eventually(lambda: host.poll() == 0 and server_pid(tmp_path) not in (None, hosted))
        assert daemon.url == url
        assert sql(daemon, "SELECT n FROM kept") == "7"
        nursery.cancel_scope.cancel()
    assert server_pid(tmp_path) is None


@on_linux
async def test_sigkill_leaves_no_orphan(tmp_path, start_command):
    host = start_command()
    await url_of(host)
    host.kill()
    await eventually(lambda: "database system is shut down" in server_log(tmp_path))


@on_linux
async def test_sigkill_during_the_first_start_does_not_spoil_the_next(tmp_path, start_command):
    host = start_command()
    await eventually((tmp_path / "postgres.new/PG_VERSION").exists)
    host.kill()
    assert not (tmp_path / "postgres").exists()
    async with embedded_server(tmp_path) as server:
        assert sql(server, "SELECT 1") == "1"
    assert not (tmp_path / "postgres.new").exists()

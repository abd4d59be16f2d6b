"""A machine to install the service on: a private mount namespace, with stand-ins for uv, sudo and systemd."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import uuid
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import trio

from nursery_tasks.runtime.nurseries import open_helpers
from tests.benchmarks.bench import ROOT, child
from tests.fakes.harness import eventually
from tests.fakes.process import PATIENCE

PYTHON = f"/usr/bin/python3.{sys.version_info.minor}"
PERSON = 65534
PERSONS_HOME = "/opt/home"
STATE = "/var/lib/leadline"
_PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# With no network, the dependencies are those of this test run.
_UV = f"""#!/bin/sh -e
packages=/opt/leadline/lib/{Path(PYTHON).name}/site-packages
case $1 in
venv) {PYTHON} -m venv --without-pip /opt/leadline ;;
pip)
    echo /opt/dependencies >$packages/dependencies.pth
    # A wheel keeps no private modes. With the times kept, the bytecode stays valid.
    cp -R --no-preserve=mode --preserve=timestamps config daemon nursery_tasks $packages
    printf '#!/opt/leadline/bin/python\\nfrom daemon.cli import main\\nmain()\\n' >/opt/leadline/bin/leadline
    chmod +x /opt/leadline/bin/leadline ;;
esac
"""
_PREPARE = f"""
    set -e
    mkdir root; mount -t tmpfs -o mode=755 none root; cd root
    mkdir -p opt/clone opt/dependencies opt/home opt/npm run var/lib var/log var/cache usr/local/bin
    cp -a /etc etc; rm -rf etc/leadline; mkdir -p etc/systemd/system
    (cd "$1"; cp -R --preserve=timestamps .ci config daemon nursery_tasks systemd Makefile \\
        *.toml *.txt README.md LICENSE "$OLDPWD/opt/clone")
    cp -R "$1/.tools/bridge/cache/." opt/npm; chmod -R a+rwX opt/npm; chown {PERSON} opt/home
    mount -o bind,ro "$2" opt/dependencies
    printf %s "$3" >usr/local/bin/uv; chmod 755 usr/local/bin/uv; cp "$4" usr/local/bin/node
    for folder in etc run usr/local/bin var/lib var/log var/cache opt; do mount --rbind $folder /$folder; done
    echo ready; read -r _
"""


def require_root():
    """Call it from a plain fixture: a skip inside Trio loses its reason."""
    tools = ("unshare", "nsenter", "setpriv", "useradd", "make", "npm", PYTHON)
    if os.geteuid() != 0:
        pytest.skip("needs root, to act as several users in a private mount namespace")
    if absent := [tool for tool in tools if not shutil.which(tool, path="/usr/sbin:/usr/bin")]:
        pytest.skip(f"needs in /usr/bin or /usr/sbin: {', '.join(absent)}")
    if subprocess.run(["unshare", "-m", "true"], check=False).returncode:
        pytest.skip("needs the right to make a mount namespace")


class Machine:
    def __init__(self, pid, node_folder):
        self._enter = ["nsenter", f"--mount=/proc/{pid}/ns/mnt", "sh", "-ec"]
        self._node_folder = node_folder
        self.root = Path(f"/proc/{pid}/root")

    async def sudo(self, script, **environment):
        """As from the person's shell. sudo keeps a umask that is stricter than its own."""
        environment |= {"PATH": _PATH, "HOME": "/opt", "SUDO_UID": str(PERSON), "SUDO_GID": str(PERSON)}
        with trio.fail_after(4 * PATIENCE):
            done = await trio.run_process(
                [*self._enter, f"umask 077; cd {PERSONS_HOME}; {script}"],
                env=environment,
                capture_stdout=True,
                stderr=subprocess.STDOUT,
                check=False,
            )
        assert done.returncode == 0, done.stdout.decode()
        return done.stdout.decode()

    async def run_as(self, user, script):
        return await self.sudo(f"setpriv --reuid {user} --regid $(id -g {user}) --clear-groups {script}")

    @asynccontextmanager
    async def service(self):
        """The installed unit, from ready until it has stopped with 0."""
        text = (self.root / "etc/systemd/system/leadline.service").read_text()
        unit = dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))
        told = set()

        async def listen():
            while True:
                told.update((await notify.recv(4096)).decode().splitlines())

        with trio.socket.socket(trio.socket.AF_UNIX, trio.socket.SOCK_DGRAM) as notify:
            await notify.bind(f"\0{(address := uuid.uuid4())}")
            command = [*self._enter, f"exec unshare -m sh -ec {shlex.quote(self._start(unit, address))}"]
            async with child(command, env={"PATH": _PATH}) as daemon, open_helpers() as helpers:
                helpers.start_soon(listen)
                await eventually(lambda: {"READY=1", "WATCHDOG=1"} <= told or daemon.poll() is not None)
                assert daemon.poll() is None
                yield
                daemon.terminate()
                with trio.fail_after(int(unit["TimeoutStopSec"])):
                    assert await daemon.wait() == 0

    def _start(self, unit, notify_address):
        assert (unit["ProtectSystem"], unit["ProtectHome"], unit["PrivateTmp"]) == ("strict", "yes", "yes")
        user, state = unit["User"], f"/var/lib/{unit['StateDirectory']}"
        credential, source = unit["LoadCredential"].split(":")
        return f"""
            mount -t tmpfs -o mode=755 none /run
            install -d -m 500 -o {user} /run/credentials
            install -m 400 -o {user} {source} /run/credentials/{credential}
            mkdir /run/node; mount --bind {self._node_folder} /run/node
            for folder in /tmp /root /home; do mount -t tmpfs none $folder; done
            mkdir -p {self._node_folder}; mount --bind /run/node {self._node_folder}
            chmod {unit["StateDirectoryMode"]} {state}; mount --bind {state} {state}
            for folder in / /etc /opt /run /var/lib /var/log /var/cache; do
                mount -o remount,bind,ro $folder
            done
            umask {unit["UMask"]}; cd /
            exec setpriv --reuid {user} --regid {unit["Group"]} --init-groups \\
                --no-new-privs --bounding-set -all \\
                env -i PATH={_PATH} HOME={state} USER={user} STATE_DIRECTORY={state} \\
                CREDENTIALS_DIRECTORY=/run/credentials NOTIFY_SOCKET=@{notify_address} WATCHDOG_PID=$$ \\
                WATCHDOG_USEC={unit["WatchdogSec"]}000000 {unit["ExecStart"]}
        """


@asynccontextmanager
async def machine_in(folder):
    """Open it inside `whatsapp_web`: its Node is the one that reaches only loopback."""
    node = Path(shutil.which("node"))
    arguments = [ROOT, sysconfig.get_path("purelib"), _UV, node]
    command = ["unshare", "-m", "--propagation=private", "sh", "-c", _PREPARE, "-", *arguments]
    async with (
        child(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder,
        holder.stdio,
    ):
        with trio.fail_after(PATIENCE):
            assert await holder.stdout.receive_some() == b"ready\n"
        yield Machine(holder.pid, node.parent)

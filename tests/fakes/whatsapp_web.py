"""Steers the stand-in for WhatsApp's servers in ``whatsapp_server/``, for tests of the real Baileys.

While it is open, ``node`` on the PATH trusts the stand-in's certificate and can reach only loopback.
"""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from base64 import b64decode
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import psutil
import pytest

from nursery_tasks.whatsapp.gateways.builtin.packages import SOURCE
from tests.fakes.harness import eventually
from tests.fakes.waha import Call, Sent, new_id, person
from tests.fakes.waha_shapes import referring

TOOLS = Path(__file__).parents[2] / ".tools/bridge"
GROUP = "120363000000000001@g.us"


def require_node():
    """Call it from a plain fixture: a skip inside Trio loses its reason."""
    installed = TOOLS / "installed"
    current = installed.exists() and installed.read_bytes() == (SOURCE / "package-lock.json").read_bytes()
    if not (current and shutil.which("node") and shutil.which("openssl")):
        refuse = pytest.fail if os.environ.get("REQUIRE_NODE") else pytest.skip
        refuse("needs Node 20 or later, openssl and `make bridge`")


def bridges_in(folder):
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if any(
            word.startswith(str(folder)) and "/instance-" in word for word in process.info["cmdline"] or []
        )
    ]


def _theirs(id):
    return id and person(id).replace("@c.us", "@s.whatsapp.net")


def _ours(jid):
    return jid.replace("@s.whatsapp.net", "@c.us")


def _content(text, pin=None, live=False, media=False, disappearing=False, **about):
    text = text.encode(errors="ignore").decode()  # Protobuf cannot carry half a surrogate pair.
    if about:
        message = referring(text, **about)
    elif pin:
        kind = "liveLocationMessage" if live else "locationMessage"
        message = {kind: {"degreesLatitude": pin[0], "degreesLongitude": pin[1]}}
    else:
        message = {"imageMessage": {"caption": text}} if media else {"conversation": text}
    return {"ephemeralMessage": {"message": message}} if disappearing else message


class WhatsAppWeb:
    """Commands block for a moment, so that what they return is never behind the bridge."""

    def __init__(self, process, node):
        self.node = node
        self._process = process
        self.url = self._answer()
        self.plan(groups={GROUP: "Sales"})

    @property
    def settings(self):
        return {"WHATSAPP_GATEWAY": "builtin", "WHATSAPP_WEB_URL": self.url}

    def do(self, command, **given):
        print(json.dumps({"command": command, **given}), file=self._process.stdin, flush=True)
        return self._answer()

    def plan(self, **changes):
        self.do("plan", **changes)

    def seen(self, what):
        return self.do("seen")[what]

    def install(self, bridge):
        """As `leadline pair` would, without npm."""
        if not bridge.packages.installed:
            bridge.packages.folder.mkdir(parents=True)
            (bridge.packages.folder / "node_modules").symlink_to(TOOLS / "node_modules")

    def link(self, bridge):
        self.install(bridge)
        (bridge.folder / "login").mkdir(parents=True)
        (bridge.folder / "login/creds.json").write_text(self.do("login", session=bridge.instance))

    async def say(
        self, sender, text="", session="default", *, id=None, timestamp=None, copies=1, name="", **details
    ):
        """Returns once a device that is online has given its receipt."""
        id = id or new_id()
        said = {"sender": _theirs(sender), "id": id, "timestamp": int(timestamp or time.time()), "name": name}
        said |= {"alias": _theirs(details.pop("alias", None))}
        said |= {key: details.pop(key, None) for key in ("group", "from_me", "garbled", "message")}
        said["message"] = said["message"] or _content(text, **details)
        for _ in range(copies):
            self.do("say", session=session, **said)
        return id

    def answer(self, command, sent, **details):
        """Give a message an ``ack`` or a ``receipt``."""
        self.do(command, session=sent.session, chat=_theirs(sent.chat), id=sent.id, **details)

    @property
    def sent(self):
        return [
            Sent(
                **sent | {"chat": _ours(sent["chat"]), "file_bytes": b64decode(sent.get("file_bytes", ""))},
                time=0,
            )
            for sent in self.seen("sent")
        ]

    @property
    def tries(self):
        return self.seen("tries")

    @property
    def typing(self):
        return [Call("default", _ours(chat), 0) for chat in self.seen("typing")]

    async def wait_connected(self, session="default"):
        await eventually(lambda: session in self.seen("online"))

    async def wait_sent(self, count, chat=None):
        def to_chat():
            return [sent for sent in self.sent if chat is None or sent.chat == person(chat)]

        await eventually(lambda: len(to_chat()) >= count, f"message {count}")
        return to_chat()

    def _answer(self):
        line = self._process.stdout.readline()
        assert line, "The stand-in crashed."
        return json.loads(line)


@contextmanager
def whatsapp_web(kind=WhatsAppWeb):
    node = Path(shutil.which("node")).resolve()
    with tempfile.TemporaryDirectory(prefix="leadline-whatsapp-") as name:
        folder = Path(name)
        _prepare(folder, node)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (
            mock.patch.dict(os.environ, PATH=f"{folder}:{os.environ['PATH']}"),
            subprocess.Popen(["node", folder / "server.mjs"], **pipes) as process,
        ):
            try:
                yield kind(process, node)
            finally:
                process.kill()
        assert not (folder / "strays").read_text()


def _prepare(folder, program):
    shutil.copytree(Path(__file__).with_name("whatsapp_server"), folder, dirs_exist_ok=True)
    (folder / "node_modules").symlink_to(TOOLS / "node_modules")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stand-in"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    node = shlex.join([str(program), "--import", str(folder / "guard.mjs")])
    (folder / "node").write_text(
        f'#!/bin/sh\nNODE_EXTRA_CA_CERTS={folder}/certificate.pem exec {node} "$@"\n'
    )
    (folder / "strays").touch()
    # A bridge may run as another user.
    for name, mode in {".": 0o755, "node": 0o755, "guard.mjs": 0o644, "strays": 0o666}.items():
        (folder / name).chmod(mode)

"""Our framing against the socket.io package that Evolution is built on."""

import os
import shutil
import subprocess
from contextlib import aclosing
from pathlib import Path

import httpx
import pytest

from nursery_tasks.whatsapp.gateway import Fault, KeyRejected, LinkChange, LinkState
from nursery_tasks.whatsapp.gateways.evolution.gateway import Evolution
from tests.fakes.harness import eventually
from tests.whatsapp.drivers import listening

ROOT = Path(__file__).parents[4]
MODULES = ROOT / ".tools/socket.io/node_modules"
KEY = "a key+with&marks"

pytestmark = pytest.mark.skipif(
    not (os.environ.get("REQUIRE_NODE") or (shutil.which("node") and (MODULES / "socket.io").is_dir())),
    reason="needs Node and the socket.io package, which .ci/fetch-socket-io installs",
)


class Server:
    def __init__(self, url):
        self.url = url

    def gateway(self, key=KEY):
        return aclosing(Evolution(self.url, key, "default", ping_seconds=0.02, rejoin_seconds=0.02))

    async def call(self, route, **body):
        async with httpx.AsyncClient(trust_env=False, verify=False, timeout=30) as client:
            return (await client.post(self.url + route, json=body)).json()

    async def say(self, text, *namespaces, **extra):
        data = {
            "key": {"remoteJid": "15555550101@s.whatsapp.net", "id": "3EB0AA"},
            "message": {"conversation": text, **extra},
            "messageTimestamp": 1_798_000_000,
        }
        payload = {"instance": "default", "data": data}
        for namespace in namespaces:
            await self.call("/emit", namespace=namespace, name="messages.upsert", payload=payload)

    async def wait_pongs(self, more):
        async def pongs():
            return (await self.call("/seen"))["pongs"]

        async def enough():
            return await pongs() >= before + more

        before = await pongs()
        await eventually(enough)


@pytest.fixture
def server():
    with subprocess.Popen(
        ["node", ROOT / "tests/fakes/socket_io/server.js", KEY, "30"],
        env={"PATH": os.environ["PATH"], "NODE_PATH": str(MODULES)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        yield Server(f"http://127.0.0.1:{int(process.stdout.readline())}")


@pytest.mark.parametrize("namespaces", [["/"], ["/default"], ["/", "/default"]])
async def test_plain_and_binary_events_arrive_once(server, namespaces):
    await server.say("before we came", *namespaces)
    secrets = {"secret": {"hex": "00ff" * 16}, "more": [{"hex": ""}, {"hex": "32"}]}
    async with server.gateway() as gateway, listening(gateway) as heard:
        assert heard.first == LinkChange(LinkState.WORKING)
        await server.say('مطاعم 42/a,["b"] 👋', *namespaces, messageContextInfo=secrets)
        await server.say("plain", *namespaces)
        await server.say("last", *namespaces)
        assert [(await heard.next()).text for _ in range(3)] == ['مطاعم 42/a,["b"] 👋', "plain", "last"]


async def test_a_late_namespace_is_joined_on_the_same_socket_through_both_kinds_of_ping(server):
    async with server.gateway() as gateway, listening(gateway) as heard:
        await server.wait_pongs(3)
        await server.say("lost", "/default")
        joined = await heard.next()
        assert joined.state is LinkState.WORKING
        assert joined != heard.first
        await server.wait_pongs(3)
        await server.say("heard", "/default")
        assert (await heard.next()).text == "heard"
    assert (await server.call("/seen"))["connections"] == 1


async def test_a_refused_key_is_named(server):
    async with server.gateway("wrong") as gateway, listening(gateway) as heard:
        assert isinstance(heard.first, KeyRejected)


async def test_being_put_out_ends_the_connection(server):
    async with server.gateway() as gateway, listening(gateway) as heard:
        await server.call("/kick")
        assert (await heard.error()).fault is Fault.OFFLINE

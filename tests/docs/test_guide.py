"""docs/guide.md as it is typed. Only the addresses differ: the environment names the stand-ins."""

import os
import re
import subprocess
from pathlib import Path

import httpx
import pytest
import trio

from nursery_tasks.runtime.nurseries import open_helpers
from tests.fakes.harness import eventually, rows_of
from tests.fakes.process import LEADLINE, PATIENCE, Daemon, clean_environment
from tests.fakes.provider import business
from tests.fakes.sources import fake_source
from tests.fakes.whatsapp_web import require_node, whatsapp_web
from tests.whatsapp.gateways.builtin.test_builtin_daemon import gateway_of, scan

GUIDE = (Path(__file__).parents[2] / "docs/guide.md").read_text("utf-8")
CLIENT = "15555550199"  # the admin, who uses the invitation
BUSINESSES = [
    *(business(f"Dentist {number}") for number in range(38)),
    *(business(f"Far {number}", zip="80301") for number in range(9)),
    business("Gone", is_permanently_closed=True),
]


@pytest.fixture
def whatsapp():
    require_node()
    with whatsapp_web() as whatsapp:
        yield whatsapp


async def play(whatsapp, transcript, invitation):
    for said, answer in re.findall(r"client> (.*)\nbot> (.*)", transcript):
        await whatsapp.say(CLIENT, said.replace("(the invitation)", invitation))
        await eventually(lambda answer=answer: answer in map(shown, whatsapp.sent), answer, seconds=PATIENCE)


def shown(sent):
    return f"[{sent.file_name}] {sent.text}" if sent.file_bytes else sent.text


@pytest.mark.slow
async def test_the_guide_ends_in_a_paid_delivery(whatsapp, tmp_path):
    # .ci/packaging tests the install.
    _install, init, pair, run, doctor, client, earnings = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)
    (transcript,) = re.findall(r"```text\n(.*?)```", GUIDE, re.DOTALL)

    async with fake_source("dataforseo", lambda _: BUSINESSES) as source:
        given = {
            "PATH": f"{Path(LEADLINE).parent}{os.pathsep}{os.environ['PATH']}",
            "STATE_DIRECTORY": str(tmp_path / "state"),
            "EXTERNAL_API_URL": source.url,
            "WHATSAPP_WEB_URL": whatsapp.url,
            "HTTP_LISTEN": "127.0.0.1:0",
            "RATE_LIMIT_MESSAGE_DELAY_MS": "0",
        }

        async def shell(script, stdin=""):
            with trio.fail_after(2 * PATIENCE):
                done = await trio.run_process(
                    ["bash", "-ec", script],
                    stdin=stdin.encode(),
                    env=clean_environment(given, tmp_path),
                    cwd=tmp_path,
                    capture_stdout=True,
                    stderr=subprocess.STDOUT,
                    check=False,
                )
            print(done.stdout.decode())
            assert done.returncode == 0
            return done.stdout.decode()

        await shell(init, source.key)
        gateway = gateway_of(given | whatsapp.settings)
        whatsapp.install(gateway.bridge)
        async with open_helpers() as helpers:
            helpers.start_soon(scan, whatsapp, gateway)
            await shell(pair)
        assert run == "leadline run\n"
        async with Daemon.start(given, tmp_path) as daemon:
            given["HTTP_LISTEN"] = f"127.0.0.1:{daemon.logged('Listening for HTTP.')[0]['port']}"
            await whatsapp.wait_connected()
            assert re.search(r"^ok +provider .* accepts the key", await shell(doctor), re.MULTILINE)
            invitation = re.search("You are invited.*", await shell(client))[0]
            await play(whatsapp, transcript, invitation)
            assert len(rows_of(whatsapp.sent[-1].file_bytes)) == 38
            printed = await shell(earnings)
            assert re.search(r"\b62\b", printed.splitlines()[0])
            link = re.search(r"http://\S+", printed)[0]
            async with httpx.AsyncClient(trust_env=False) as browser:
                assert "Open the console" in (await browser.get(link)).text
            assert await daemon.stop() == 0
    assert "9.5" in str(rows_of((tmp_path / "acme-statement.xlsx").read_bytes()))

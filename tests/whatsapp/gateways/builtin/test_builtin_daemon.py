"""The built-in gateway as its user meets it: `leadline pair`, `doctor` and the daemon."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest
import trio

from daemon.cli import pair
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.runtime.owners import Account
from nursery_tasks.whatsapp import socket
from nursery_tasks.whatsapp.gateway import GatewayError, SetupError
from nursery_tasks.whatsapp.gateways import open_gateways
from nursery_tasks.whatsapp.pairings import Pairing, read_pairings
from tests.fakes.console import Operator
from tests.fakes.harness import besides_acknowledgements, eventually, rows_of, settings_of
from tests.fakes.process import run_command
from tests.fakes.whatsapp_web import TOOLS, bridges_in

ANA = "15555550101"


def gateway_of(environment):
    return open_gateways(settings_of(**environment))["default"]


def offline_npm(cache=TOOLS / "cache"):
    registry = (TOOLS / "registry").read_text().strip()
    return {"npm_config_cache": str(cache), "npm_config_offline": "true", "npm_config_registry": registry}


@pytest.fixture
async def bridge(bot, whatsapp):
    whatsapp.link(bridge := gateway_of(bot.environment()).bridge)
    return bridge


@pytest.fixture
def served(whatsapp):
    """A state directory as the service has it: another user's, where we are root."""
    with tempfile.TemporaryDirectory() as name:
        state, nobody = Path(name), pwd.getpwnam("nobody")
        shutil.copytree(TOOLS / "cache", state / "npm")
        if os.geteuid() == 0 and Account(nobody.pw_uid, nobody.pw_gid).can_reach(whatsapp.node):
            subprocess.run(["chown", "-R", f"{nobody.pw_uid}:{nobody.pw_gid}", state], check=True)
        yield state


async def scan(whatsapp, gateway):
    async def shown():
        try:
            return await gateway.qr_code()
        except GatewayError:
            return None

    whatsapp.do("scan", session="default", qr=(code := await eventually(shown, seconds=120)))
    return code


async def test_a_waiting_daemon_works_once_pair_is_done(bot, whatsapp, served):
    given = {"STATE_DIRECTORY": served, "DEBUG": "true"}
    gateway, codes = gateway_of(bot.environment(**given)), []

    async def phone():
        codes.append(await scan(whatsapp, gateway))

    async with bot.daemon(**given) as daemon:
        await daemon.wait_logged("no phone is linked; run `leadline pair`")
        assert "No phone is linked" in (await bot.command("doctor", **given)).stdout
        async with open_helpers() as helpers:
            helpers.start_soon(phone)
            done = await bot.command("pair", **given, **offline_npm(served / "npm"))
        assert (done.returncode, done.stderr) == (0, "")
        assert "GPL" in done.stdout and "Instance default is linked." in done.stdout
        await bot.order(ANA)
        file = await bot.hear(ANA)
        assert "A phone is linked" in (await bot.command("doctor", **given)).stdout
        assert "already linked" in (await bot.command("pair", **given)).stdout
        [process] = bridges_in(served)
        assert process.uids().real == served.stat().st_uid
        assert await daemon.stop() == 0
    assert (file.file_name, len(rows_of(file.file_bytes))) == ("dentists-80302.xlsx", 3)
    assert whatsapp.seen("mostAtOnce") == 1
    assert {path.lstat().st_uid for path in (served / "builtin").rglob("*")} == {served.stat().st_uid}
    assert not [entry for entry in daemon.entries if entry["level"] == "error"]
    assert codes[0].split(",")[3] not in "".join(daemon.lines)


async def test_the_console_pairs_through_the_daemons_own_bridge(bot, whatsapp, monkeypatch):
    monkeypatch.setattr("nursery_tasks.whatsapp.gateways.builtin.gateway.LINGER_SECONDS", 0)
    for name, value in offline_npm().items():
        monkeypatch.setenv(name, value)
    console, page = await Operator(bot).sign_in(), "/whatsapp/instances/default"

    async def pairing():
        return (await read_pairings(bot.database))["default"]

    async with bot.tree():
        await console.submit(page, "Show the QR code")
        await bot.wait_for("SELECT qr <> '' OR state <> 'running' FROM leadline.pairings", seconds=120)
        assert "scan this" in (await console.get(page)).text
        whatsapp.do("scan", session="default", qr=(await pairing()).qr)
        await bot.wait_for("SELECT state <> 'running' FROM leadline.pairings")
        assert await pairing() == Pairing("linked", "", "")
        assert await bot.ask(ANA, "help")
    assert whatsapp.seen("mostAtOnce") == 1


async def test_pair_needs_no_daemon_and_replaces_a_login_that_was_logged_out(
    whatsapp, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("nursery_tasks.whatsapp.gateways.builtin.gateway.LINGER_SECONDS", 0)
    gateway = gateway_of(whatsapp.settings | {"STATE_DIRECTORY": tmp_path})
    whatsapp.link(gateway.bridge)
    whatsapp.plan(logins=[401])
    async with trio.open_nursery() as nursery:
        nursery.start_soon(gateway.pair, None, pair.show)
        await eventually(lambda: "and scan" in capsys.readouterr().out)
        await scan(whatsapp, gateway)
    assert "Instance default is linked." in capsys.readouterr().out
    assert (gateway.bridge.has_login, bridges_in(tmp_path)) == (True, [])


async def test_pair_says_why_whatsapp_refuses(whatsapp, tmp_path):
    environment = whatsapp.settings | {"STATE_DIRECTORY": str(tmp_path)}
    whatsapp.install(gateway_of(environment).bridge)
    whatsapp.plan(logins=[405, 405])
    done = await run_command("pair", environment=environment, folder=tmp_path)
    assert (done.returncode, "see WHATSAPP_WEB_VERSION (code 405)" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("node", "said"), [(None, "needs node, which is not"), ("v18.19.0", "Node 18.19.0 is too old")]
)
async def test_a_missing_or_old_node_is_named(tmp_path, node, said):
    for name in ("dirname", "realpath"):  # for the leadline script
        (tmp_path / name).symlink_to(shutil.which(name))
    if node:
        (tmp_path / "node").write_text(f"#!/bin/sh\necho {node}\n")
        (tmp_path / "node").chmod(0o755)
    environment = {
        "WHATSAPP_GATEWAY": "builtin",
        "WHATSAPP_WEB_URL": "http://127.0.0.1:9",
        "PATH": str(tmp_path),
    }
    run = partial(run_command, environment=environment, folder=tmp_path)
    paired, examined = await run("pair"), await run("doctor")
    assert paired.returncode == 69
    for text in (paired.stderr, examined.stdout):
        assert said in text and "Install Node 20 or later" in text


async def test_a_failed_install_leaves_nothing_and_a_daemon_with_a_login_installs_by_itself(
    bot, whatsapp, bridge, tmp_path, monkeypatch
):
    bridge.packages.folder.rename(old := bridge.host.folder / "packages-of-the-last-version")
    for name, value in offline_npm(tmp_path / "empty").items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match="ENOTCACHED"):
        await bridge.packages.install()
    assert (bridge.packages.installed, old.exists()) == (False, True)
    monkeypatch.setenv("npm_config_cache", str(TOOLS / "cache"))
    async with bot.tree():
        await eventually(lambda: bridge.packages.installed, seconds=120)
        assert "dentists" in await bot.ask(ANA, "dentists in 80302")
    assert not old.exists()


async def test_a_message_stays_in_the_spool_until_the_database_has_it(bot, whatsapp, bridge, monkeypatch):
    spool = bridge.folder / "spool"
    async with bot.tree(LEASE_SECONDS=600) as branches:
        await eventually(lambda: branches.pumps["default"].link.working)
        fetch, asked, back = branches.database.fetch, trio.Event(), trio.Event()

        async def slow_fetch(sql, *args):
            if sql == socket.SQL["store"]:
                asked.set()
                await back.wait()
            return await fetch(sql, *args)

        monkeypatch.setattr(branches.database, "fetch", slow_fetch)
        await whatsapp.say(ANA, "dentists in 80302")
        await asked.wait()
        await branches.pumps["default"].link.gateway.status()
        assert len(list(spool.iterdir())) == 1
        back.set()
        await bot.hear(ANA)
        await eventually(lambda: not list(spool.iterdir()))


async def test_an_order_outlives_a_throttle_a_reconnect_and_a_killed_bridge(bot, whatsapp, bridge):
    hold = bot.provider.hold()
    whatsapp.plan(sends=[429])
    async with bot.tree(DRAIN_SECONDS=60) as branches:
        await bot.ask(ANA, "dentists in 80302")
        await bot.wait_for("SELECT bool_and(state = 'sent') FROM leadline.outbox")
        whatsapp.do("close")
        await bot.tell(ANA, "START")
        [process] = bridges_in(bridge.folder)
        process.kill()
        link = branches.pumps["default"].link
        await eventually(lambda: not link.working)
        await eventually(lambda: link.working)
        hold.release()  # The file leaves during the drain.
        await bot.provider.wait_calls(1)
    assert [sent.file_name for sent in besides_acknowledgements(whatsapp.sent)] == [
        None,
        "dentists-80302.xlsx",
    ]
    assert (len(whatsapp.tries), bridges_in(bridge.folder)) == (len(whatsapp.sent) + 1, [])


async def test_only_the_owner_of_the_chat_lease_runs_a_bridge(bot, whatsapp, bridge):
    async with bot.tree(LEASE_SECONDS=3):
        await whatsapp.wait_connected()
        await bot.database.execute(
            "UPDATE leadline.leases SET holder = 'another', ends_at = now() + '1 hour'"
        )
        await eventually(lambda: not bridges_in(bridge.folder))
        await bot.database.execute("DELETE FROM leadline.leases")
        assert "dentists" in await bot.ask(ANA, "dentists in 80302")


async def test_the_bridge_dies_with_a_killed_daemon_and_a_message_that_it_held_is_answered(
    bot, whatsapp, bridge
):
    async with bot.daemon() as daemon:
        await daemon.wait_logged("working")
        daemon.process.send_signal(signal.SIGSTOP)
        await whatsapp.say(ANA, "dentists in 80302")
        await daemon.kill()
        await eventually(lambda: not bridges_in(bridge.folder))
    async with bot.tree():
        assert "dentists" in (await bot.hear(ANA)).text
        await eventually(lambda: not list((bridge.folder / "spool").iterdir()))
    assert len(whatsapp.sent) == 1

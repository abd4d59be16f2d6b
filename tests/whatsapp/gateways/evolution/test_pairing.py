from contextlib import aclosing

import pytest
import trio

from daemon.cli import pair
from nursery_tasks.whatsapp.gateway import GatewayError, NotLinked
from nursery_tasks.whatsapp.gateways.evolution import pairing
from nursery_tasks.whatsapp.gateways.evolution.gateway import Evolution
from tests.fakes.evolution import USUAL_EVENTS, fake_evolution
from tests.fakes.process import run_command


@pytest.fixture
async def server():
    async with fake_evolution() as server:
        yield server


@pytest.fixture
async def gateway(server, monkeypatch):
    monkeypatch.setattr("nursery_tasks.whatsapp.gateways.pairing.POLL_SECONDS", 0.01)
    monkeypatch.setattr("nursery_tasks.whatsapp.gateways.pairing.PAIR_SECONDS", 30)
    async with aclosing(Evolution(server.url, server.key, "default")) as gateway:
        yield gateway


async def polls(server):
    """Let a few pass, and return between two."""

    def between():
        return server.requests[-1][0] == "instance/connect" or server.instances["default"].state == "close"

    seen = len(server.requests)
    await server.wait_until(lambda: len(server.requests) > seen + 8 and between())


@pytest.mark.parametrize("phone", [None, "15555550100"])
async def test_a_new_instance_shows_each_code_once_and_outlasts_the_restart_after_it(
    server, gateway, capsys, phone
):
    server.instances.clear()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(gateway.pair, phone, pair.show)
        await polls(server)
        instance = server.instances["default"]
        instance.codes += 1
        await polls(server)
        instance.state = "close"
        await polls(server)
        instance.state = "open"
    screen = capsys.readouterr().out
    for number in (0, 1):
        assert (
            screen.count(f"ABC{number}0100" if phone else pair.draw_qr(f"2@default-{number},c2FtcGxl")) == 1
        )
    assert screen.endswith("Instance default is linked.\n")
    assert (instance.connects, instance.events) == (1, list(USUAL_EVENTS))


async def test_expired_codes_are_reported_and_not_asked_for_again(server, gateway, monkeypatch):
    async def let_them_lapse():
        await polls(server)
        instance.state = "close"

    monkeypatch.setattr(pairing, "RECONNECT_SECONDS", 0.05)
    instance = server.instances["default"]
    instance.state = "close"
    async with trio.open_nursery() as nursery:
        nursery.start_soon(let_them_lapse)
        with pytest.raises(NotLinked, match="codes expired"):
            await gateway.pair(None, pair.show)
    assert (instance.connects, server.calls("instance/create")) == (1, [])


async def test_a_code_to_type_cannot_be_had_while_qr_codes_run(server, gateway):
    server.instances["default"].state = "connecting"
    with pytest.raises(GatewayError, match="Leave out --phone"):
        await gateway.pair("15555550100", pair.show)
    assert server.instances["default"].connects == 0


async def test_the_command_leaves_a_linked_instance_alone(server, tmp_path):
    environment = {
        "WHATSAPP_GATEWAY": "evolution",
        "WHATSAPP_URL": server.url,
        "WHATSAPP_API_KEY": server.key,
    }
    done = await run_command("pair", environment=environment, folder=tmp_path)
    assert (done.returncode, done.stdout) == (0, "Instance default is already linked.\n")
    assert server.requests == [("instance/connectionState", {})]


async def test_the_doctor_finds_each_lack_and_changes_nothing(server, gateway):
    assert (await gateway.check()).status == "ok"
    server.instances["default"].state = "close"
    assert "leadline pair" in (await gateway.check()).fix
    server.socket_enabled = False
    assert "WEBSOCKET_ENABLED=true" in (await gateway.check()).fix
    assert {route for route, _ in server.requests} == {"instance/connectionState"}

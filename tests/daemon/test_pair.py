import re

import pytest
import segno
import trio

from daemon.cli import pair
from nursery_tasks.whatsapp.gateway import NotLinked
from nursery_tasks.whatsapp.gateways.waha import Waha
from tests.fakes.harness import eventually
from tests.fakes.process import run_command
from tests.fakes.waha import fake_waha


@pytest.fixture
async def waha():
    async with fake_waha() as waha:
        yield waha


@pytest.fixture
async def gateway(waha, monkeypatch):
    monkeypatch.setattr("nursery_tasks.whatsapp.gateways.pairing.POLL_SECONDS", 0.01)
    gateway = Waha(waha.url, waha.key, "default")
    yield gateway
    await gateway.aclose()
    assert not [path for _, path, *_ in waha.requests if "logout" in path]


@pytest.fixture
def screen(capsys):
    """Everything printed so far."""
    parts = []

    def read():
        parts.append(capsys.readouterr().out)
        return "".join(parts)

    return read


@pytest.fixture
def command(waha, tmp_path):
    """With no database and no provider."""

    async def run(*words, **given):
        environment = {"WHATSAPP_GATEWAY": "waha", "WHATSAPP_URL": waha.url, "WHATSAPP_API_KEY": waha.key}
        done = await run_command("pair", *words, environment=environment | given, folder=tmp_path)
        assert "Traceback" not in done.stderr
        assert waha.key not in done.stdout + done.stderr
        assert not list(tmp_path.iterdir())
        return done

    return run


def drawn(number):
    return pair.draw_qr(f"2@default-{number},c2FtcGxl,c2FtcGxl,c2FtcGxl")


async def polls(waha):
    seen = len(waha.requests)
    await waha.wait_until(lambda: len(waha.requests) > seen + 6)


def test_the_drawing_is_the_code_in_fixed_black_on_white_and_fits_80_columns():
    text = "2@" + "x" * 275
    rows = []
    for line in pair.draw_qr(text).split("\n"):
        cells = re.fullmatch(r"\x1b\[38;5;16;48;5;231m(.{1,80})\x1b\[0m", line)[1]
        rows += [[cell in "▀█" for cell in cells], [cell in "▄█" for cell in cells]]
    assert rows[:-1] == [list(row) for row in segno.make_qr(text, error="L").matrix_iter(border=4)]


async def test_a_missing_session_is_created_and_each_code_is_drawn_once(waha, gateway, screen):
    waha.sessions.clear()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(gateway.pair, None, pair.show)
        await eventually(lambda: drawn(0) in screen())
        await polls(waha)
        await waha.next_qr()
        await eventually(lambda: drawn(1) in screen())
        await waha.set_status("WORKING")
    assert screen().count(drawn(0)) == screen().count(drawn(1)) == 1
    assert screen().endswith("Instance default is linked.\n")


async def test_both_passkey_states_are_explained_once(waha, gateway, screen):
    await waha.set_status("PASSKEY_REQUIRED")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(gateway.pair, None, pair.show)
        await polls(waha)
        await waha.set_status("PASSKEY_CONFIRMATION_REQUIRED")
        await polls(waha)
        await waha.set_status("WORKING")
    assert screen().count("asks for this account's passkey") == screen().count("needs confirming") == 1
    assert {method for method, *_ in waha.requests} == {"GET"}


async def test_a_failed_session_is_restarted_once_and_expired_codes_are_reported(waha, gateway, screen):
    async def let_them_lapse():
        await eventually(lambda: drawn(0) in screen())
        for _ in range(6):
            await waha.next_qr()

    await waha.set_status("FAILED")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(let_them_lapse)
        with pytest.raises(NotLinked, match="codes expired"):
            await gateway.pair(None, pair.show)
    assert [path for method, path, *_ in waha.requests if method == "POST"] == [
        "/api/sessions/default/restart"
    ]


async def test_a_session_that_never_starts_is_given_up(waha, gateway, monkeypatch):
    monkeypatch.setattr("nursery_tasks.whatsapp.gateways.pairing.PAIR_SECONDS", 0.1)
    await waha.set_status("STARTING")
    with pytest.raises(NotLinked, match="No phone was linked"):
        await gateway.pair(None, pair.show)


async def test_a_pairing_code_is_asked_for_once(waha, command):
    def asked():
        return [body for _, path, _, body in waha.requests if path.endswith("request-code")]

    async def type_it():
        await waha.wait_until(asked, seconds=60)
        seen = len(waha.requests)
        await waha.wait_until(lambda: len(waha.requests) > seen)
        await waha.set_status("WORKING", "b")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(type_it)
        done = await command("--instance", "b", "--phone", "+1 (555) 555-0100", WHATSAPP_INSTANCES="a,b")
    assert done.returncode == 0
    assert "ABCD-0100" in done.stdout
    assert asked() == [{"phoneNumber": "15555550100"}]


async def test_a_linked_session_is_left_alone(waha, command):
    done = await command()
    assert (done.returncode, done.stdout) == (0, "Instance default is already linked.\n")
    assert {method for method, *_ in waha.requests} == {"GET"}


@pytest.mark.parametrize(
    ("words", "given", "code", "message"),
    [
        ([], {"WHATSAPP_API_KEY": "wrong-key"}, 78, "rejected WHATSAPP_API_KEY"),
        ([], {"WHATSAPP_GATEWAY": "none"}, 78, "nothing to pair"),
        ([], {"WHATSAPP_INSTANCES": "a,b"}, 65, "--instance: a, b"),
        (["--instance", "c"], {}, 65, "not in WHATSAPP_INSTANCES"),
        (["--phone", "(555) 555-0100"], {}, 65, "country code"),
    ],
)
async def test_a_mistake_is_named(command, words, given, code, message):
    done = await command(*words, **given)
    assert done.returncode == code
    assert message in done.stderr


async def test_an_unreachable_gateway_is_named(waha, command):
    await waha.go_down()
    done = await command()
    assert done.returncode == 69
    assert "running at WHATSAPP_URL" in done.stderr

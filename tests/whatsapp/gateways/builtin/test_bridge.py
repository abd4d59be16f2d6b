"""The real bridge and library, against the stand-in for WhatsApp's servers."""

import stat
from contextlib import asynccontextmanager

import psutil
import pytest

from nursery_tasks.files.document import Document
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.whatsapp.gateway import Ack, Fault, GatewayError, Inbound, LinkChange, LinkState, Outbound
from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin
from nursery_tasks.whatsapp.gateways.builtin.process import Bridge
from nursery_tasks.whatsapp.gateways.pairing import Step
from nursery_tasks.whatsapp.ids import new_message_id
from tests.fakes.harness import eventually, settings_of
from tests.fakes.whatsapp_web import bridges_in
from tests.whatsapp.builtin_driver import wait_step
from tests.whatsapp.drivers import listening

ANA = "15555550101@c.us"


@pytest.fixture
def gateway(whatsapp, tmp_path):
    """In a folder whose path is too long for a socket's address."""
    bridge = Bridge(
        settings_of(**whatsapp.settings, STATE_DIRECTORY=tmp_path / ("long " * 25 + "é")), "default"
    )
    whatsapp.link(bridge)
    return Builtin(bridge)


@asynccontextmanager
async def running(gateway, step=Step.LINKED):
    async with open_helpers() as nursery:
        nursery.start_soon(gateway.bridge.keep_running)
        await wait_step(gateway, step)
        yield


async def kill(gateway):
    [process] = bridges_in(gateway.bridge.folder)
    process.kill()
    await eventually(lambda: not process.is_running())


async def next_of(heard, kind):
    while not isinstance(event := await heard.next(), kind):
        assert not isinstance(event, GatewayError)
    return event


async def failure_of(call):
    with pytest.raises(GatewayError) as caught:
        await call
    return caught.value


def outbound(document=None):
    return Outbound(new_message_id(), ANA, "Your leads", document)


async def test_a_message_is_repeated_across_a_kill_until_it_is_confirmed(whatsapp, gateway):
    async with running(gateway):
        async with listening(gateway) as heard:
            for text in ("one", "two"):
                await whatsapp.say(ANA, text)
            await gateway.confirm(await heard.next())
        await kill(gateway)
        await whatsapp.say(ANA, "three")
        await wait_step(gateway)
        async with listening(gateway) as heard:
            for text in ("two", "three"):
                message = await next_of(heard, Inbound)
                assert message.text == text
                await gateway.confirm(message)
    assert not list((gateway.bridge.folder / "spool").iterdir())


async def test_a_message_in_the_librarys_buffer_outlives_the_connection(whatsapp, gateway):
    whatsapp.plan(holdOffline=True)
    await whatsapp.say(ANA, "sent while away")
    async with running(gateway):
        await eventually(lambda: not whatsapp.seen("queued"))
        whatsapp.do("close")
        assert [message.text for message in await gateway.history(0)] == ["sent while away"]


async def test_a_failed_decryption_does_not_hide_the_second_try(whatsapp, gateway):
    async with running(gateway), listening(gateway) as heard:
        id = await whatsapp.say(ANA, "START", garbled=True)
        await whatsapp.say(ANA, "START", id=id)
        message = await heard.next()
        assert (message.id, message.text) == (id, "START")


async def test_a_full_spool_leaves_messages_with_whatsapp(whatsapp, gateway):
    (spool := gateway.bridge.folder / "spool").mkdir()
    for ticket in range(10_000, 19_999):
        (spool / f"{ticket}.json").write_text("torn")

    async def is_full():
        return (await gateway.status()).state == "full"

    async with running(gateway):
        await whatsapp.say(ANA, "the last to fit")
        await eventually(is_full)
        await whatsapp.say(ANA, "later")
        assert whatsapp.seen("queued") == 1
        for ticket in ("10000", "10001"):
            await gateway._call("confirm", ticket=ticket)
        await eventually(lambda: not whatsapp.seen("queued"))
    assert "later" in max(spool.iterdir(), key=lambda file: int(file.stem)).read_text()


async def test_passing_closes_reconnect_and_a_stale_version_is_looked_up_again(whatsapp, gateway):
    async with running(gateway), listening(gateway) as heard:
        whatsapp.plan(logins=[405], revision=1060000000)
        whatsapp.do("close", code=515)
        details = [(await heard.next()).detail for _ in range(3)]
    assert ("515" in details[0], "405" in details[1], details[2]) == (True, True, "")
    assert whatsapp.seen("logins") == ["2.3000.1050000000"] * 2 + ["2.3000.1060000000"]


@pytest.mark.parametrize("code", [408, 500, 503])
async def test_other_closes_keep_the_login_and_reconnect(whatsapp, gateway, code):
    async with running(gateway), listening(gateway) as heard:
        whatsapp.do("close", code=code)
        assert f"code {code}" in (await heard.next()).detail
        assert await heard.next() == LinkChange(LinkState.WORKING)


async def test_a_set_version_is_used_without_a_look_up(whatsapp, tmp_path):
    settings = settings_of(**whatsapp.settings, STATE_DIRECTORY=tmp_path, WHATSAPP_WEB_VERSION="2.3000.7")
    whatsapp.link(bridge := Bridge(settings, ".."))
    async with running(Builtin(bridge)):
        assert (whatsapp.seen("logins"), whatsapp.seen("lookups")) == (["2.3000.7"], 0)


async def test_final_closes_stop_until_a_person_asks(whatsapp, gateway):
    async with running(gateway), listening(gateway) as heard:
        for code in (403, 411, 440):
            whatsapp.do("close", code=code)
            change = await heard.next()
            assert (change.state, f"code {code}" in change.detail) == (LinkState.UNPAIRED, True)
            assert (await failure_of(gateway.send(outbound()))).fault is Fault.OFFLINE
            await gateway.start_session()
            assert [(await heard.next()).state for _ in range(2)] == [LinkState.CONNECTING, LinkState.WORKING]
    assert len(whatsapp.seen("logins")) == 4


@pytest.mark.parametrize("cause", ["logged_out", "damaged"])
async def test_an_ended_login_is_neither_tried_again_nor_deleted(whatsapp, gateway, cause):
    creds = gateway.bridge.folder / "login/creds.json"
    if cause == "damaged":
        creds.write_text(creds.read_text()[:100])
    else:
        async with running(gateway):
            whatsapp.do("close", code=401)
            await wait_step(gateway, Step.ENDED)
    before, logins = creds.read_text(), whatsapp.seen("logins")
    async with running(gateway, Step.ENDED):
        assert ((await gateway.status()).state, whatsapp.seen("logins")) == (cause, logins)
        await gateway.start_session()
        await wait_step(gateway, Step.AWAITS_PHONE)
    assert [old.read_text() for old in gateway.bridge.folder.glob("login*/creds.json")] == [before]


async def test_a_pairing_code_that_nobody_types_leaves_no_login(whatsapp, gateway):
    (gateway.bridge.folder / "login/creds.json").unlink()
    async with running(gateway, Step.ENDED):
        assert (whatsapp.seen("logins"), whatsapp.seen("lookups")) == ([], 0)
        for _ in range(2):
            await gateway.start_session()
            await wait_step(gateway, Step.AWAITS_PHONE)
            assert len(await gateway.pairing_code("15555550100")) == len("ABCD-1234")
            whatsapp.do("close")
            await wait_step(gateway, Step.ENDED)
    assert not gateway.bridge.has_login


async def test_a_restriction_says_when_it_ends(whatsapp, gateway):
    whatsapp.plan(sends=[463])
    async with running(gateway):
        error = await failure_of(gateway.send(message := outbound()))
        assert await gateway.was_sent(message) is False
    assert (error.fault, str(error)[-28:]) == (Fault.RESTRICTED, ", until 2030-03-17 17:46 UTC")


@pytest.mark.parametrize("query", ["usync", "media_conn"])
async def test_a_throttled_query_sends_nothing_and_the_next_try_works(whatsapp, gateway, query):
    message = outbound(Document("leads.csv", "text/csv", b"a,b"))

    async def sent():
        try:
            return await gateway.send(message)
        except GatewayError as error:
            assert error.fault is Fault.OFFLINE

    async with running(gateway):
        whatsapp.plan(queries={query: True})
        assert (await failure_of(gateway.send(message))).fault is Fault.THROTTLED
        assert (await gateway.was_sent(message), whatsapp.tries) == (False, [])
        await eventually(sent)
    assert [(sent.id, sent.file_bytes) for sent in whatsapp.sent] == [(message.id, b"a,b")]


async def test_what_was_sent_is_remembered_across_a_kill(whatsapp, gateway):
    whatsapp.plan(sends=[None, "drop_after"], autoAck=False)
    accepted, in_doubt = outbound(), outbound()
    async with running(gateway):
        await gateway.send(accepted)
        assert (await failure_of(gateway.send(in_doubt))).fault is Fault.UNKNOWN
        await kill(gateway)
        await wait_step(gateway)
        assert [await gateway.was_sent(each) for each in (accepted, in_doubt, outbound())] == [
            True,
            None,
            False,
        ]
        await gateway.send(accepted)
        assert len(whatsapp.sent) == 2
        async with listening(gateway) as heard:
            whatsapp.answer("receipt", whatsapp.sent[1])
            assert await heard.next() == Ack(in_doubt.id, delivered=True)
        assert await gateway.was_sent(in_doubt) is True
        whatsapp.answer("receipt", whatsapp.sent[0], retry=True)
        again = (await whatsapp.wait_sent(3))[2]
    assert (again.id, again.text) == (accepted.id, accepted.text)


async def test_the_child_gets_no_secrets_and_its_files_are_private(whatsapp, gateway, monkeypatch):
    for name in ("SCRAPER_API_KEY", "NOTIFY_SOCKET", "CREDENTIALS_DIRECTORY", "NODE_OPTIONS"):
        monkeypatch.setenv(name, "private")
    async with running(gateway):
        await whatsapp.say(ANA, "hi")
        await gateway.send(outbound())
        [process] = bridges_in(gateway.bridge.folder)
        assert "private" not in process.environ().values()
    files = list(gateway.bridge.folder.rglob("*.json"))
    assert {file.parent.name for file in files} == {"login", "spool", "sent"}
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    assert not psutil.pid_exists(process.pid)


async def test_a_bridge_that_cannot_keep_messages_does_not_log_in(whatsapp, gateway):
    (gateway.bridge.folder / "spool/draft").mkdir(parents=True)
    async with open_helpers() as nursery:
        nursery.start_soon(gateway.bridge.keep_running)
        async with listening(gateway) as heard:
            assert "The bridge ended with code 1: EISDIR" in str(heard.first)
    assert not whatsapp.seen("logins")

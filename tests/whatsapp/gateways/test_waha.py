"""What is WAHA's own. The behaviour that all gateways share is in the contract suite."""

from contextlib import aclosing, asynccontextmanager

import pytest
import trio
from starlette.responses import HTMLResponse, Response
from structlog.testing import capture_logs

from daemon.demo.loopback import serve_on_loopback
from nursery_tasks.whatsapp.gateway import Fault, GatewayError, KeyRejected, LinkState, Outbound, Skipped
from nursery_tasks.whatsapp.gateways import websocket
from nursery_tasks.whatsapp.gateways.waha import PAGE_SIZE, Waha
from tests.fakes.waha import fake_waha
from tests.whatsapp.drivers import listening

ANA = "15555550101@c.us"
HELLO = Outbound("3EB0AAAAAAAAAAAAAAAA01", ANA, "hello")


@asynccontextmanager
async def linked(engine="GOWS", instance="default", **options):
    async with (
        fake_waha(engine=engine) as waha,
        aclosing(Waha(waha.url + "/", waha.key, instance, **options)) as gateway,
    ):
        yield waha, gateway


async def texts_since(gateway, since):
    return [message.text for message in await gateway.history(since)]


async def test_a_key_and_session_name_with_url_characters_work():
    async with (
        fake_waha("a&b=c+d %#?", sessions=["x&y #1"]) as waha,
        aclosing(Waha(waha.url, waha.key, "x&y #1")) as gateway,
        listening(gateway) as heard,
    ):
        await waha.say(ANA, "hi", "x&y #1")
        assert (await heard.next()).text == "hi"


async def test_close_1008_alone_means_a_bad_key():
    async with fake_waha() as waha, aclosing(Waha(waha.url, "wrong", "default")) as gateway:
        with pytest.raises(KeyRejected):
            async with websocket.open_socket(
                waha.url, "/ws", {"x-api-key": "wrong"}, ping_seconds=20, answer_seconds=20
            ) as socket:
                await socket.receive()
        with pytest.raises(KeyRejected):
            await gateway.link()


@pytest.mark.parametrize(("status", "error"), [(401, KeyRejected), (502, GatewayError), (200, GatewayError)])
async def test_a_proxy_that_refuses_the_upgrade(status, error):
    async with (
        serve_on_loopback(HTMLResponse("<h1>No</h1>", status)) as url,
        aclosing(Waha(url, "key", "default")) as gateway,
        listening(gateway) as heard,
    ):
        assert (isinstance(heard.first, KeyRejected), heard.first.fault) == (
            error is KeyRejected,
            Fault.OFFLINE,
        )


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_server_that_never_speaks_is_offline(scheme):
    [listener] = await trio.open_tcp_listeners(0, host="127.0.0.1")
    url = f"{scheme}://127.0.0.1:{listener.socket.getsockname()[1]}"
    async with listener, listening(Waha(url, "key", "default", answer_seconds=0.05)) as heard:
        assert heard.first.fault is Fault.OFFLINE


async def test_a_status_change_with_no_event_is_found_by_reading_and_reported_once():
    async with linked(status_seconds=0.01) as (waha, gateway), listening(gateway) as heard:
        await waha.set_status("STARTING", announce=False)
        assert (await heard.next()).state is LinkState.CONNECTING
        reads = len(waha.requests)
        await waha.wait_until(lambda: len(waha.requests) > reads + 2)
        await waha.say(ANA, "hi")
        assert (await heard.next()).text == "hi"


async def test_a_slow_consumer_is_not_mistaken_for_a_dead_socket():
    async with (
        linked(ping_seconds=0.01, answer_seconds=0.5) as (waha, gateway),
        listening(gateway, buffer=0) as heard,
    ):
        for number in range(20):
            await waha.say(ANA, str(number))
        await trio.sleep(0.7)  # the slowness under test: longer than a pong may take
        assert [(await heard.next()).text for _ in range(20)] == [str(number) for number in range(20)]


async def test_a_frame_too_large_to_hold_is_counted_and_ends_the_connection(monkeypatch):
    monkeypatch.setattr(websocket, "MAX_BUFFERED", 10_000)
    async with linked() as (waha, gateway), listening(gateway) as heard:
        await waha.push_raw("x" * 20_000)
        assert await heard.next() == Skipped("oversized")
        assert (await heard.error()).fault is Fault.OFFLINE


@pytest.mark.parametrize("engine", ["GOWS", "WEBJS"])
async def test_history_goes_on_past_short_and_empty_pages(engine):
    async with linked(engine) as (waha, gateway):
        for number in range(PAGE_SIZE * 4):
            ours = PAGE_SIZE // 2 <= number < PAGE_SIZE * 3 + 10
            await waha.say(ANA, str(number), timestamp=1000 + number // 7, from_me=ours)
        assert await texts_since(gateway, 1000.5) == [str(n) for n in (*range(50), *range(310, 400))]


async def test_history_is_bounded_keeps_the_newest_and_says_so():
    async with linked(history_pages=2) as (waha, gateway):
        for number in range(250):
            await waha.say(ANA, str(number), timestamp=1000 + number)
        with capture_logs() as logs:
            assert await texts_since(gateway, 0) == [str(number) for number in range(50, 250)]
        assert [entry["event"] for entry in logs] == ["history_cut_short"]


async def test_noweb_without_its_store_says_so_and_cannot_tell_what_was_sent():
    async with linked("NOWEB") as (waha, gateway):
        waha.sessions["default"].config = {}
        with pytest.raises(GatewayError, match="Enable NOWEB store") as caught:
            await texts_since(gateway, 0)
        assert caught.value.fault is Fault.PERMANENT
        assert await gateway.was_sent(HELLO) is None


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("All attempts fail:\n#1: not found\n#2: not found", False),
        ("message Not Found", False),
        ("storage disabled", None),
        ("All attempts fail:\n#1: storage disabled\n#2: not found", None),
    ],
)
async def test_gows_says_in_words_that_it_lacks_a_message(words, answer):
    async with linked() as (waha, gateway):
        waha.missing_message = words
        assert await gateway.was_sent(HELLO) is answer


@pytest.mark.parametrize("words", ["database is locked", "session not found"])
async def test_no_other_failure_of_gows_means_not_sent(words):
    async with linked() as (waha, gateway):
        waha.missing_message = words
        with pytest.raises(GatewayError):
            await gateway.was_sent(HELLO)


async def test_an_engine_that_is_not_described_cannot_say_not_sent():
    async with linked() as (waha, gateway):
        waha.hides_engine = True
        await waha.say(ANA, "hi")
        assert (await gateway.was_sent(HELLO), await texts_since(gateway, 0)) == (None, ["hi"])


async def test_a_version_that_ignores_our_id_is_not_trusted_to_say_not_sent():
    async with linked() as (waha, gateway):
        waha.keeps_ids = False
        assert await gateway.send(HELLO) == waha.sent[0].id != HELLO.id
        assert await gateway.was_sent(HELLO) is None


async def test_a_session_that_is_not_working_cannot_say_not_sent():
    async with linked(instance="missing") as (_, gateway):
        for call in (gateway.was_sent, gateway.send):
            with pytest.raises(GatewayError) as caught:
                await call(HELLO)
            assert caught.value.fault is Fault.OFFLINE


async def test_an_empty_success_is_a_send_and_a_web_page_is_not():
    async with linked() as (waha, gateway):
        waha.fail_sends(Response(status_code=201), HTMLResponse("<h1>Sign in</h1>"))
        assert await gateway.send(HELLO) == HELLO.id
        with pytest.raises(GatewayError, match="WHATSAPP_URL"):
            await gateway.send(HELLO)


async def test_a_text_carries_our_id_no_link_preview_and_no_broken_character():
    async with linked() as (waha, gateway):
        await gateway.send(Outbound(HELLO.id, ANA, "half \ud83d"))
        body = {"session": "default", "chatId": ANA, "id": HELLO.id, "text": "half ", "linkPreview": False}
        assert waha.requests == [("POST", "/api/sendText", {}, body)]


async def test_pairing_from_nothing_to_working():
    async with linked("NOWEB", "new") as (waha, gateway):
        assert "leadline pair" in (await gateway.link()).detail
        assert await gateway.qr_code() is None
        await gateway.start_session()
        first_code = await gateway.qr_code()
        await waha.next_qr("new")
        assert await gateway.qr_code() not in (None, first_code)
        assert await gateway.pairing_code("15555550100") == "ABCD-0100"
        for status in ("PASSKEY_REQUIRED", "PASSKEY_CONFIRMATION_REQUIRED"):
            await waha.set_status(status, "new")
            assert "passkey" in (await gateway.link()).detail
            assert await gateway.qr_code() is None
        await waha.set_status("WORKING", "new")
        assert (await gateway.link()).state is LinkState.WORKING
        assert await texts_since(gateway, 0) == []  # the store is on


async def test_starting_leaves_a_working_session_alone_and_restarts_a_failed_one():
    async with linked() as (waha, gateway):
        await gateway.start_session()
        await waha.set_status("FAILED")
        await gateway.start_session()
        posts = [path for method, path, *_ in waha.requests if method == "POST"]
        assert posts == ["/api/sessions/default/restart"]

"""The gateways' WebSocket against a scripted server, which also plays the proxy."""

import logging
import ssl
from contextlib import asynccontextmanager, suppress
from functools import partial

import pytest
import trio
import trustme
from wsproto import ConnectionType, WSConnection, events

from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.whatsapp.gateway import Fault, GatewayError
from nursery_tasks.whatsapp.gateways.websocket import open_socket
from tests.fakes.harness import eventually

HOST = "127.0.0.2"  # On loopback, but not one of the names that always skip the proxy.
GATEWAY_LOGIN, PROXY_LOGIN = b"Basic bWU6cEBzcw==", b"Basic cHJveHk6czNjcmV0"
HELLO = [events.TextMessage("hello")]


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@asynccontextmanager
async def serving(script=HELLO, *, tunnel=None, raw=None):
    """Yields its address, and what it has received."""
    asked = []

    async def serve(stream):
        with suppress(trio.BrokenResourceError):
            asked.append(await stream.receive_some())
            if tunnel:
                await stream.send_all(b"HTTP/1.1 200 OK\r\n\r\n")
                stream = stream if tunnel is True else trio.SSLStream(stream, tunnel, server_side=True)
                asked.append(await stream.receive_some())
            if raw:
                await stream.send_all(raw)
                return
            server = WSConnection(ConnectionType.SERVER)
            server.receive_data(asked[-1])
            # In one piece, so that the first frame comes with the handshake's last bytes.
            await stream.send_all(b"".join(map(server.send, [events.AcceptConnection(), *script])))
            next(server.events())
            async for data in stream:
                server.receive_data(data)
                asked.extend(server.events())

    async with open_helpers() as nursery:
        [listener] = await nursery.start(partial(trio.serve_tcp, serve, 0, host=HOST))
        yield f"{HOST}:{listener.socket.getsockname()[1]}", asked


def connect(url, ping_seconds=20, answer_seconds=20):
    return open_socket(url, "/ws", {"key": "k3y"}, ping_seconds=ping_seconds, answer_seconds=answer_seconds)


async def first_frame(url, **options):
    async with connect(url, **options) as socket:
        return await socket.receive()


@pytest.mark.parametrize("variable", ["https_proxy", "HTTPS_PROXY"])
async def test_https_goes_through_a_tunnel_and_each_login_reaches_only_its_owner(
    monkeypatch, caplog, variable
):
    caplog.set_level(logging.DEBUG)
    authority = trustme.CA()
    server, client = (ssl.create_default_context(purpose) for purpose in reversed(ssl.Purpose))
    authority.issue_cert(HOST).configure_cert(server)
    authority.configure_trust(client)
    monkeypatch.setattr("nursery_tasks.net.tunnel.shared_ssl_context", lambda: client)
    async with serving() as (gateway, direct), serving(tunnel=server) as (proxy, asked):
        monkeypatch.setenv(variable, f"http://proxy:s3cret@{proxy}")
        assert await first_frame(f"https://me:p%40ss@{gateway}/base") == "hello"
    assert asked[0].startswith(f"CONNECT {gateway} ".encode()) and not direct
    assert asked[1].startswith(b"GET /base/ws?key=k3y ")
    secrets = (PROXY_LOGIN, GATEWAY_LOGIN, b"k3y")
    assert [[one in head for one in secrets] for head in asked[:2]] == [
        [True, False, False],
        [False, True, True],
    ]
    assert "k3y" not in caplog.text and "s3cret" not in caplog.text


@pytest.mark.parametrize(("exempt", "proxied"), [("elsewhere.test", True), (HOST, False), ("*", False)])
async def test_http_goes_through_the_proxy_unless_it_is_exempt(monkeypatch, exempt, proxied):
    async with serving() as (gateway, direct), serving(tunnel=True) as (proxy, forwarded):
        monkeypatch.setenv("HTTP_PROXY", f"http://proxy:s3cret@{proxy}")
        monkeypatch.setenv("NO_PROXY", exempt)
        assert await first_frame(f"http://me:p%40ss@{gateway}") == "hello"
    *connect, head = forwarded + direct
    assert [line.split()[:2] for line in connect] == [[b"CONNECT", gateway.encode()]] * proxied
    assert head.startswith(b"GET /ws?key=k3y ") and GATEWAY_LOGIN in head and PROXY_LOGIN not in head


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_proxys_refusal_is_named_and_quotes_no_secret(monkeypatch, scheme):
    refusal = b"HTTP/1.1 407 s3cret\r\ncontent-length: 3\r\n\r\nk3y"
    async with serving() as (gateway, _), serving(raw=refusal) as (proxy, _):
        monkeypatch.setenv(f"{scheme}_proxy", f"http://proxy:s3cret@{proxy}")
        with pytest.raises(GatewayError, match=r"the proxy answered (HTTP )?407") as raised:
            await first_frame(f"{scheme}://me:s3cret@{gateway}")
    assert raised.value.fault is Fault.OFFLINE
    assert "s3cret" not in str(raised.value) and "k3y" not in str(raised.value)


async def test_an_upgrade_that_does_not_answer_our_key_is_refused():
    async with serving(raw=b"HTTP/1.1 101 OK\r\nupgrade: websocket\r\n\r\n") as (gateway, _):
        with pytest.raises(GatewayError, match="handshake"):
            await first_frame(f"http://{gateway}")


async def test_a_gateway_that_hangs_up_in_the_handshake_is_not_waited_for(nursery):
    async def hang_up(stream):
        await stream.receive_some()

    [listener] = await nursery.start(partial(trio.serve_tcp, hang_up, 0, host=HOST))
    url = f"http://{HOST}:{listener.socket.getsockname()[1]}"
    with trio.fail_after(60), pytest.raises(GatewayError, match="handshake"):
        async with open_socket(url, "/ws", ping_seconds=3600, answer_seconds=3600):
            pass


async def test_fragments_are_joined_around_a_ping_which_is_answered():
    script = [
        events.TextMessage("Zo", message_finished=False),
        events.Ping(b"?"),
        events.TextMessage("ë" * 100_000),
        events.BytesMessage(b"\xff"),
        events.CloseConnection(1001),
    ]
    async with serving(script) as (gateway, asked), connect(f"http://{gateway}") as socket:
        assert [await socket.receive(), await socket.receive()] == ["Zo" + "ë" * 100_000, b"\xff"]
        with pytest.raises(GatewayError, match=r"code 1001"):
            await socket.receive()
        await eventually(lambda: events.Pong(b"?") in asked)


async def test_silence_adds_up_over_short_waits(mock_clock):
    with pytest.raises(GatewayError, match="does not answer"):
        async with serving([]) as (gateway, _), connect(f"http://{gateway}") as socket:
            mock_clock.autojump_threshold = 0
            for _ in range(100):
                assert await socket.receive(trio.current_time() + 3) is None
    assert trio.current_time() == pytest.approx(40)

import gzip
import logging
import ssl
import traceback
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial

import pytest
import trio
import trustme
from starlette.responses import Response

from nursery_tasks.net.http_client import HttpClient, HttpFailure
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.runtime.payloads import parse_json
from tests.fakes import provider as faults
from tests.fakes.provider import business, fake_provider
from tests.fakes.sites import fake_sites

RECORDS = [business(f"Dentist {number}") for number in range(10)]


@asynccontextmanager
async def connected(query="", *, seconds=20, short_pages=False):
    async with fake_provider(lambda params: RECORDS, short_pages=short_pages) as provider:
        client = HttpClient(
            provider.url + query, {"scraper-key": provider.key}, seconds=seconds, max_bytes=2**17
        )
        async with aclosing(client):
            yield provider, client


def gzipped(raw):
    return Response(raw, headers={"content-encoding": "gzip"})


async def failure_of(client):
    with pytest.raises(HttpFailure) as caught:
        await client.request("GET")
    return caught.value


async def test_params_stay_text_and_join_those_of_the_base_url():
    async with connected("?plan=a") as (provider, client):
        reply = await client.request("GET", params={"query": "b&b #1 / café?", "limit": 0})
        assert provider.calls[0].params == {"plan": "a", "query": "b&b #1 / café?", "limit": "0"}
        assert b"https:\\/\\/" in reply.body
        assert reply.ok
        assert reply.json() == {"status": "ok", "data": RECORDS}


@pytest.mark.parametrize(("short_pages", "sizes"), [(False, [4, 4, 2, 0, 0]), (True, [3, 3, 3, 1, 0])])
async def test_paging_by_limit_finds_everything(short_pages, sizes):
    async with connected(short_pages=short_pages) as (_, client):
        replies = [await client.request("GET", params={"limit": 4, "offset": 4 * n}) for n in range(5)]
    pages = [reply.json()["data"] for reply in replies]
    assert [len(page) for page in pages] == sizes
    assert [record for page in pages for record in page] == RECORDS


async def test_any_status_is_a_reply_and_redirects_are_not_followed():
    async with connected() as (provider, client):
        for fault in (faults.status(429, retry_after=7), faults.redirect(), faults.html_page()):
            provider.fail(fault)
        busy, moved, page = [await client.request("GET") for _ in range(3)]
        assert (busy.ok, busy.status, busy.headers["retry-after"]) == (False, 429, "7")
        assert (moved.ok, moved.status, len(provider.calls)) == (False, 302, 3)
        assert page.json() is None


@pytest.mark.parametrize(
    ("fault", "seconds", "reason"),
    [
        (faults.hang(), 0.5, "Timeout"),
        (faults.slow_drip(), 0.5, "Timeout"),
        (faults.huge_body(), 20, "Reply larger than"),
        (gzipped(gzip.compress(b" " * 2**24)), 20, "Reply larger than"),
        (gzipped(gzip.compress(b'{"data": []}')[:-9]), 20, "Broken reply: the compressed body is cut short"),
        (gzipped(b"not gzip"), 20, "Broken reply"),
        (faults.drop(), 20, "Broken reply: "),
    ],
)
async def test_an_incomplete_reply_fails_and_the_client_stays_usable(fault, seconds, reason):
    async with connected(seconds=seconds) as (provider, client):
        provider.fail(fault)
        failure = await failure_of(client)
        assert str(failure).startswith(reason)
        assert not str(failure).endswith(" ")
        assert failure.maybe_received
        assert (await client.request("GET")).ok
        await provider.wait_until(lambda: provider.in_flight == 0)


async def test_gzip_is_read():
    async with connected() as (provider, client):
        provider.fail(gzipped(gzip.compress(b'{"a": 1}')))
        assert (await client.request("GET")).json() == {"a": 1}


async def test_a_refused_connection_was_not_received_and_names_no_url():
    async with connected("?key=secret") as (provider, client):
        await client.request("GET")
        await provider.go_down()
        failure = await failure_of(client)
        assert not failure.maybe_received
        assert "secret" not in str(failure)
        assert str(failure).endswith("Connection refused")
        await provider.come_up()
        assert (await client.request("GET")).ok


async def test_a_time_out_while_connecting_was_not_received():
    [listener] = await trio.open_tcp_listeners(0, host="127.0.0.1")
    url = f"https://127.0.0.1:{listener.socket.getsockname()[1]}"
    async with listener, aclosing(HttpClient(url, {}, seconds=0.2)) as client:
        assert not (await failure_of(client)).maybe_received


@pytest.mark.parametrize("key", ["secret\n", "secret ", "secreté"])
async def test_a_key_that_cannot_be_a_header_is_named_but_not_shown(key, caplog):
    caplog.set_level(logging.DEBUG)
    async with fake_provider(list) as provider:
        failure = await failure_of(HttpClient(provider.url, {"scraper-key": key}, seconds=20))
    assert "scraper-key" in str(failure)
    assert "secret" not in str(failure) + caplog.text
    assert not failure.maybe_received


async def test_calls_run_side_by_side_and_a_cancelled_one_hangs_up():
    async with connected() as (provider, client):
        hold = provider.hold()
        async with open_helpers() as nursery:
            for _ in range(30):
                nursery.start_soon(client.request, "GET")
            await provider.wait_calls(30)
            hold.let_through(10)
            await provider.wait_until(lambda: provider.in_flight == 20)
        await provider.wait_until(lambda: provider.in_flight == 0)
        hold.release()
        assert (await client.request("GET")).ok
        assert provider.peak == 30


@pytest.mark.parametrize(
    ("raw", "value"),
    [
        (b'["caf\xe9"]', ["caf\ufffd"]),
        (b'["\\ud83d"]', ["\ud83d"]),
        (b"\xef\xbb\xbf[1]", [1]),
        (b"", None),
        pytest.param(b"[" * 100_000, None, id="deep"),
    ],
)
def test_parse_json_survives_one_bad_character(raw, value):
    assert parse_json(raw) == value


@pytest.mark.parametrize(
    ("raw", "body"),
    [
        (
            b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\nx: y\r\n\r\n",
            b"abc",
        ),
        (b"HTTP/1.0 200 OK\r\n\r\nuntil it closes", b"until it closes"),
        (b"HTTP/1.1 103 Early\r\nlink: x\r\n\r\nHTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\na", b"a"),
        (b"HTTP/1.1 200 OK\ncontent-length: 1\n\na", b"a"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\naHTTP/1.1 500 Oops\r\n\r\nb", b"a"),
        (b"HTTP/1.1 204 No Content\r\n\r\n", b""),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nshort", None),
        (b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n", None),
        (b"scraper-key: secret\r\n\r\n", None),
        pytest.param(b"HTTP/1.1 200 OK\r\nx: " + b"y" * 2**19 + b"\r\n\r\n", None, id="endless head"),
    ],
)
async def test_each_framing_is_read_whole_or_fails(raw, body, caplog):
    caplog.set_level(logging.DEBUG)

    async def answer(stream):
        await stream.send_all(raw)

    async with fake_sites() as sites:
        client = HttpClient(await sites.add_on_port({"/": answer}), {}, seconds=20)
        if body is None:
            failure = await failure_of(client)
            assert "secret" not in "".join(traceback.format_exception(failure)) + caplog.text
        else:
            assert (await client.request("GET")).body == body
        await client.aclose()


async def test_a_connection_is_used_again():
    async with (
        fake_sites() as sites,
        aclosing(HttpClient(await sites.add_on_port("a"), {}, seconds=20)) as client,
    ):
        assert [(await client.request("GET")).body for _ in range(3)] == [b"a"] * 3
        assert sites.connections == 1


@pytest.mark.parametrize("trusted", [True, False])
async def test_https_goes_through_the_proxy_in_a_tunnel_and_checks_the_certificate(monkeypatch, trusted):
    authority, asked = trustme.CA(), []
    server, client = (ssl.create_default_context(purpose) for purpose in reversed(ssl.Purpose))
    authority.issue_cert("maps.test").configure_cert(server)
    if trusted:
        authority.configure_trust(client)

    async def proxy(stream):
        asked.append(await stream.receive_some())
        await stream.send_all(b"HTTP/1.1 200 Connection established\r\n\r\n")
        with suppress(trio.BrokenResourceError):
            inner = trio.SSLStream(stream, server, server_side=True)
            asked.append(await inner.receive_some())
            await inner.send_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok")

    async with open_helpers() as nursery:
        [listener] = await nursery.start(partial(trio.serve_tcp, proxy, 0, host="127.0.0.1"))
        monkeypatch.setenv("https_proxy", f"http://me:p%40ss@127.0.0.1:{listener.socket.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "elsewhere.test")
        monkeypatch.setattr("nursery_tasks.net.http_client.shared_ssl_context", lambda: client)
        async with aclosing(HttpClient("https://maps.test/search", {"key": "secret"}, seconds=20)) as http:
            if trusted:
                assert (await http.request("GET")).body == b"ok"
                assert asked[1].startswith(b"GET /search HTTP/1.1\r\nHost: maps.test\r\n")
            else:
                assert "certificate verify failed" in str(await failure_of(http))
    assert asked[0].startswith(b"CONNECT maps.test:443 ")
    assert (b"Basic bWU6cEBzcw==" in asked[0], b"secret" in asked[0]) == (True, False)


@asynccontextmanager
async def answering(raw):
    """A server's address, and the requests that it got."""
    asked = []

    async def answer(stream):
        async for request in stream:
            asked.append(request)
            await stream.send_all(raw)

    async with open_helpers() as nursery:
        [listener] = await nursery.start(partial(trio.serve_tcp, answer, 0, host="127.0.0.1"))
        yield f"127.0.0.1:{listener.socket.getsockname()[1]}", asked


async def test_a_login_in_the_url_is_sent_and_loopback_skips_the_proxy(monkeypatch):
    async with answering(b"HTTP/1.1 204 OK\r\n\r\n") as (server, asked):
        monkeypatch.setenv("http_proxy", f"http://{server}")
        monkeypatch.setenv("no_proxy", "elsewhere.test")
        for host in (server, "maps.test"):
            async with aclosing(HttpClient(f"http://me:p%40ss@{host}/a", {}, seconds=20)) as client:
                await client.request("GET", "/b")
    assert [request.split()[1] for request in asked] == [b"/a/b", b"http://maps.test/a/b"]
    assert all(b"\nauthorization: Basic bWU6cEBzcw==" in request for request in asked)


@pytest.mark.parametrize(
    ("scheme", "raw", "reason"),
    [
        ("http", b"HTTP/1.1 407 secret\r\ncontent-length: 0\r\n\r\n", "the proxy answered 407"),
        ("http", b"", "no answer"),
        ("socks5", b"", "the proxy is not http or https"),
    ],
)
async def test_a_call_that_the_proxy_does_not_pass_on_was_not_received(monkeypatch, scheme, raw, reason):
    async with answering(raw) as (proxy, _):
        monkeypatch.setenv("https_proxy", f"{scheme}://me:secret@{proxy}")
        monkeypatch.setenv("no_proxy", "elsewhere.test")
        failure = await failure_of(HttpClient("https://maps.test", {}, seconds=20 if raw else 0.3))
    assert (str(failure), failure.maybe_received) == (f"Cannot connect: {reason}", False)


async def test_a_connection_that_the_server_may_be_closing_is_not_used(mock_clock):
    async with (
        fake_sites() as sites,
        aclosing(HttpClient(await sites.add_on_port("a"), {}, seconds=20)) as client,
    ):
        await client.request("GET")
        mock_clock.jump(4.5)
        await client.request("GET")
        assert sites.connections == 2

"""DATABASE_URL as hosting services print it, against a real server."""

import ssl
from contextlib import suppress

import httpx
import pytest
import trio
import trustme

from config.database_url import read_url
from config.load import load_settings
from daemon.startup import command_database
from nursery_tasks.database.pool import DatabaseAway, Refused, open_database
from tests.fakes.harness import settings_of


@pytest.fixture
async def hosted(database_url, nursery, tmp_path, monkeypatch):
    """The database behind TLS, with a certificate for 127.0.0.1 from an authority that the system trusts."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    real = httpx.URL(database_url)

    async def copy(source, sink):
        with suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            async for chunk in source:
                await sink.send_all(chunk)
        await trio.aclose_forcefully(sink)

    async def relay(plain):
        await plain.receive_some(8)
        await plain.send_all(b"S")
        client = trio.SSLStream(plain, context, server_side=True)
        server = await trio.open_unix_socket(f"{real.params['host']}/.s.PGSQL.5432")
        async with trio.open_nursery() as both:
            both.start_soon(copy, client, server)
            both.start_soon(copy, server, client)

    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    await nursery.start(trio.serve_listeners, relay, [listener])
    return f"postgres://leadline:p%40ss@127.0.0.1:{listener.socket.getsockname()[1]}{real.path}"


async def ask(url, sql="SELECT 1"):
    async with open_database(settings_of(DATABASE_URL=url).database_url) as database:
        await database.connect()
        return await database.fetchval(sql)


@pytest.mark.parametrize(
    "query",
    [
        "sslmode=require&channel_binding=require&connect_timeout=15",
        "sslmode=require&supa=base-pooler.x&pgbouncer=true&workaround=supabase-pooler.vercel",
        "schema=public&connection_limit=1&pool_timeout=0&socket_timeout=5&sslaccept=accept_invalid_certs",
        "sslmode=no-verify&keepalives=1&keepalives_idle=30&gssencmode=disable&sslsni=1&ssl=true",
    ],
)
async def test_other_clients_options_do_not_reach_the_server_and_its_own_do(hosted, query):
    assert await ask(f"{hosted}?{query}&options=-c%20work_mem%3D7MB", "SHOW work_mem") == "7MB"


@pytest.mark.parametrize(
    "query", ["sslrootcert=system", "sslmode=verify-full", "sslaccept=strict&sslcert=authority.pem"]
)
async def test_a_server_is_verified_when_the_address_asks(hosted, query, tmp_path):
    assert await ask(f"{hosted}?{query}") == 1
    trustme.CA().cert_pem.write_to_path(tmp_path / "authority.pem")
    with pytest.raises(Refused, match="CERTIFICATE_VERIFY_FAILED"):
        await ask(f"{hosted}?{query}")


async def test_a_misspelt_option_is_not_dropped(hosted):
    with pytest.raises((Refused, DatabaseAway), match="sslmod"):
        await ask(f"{hosted}?sslmod=require")


@pytest.mark.parametrize(("given", "seconds"), [("3", 3), ("0", 10), ("-1", 10), ("9999", 30)])
def test_connecting_has_a_bound(given, seconds):
    assert read_url(f"postgres://db.test/x?connect_timeout={given}").connect_seconds == seconds


@pytest.mark.parametrize("option", ["channel_binding=require", "schema=leads", "connection_limit=5"])
def test_an_option_that_is_not_honoured_gets_a_warning(option):
    loaded = load_settings({"DATABASE_URL": f"postgres://db.test/x?{option}"}, None, searching=False)
    assert [option.partition("=")[0] in warning for warning in loaded.warnings] == [True]


async def test_the_pool_keeps_to_its_size(database_url):
    backends = set()

    async def note():
        backends.add(await database.fetchval("SELECT pg_backend_pid() FROM pg_sleep(0.02)"))

    async with command_database(settings_of(DATABASE_URL=database_url, DATABASE_POOL_SIZE=2)) as database:
        await database.connect()
        async with trio.open_nursery() as nursery:
            for _ in range(12):
                nursery.start_soon(note)
    assert len(backends) == 2

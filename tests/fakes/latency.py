"""A distant Postgres: a loopback proxy that holds every byte back for half a round trip each way."""

from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

import trio

from nursery_tasks.runtime.nurseries import open_helpers

_CHUNKS_ON_THE_WAY = 1000
_GONE = (trio.BrokenResourceError, trio.ClosedResourceError)


class DistantPostgres:
    """``url`` reaches the same database. ``round_trip``, in seconds, may be changed at any time."""

    def __init__(self, url, port, round_trip):
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query))
        self.round_trip = round_trip
        self._host = options.pop("host", parts.hostname)
        self._port = int(options.pop("port", parts.port or 5432))
        user, at, _ = parts.netloc.rpartition("@")
        query = urlencode(options | {"sslmode": "disable"})
        self.url = parts._replace(netloc=f"{user}{at}127.0.0.1:{port}", query=query).geturl()

    async def serve(self, client):
        with suppress(OSError):
            if self._host.startswith("/"):
                server = await trio.open_unix_socket(f"{self._host}/.s.PGSQL.{self._port}")
            else:
                server = await trio.open_tcp_stream(self._host, self._port)
            async with server, trio.open_nursery() as nursery:
                for source, sink in ((client, server), (server, client)):
                    sent, arriving = trio.open_memory_channel(_CHUNKS_ON_THE_WAY)
                    nursery.start_soon(self._take, source, sent)
                    nursery.start_soon(self._deliver, arriving, sink, nursery.cancel_scope)

    async def _take(self, source, sent):
        with sent, suppress(*_GONE):
            async for chunk in source:
                await sent.send((trio.current_time() + self.round_trip / 2, chunk))

    async def _deliver(self, arriving, sink, connection):
        with suppress(*_GONE):
            async for due, chunk in arriving:
                await trio.sleep_until(due)
                await sink.send_all(chunk)
        connection.cancel()


@asynccontextmanager
async def distant_postgres(url, round_trip=0.05):
    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    distant = DistantPostgres(url, listener.socket.getsockname()[1], round_trip)
    async with open_helpers() as helpers:
        await helpers.start(trio.serve_listeners, distant.serve, [listener])
        yield distant

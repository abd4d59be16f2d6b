"""A stretch of network on loopback, which can go silent or break its connections."""

from contextlib import asynccontextmanager, contextmanager, suppress

import trio

from nursery_tasks.runtime.nurseries import open_helpers

_GONE = (OSError, trio.BrokenResourceError, trio.ClosedResourceError)


class Relay:
    def __init__(self, connect, port):
        self.port = port
        self._connect = connect
        self._connections = set()
        self._passing = trio.Event()
        self._passing.set()

    @contextmanager
    def silent(self):
        """Neither end hears of anything, not even of a close. It all arrives afterwards, as TCP resends."""
        self._passing = trio.Event()
        try:
            yield
        finally:
            self._passing.set()

    def cut(self):
        for connection in self._connections:
            connection.cancel()

    async def serve(self, client):
        await self._passing.wait()
        with suppress(*_GONE):
            async with await self._connect() as server, trio.open_nursery() as nursery:
                self._connections.add(connection := nursery.cancel_scope)
                try:
                    nursery.start_soon(self._pass_on, client, server, connection)
                    await self._pass_on(server, client, connection)
                finally:
                    self._connections.remove(connection)

    async def _pass_on(self, source, sink, connection):
        with suppress(*_GONE):
            async for chunk in source:
                await self._passing.wait()
                await sink.send_all(chunk)
        await self._passing.wait()
        connection.cancel()


@asynccontextmanager
async def open_relay(connect):
    """*connect* opens a stream to the far end."""
    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    relay = Relay(connect, listener.socket.getsockname()[1])
    async with open_helpers() as helpers:
        await helpers.start(trio.serve_listeners, relay.serve, [listener])
        yield relay

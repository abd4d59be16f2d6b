"""A loopback server whose connections a test can break in the ways a network does."""

import socket
from contextlib import asynccontextmanager, suppress

import trio

from daemon.demo.loopback import serve_on_loopback
from nursery_tasks.runtime.nurseries import open_helpers

# Only a failing test waits this long.
PATIENCE = 30


async def wait_until(changes, condition, what, seconds=PATIENCE):
    with trio.move_on_after(seconds):
        while not condition():
            await changes.wait()
        return
    raise AssertionError(f"gave up waiting for {what}")


class Line:
    """One client's connection."""

    def __init__(self):
        self.scope = trio.CancelScope()
        self.deaf = False  # open, but nothing passes either way
        self.closed = trio.Event()

    async def cut(self):
        self.scope.cancel()
        await self.closed.wait()


class Wire:
    """Relays bytes to the app's server, which cannot itself drop a connection or ignore a ping."""

    def __init__(self, nursery, server_port):
        self._nursery = nursery
        self._server_port = server_port
        self._lines = {}
        self._listener = None
        self._accepting = None
        self.port = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def line_of(self, connection):
        """The line under a Starlette request or WebSocket."""
        if line := self._lines.get(connection.client.port):
            return line
        gone = Line()
        gone.closed.set()
        return gone

    async def come_up(self):
        sock = self._listener or self._bind()
        sock.listen(2048)
        self._listener, self._accepting = sock, trio.CancelScope()
        self._nursery.start_soon(self._accept, trio.SocketListener(sock), self._accepting)

    async def go_down(self):
        """Cut every connection and refuse new ones until ``come_up``."""
        self._accepting.cancel()
        self._listener.close()
        # Bound but not listening: connections are refused, and nobody else is given the port.
        self._listener = self._bind()
        for line in list(self._lines.values()):
            await line.cut()

    def close(self):
        if self._listener:
            self._listener.close()

    def _bind(self):
        sock = socket.socket()
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.bind(("127.0.0.1", self.port))
        self.port = sock.getsockname()[1]
        return trio.socket.from_stdlib_socket(sock)

    async def _accept(self, listener, scope):
        with scope, suppress(trio.ClosedResourceError):
            while True:
                self._nursery.start_soon(self._relay, await listener.accept())

    async def _relay(self, client):
        async with client, await trio.open_tcp_stream("127.0.0.1", self._server_port) as server:
            port = server.socket.getsockname()[1]
            line = self._lines[port] = Line()
            try:
                with line.scope:
                    async with trio.open_nursery() as nursery:
                        nursery.start_soon(self._copy, client, server, line)
                        nursery.start_soon(self._copy, server, client, line)
            finally:
                del self._lines[port]
                client.socket.close()  # before anybody is told
                line.closed.set()

    async def _copy(self, source, sink, line):
        with suppress(trio.BrokenResourceError):
            async for chunk in source:
                if not line.deaf:
                    await sink.send_all(chunk)
        line.scope.cancel()


@asynccontextmanager
async def serve_on_wire(app):
    async with serve_on_loopback(app) as url, open_helpers() as nursery:
        wire = Wire(nursery, int(url.rpartition(":")[2]))
        try:
            await wire.come_up()
            yield wire
        finally:
            wire.close()

"""A plain connection to a web address, through the proxy if there is one. A WebSocket runs on it."""

from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from urllib.parse import SplitResult

import httpcore
import httpx
import trio

from nursery_tasks.net.causes import cause_of
from nursery_tasks.net.endpoints import login, port_of, proxy_for
from nursery_tasks.net.http_client import HttpFailure, shared_ssl_context


async def open_stream(url: SplitResult, seconds: float) -> trio.abc.Stream:
    """Raises ``HttpFailure``."""
    host, port, proxy = url.hostname or "", port_of(url), proxy_for(url)
    stream: trio.abc.Stream
    try:
        async with AsyncExitStack() as on_failure:
            with trio.fail_after(seconds):
                stream = await _tunnel(proxy, host, port) if proxy else await trio.open_tcp_stream(host, port)
                on_failure.push_async_callback(trio.aclose_forcefully, stream)
                if url.scheme == "https":
                    stream = trio.SSLStream(
                        stream, shared_ssl_context(), server_hostname=host, https_compatible=True
                    )
                    await stream.do_handshake()  # Later, a bad certificate would look like a silent server.
            on_failure.pop_all()
            return stream
    except trio.TooSlowError:
        cause = "no answer"
    except (OSError, trio.BrokenResourceError, httpx.TransportError) as error:
        cause = cause_of(error)
    raise HttpFailure(f"Cannot connect: {cause}", maybe_received=False)


async def _tunnel(proxy: SplitResult, host: str, port: int) -> trio.abc.Stream:
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    request = httpx.Request(
        "CONNECT",
        f"{proxy.scheme}://{proxy.netloc.rpartition('@')[2]}",
        headers={"host": target} | login(proxy, "proxy-authorization"),
        extensions={"target": target},
    )
    response = await httpx.AsyncHTTPTransport(shared_ssl_context()).handle_async_request(request)
    if not response.is_success:
        await response.aclose()
        raise httpx.ProxyError(str(response.status_code))
    return _Tunnel(response)


class _Tunnel(trio.abc.Stream):
    def __init__(self, response: httpx.Response) -> None:
        self._response = response  # Collecting it would close the connection.
        self._stream: httpcore.AsyncNetworkStream = response.extensions["network_stream"]

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        with _as_trios_error():
            await self._stream.write(bytes(data))

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        with _as_trios_error():
            return await self._stream.read(max_bytes or 2**16)

    async def wait_send_all_might_not_block(self) -> None:
        await trio.lowlevel.checkpoint()

    async def aclose(self) -> None:
        await self._stream.aclose()


@contextmanager
def _as_trios_error() -> Iterator[None]:
    try:
        yield
    except httpcore.NetworkError as error:
        raise trio.BrokenResourceError from error

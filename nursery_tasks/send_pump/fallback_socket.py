"""How ``leadline send`` reaches the pumps' fallback while the database is away: a private Unix socket.

A request is one JSON document, ended by closing the sending half. The daemon answers with another,
when the message has ended or the caller's wait is over.
"""

import socket
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import cattrs.preconf.orjson
import structlog
import trio
from attrs import frozen

from nursery_tasks.net.unix_socket import short_address
from nursery_tasks.runtime.owners import hand_over, owner_of
from nursery_tasks.send_pump.delivery import Settlement, State
from nursery_tasks.send_pump.memory_outbox import OutboxFull
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.send_pump.pump import Pump
from nursery_tasks.whatsapp.gateway import Outbound

log = structlog.get_logger()

_NAME = "send.sock"
_MAX_REQUEST_BYTES = 48 * 2**20
_TRANSFER_SECONDS = 20
_MAX_CALLERS = 200
_JSON = cattrs.preconf.orjson.make_converter()
# cattrs would use Base85, whose decoder is pure Python and takes about fifty times a file's size in memory.
_JSON.register_unstructure_hook(bytes, lambda content: b64encode(content).decode())
_JSON.register_structure_hook(bytes, lambda text, _type: b64decode(text))


@frozen
class _Request:
    instance: str
    message: Outbound
    wait: float


async def serve_fallback_socket(state_directory: Path, pumps: Mapping[str, Pump]) -> None:
    callers = trio.Semaphore(_MAX_CALLERS)

    async def answer(stream: trio.SocketStream) -> None:
        with suppress(trio.BrokenResourceError, trio.TooSlowError, ValueError, cattrs.BaseValidationError):
            async with stream, callers:
                with trio.fail_after(_TRANSFER_SECONDS):
                    request = _JSON.loads(await _read_all(stream), _Request)
                await stream.send_all(_JSON.dumps(await _queue(request, pumps)))

    with trio.socket.socket(socket.AF_UNIX) as listening:
        try:
            with short_address(state_directory, _NAME) as address:
                await trio.Path(address).unlink(missing_ok=True)
                await listening.bind(address)
                await trio.Path(address).chmod(0o600)
                hand_over(Path(address), owner_of(state_directory))
        except OSError as error:
            log.warning("`leadline send` has no fallback.", folder=str(state_directory), error=error.strerror)
            await trio.sleep_forever()
        listening.listen()
        await trio.serve_listeners(answer, [trio.SocketListener(listening)])


async def send_by_fallback_socket(
    state_directory: Path, instance: str, message: Outbound, wait: float
) -> Settlement:
    """Raises ``OSError`` when no daemon was there to take it."""
    with short_address(state_directory, _NAME) as address:
        stream = await trio.open_unix_socket(address)
    async with stream:
        with suppress(trio.BrokenResourceError, ValueError), trio.move_on_after(wait + 2 * _TRANSFER_SECONDS):
            await stream.send_all(_JSON.dumps(_Request(instance, message, wait)))
            await stream.send_eof()
            return _JSON.loads(await _read_all(stream), Settlement)
    return Settlement(State.UNKNOWN, "the daemon stopped answering")


async def _queue(request: _Request, pumps: Mapping[str, Pump]) -> Settlement:
    if (pump := pumps.get(request.instance)) is None:
        return Settlement(State.FAILED, f"the daemon has no instance {request.instance!r}")
    try:
        pump.send_from_memory(request.message, Priority.OUTGOING)
    except OutboxFull as full:
        return Settlement(State.WITHDRAWN, f"the database is away and {full}")
    with trio.move_on_after(request.wait):
        while request.message.id not in pump.fallback.ended:
            await pump.fallback.changes.wait()
    return pump.fallback.ended.get(request.message.id, Settlement(State.WAITING))


async def _read_all(stream: trio.SocketStream) -> bytes:
    received = bytearray()
    async for chunk in stream:
        received += chunk
        if len(received) > _MAX_REQUEST_BYTES:
            raise ValueError("too large")
    return bytes(received)

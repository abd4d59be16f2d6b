"""How soon an idle bot's reply reaches the gateway, from the moment the gateway sends the frame."""

import socket
from contextlib import asynccontextmanager
from statistics import median

import trio

from tests.benchmarks.bench import CannotMeasure, child, p99
from tests.benchmarks.bot import phone, running_bot
from tests.fakes.waha import person

_TEXTS = {"Greeting": "hi", "Order": "dentists in 80302", "STATUS": "STATUS"}
# Long enough for the bot to have recorded the last send and its ack.
_IDLE_SECONDS = 0.05
_FRAME = b"x" * 1000


async def run(bench):
    kinds = list(_TEXTS) * (10 if bench.quick else 70)
    times = {kind: [] for kind in _TEXTS}
    bare = []
    pace = {"RATE_LIMIT_MESSAGE_DELAY_MS": 0, "RATE_LIMIT_MESSAGES_PER_MINUTE": 6000}
    async with running_bot(bench, **pace) as bot, _echo() as echo:
        waha = bot.stage.waha
        for number, kind in enumerate([*_TEXTS, *kinds]):
            await trio.sleep(_IDLE_SECONDS)
            bare.append(await _time_echo(echo))
            times[kind].append(await time_reply(waha, phone(number), _TEXTS[kind]))
        answered = [sent.chat for sent in waha.sent]
    if answered != [person(phone(number)) for number in range(len(bare))]:
        raise CannotMeasure("Not everybody had exactly one reply.")
    first = [each.pop(0) for each in times.values()]
    return [
        [
            *(_summary(kind, each) for kind, each in times.items()),
            _summary("All", [each for its in times.values() for each in its]),
            _summary("The first of each kind, left out above", first),
            _summary("Bare loopback round trip", bare[len(_TEXTS) :]),
        ]
    ]


async def time_reply(waha, sender, text):
    began = trio.current_time()
    await waha.say(sender, text)
    reply, *_ = await waha.wait_sent(1, sender)
    return 1000 * (reply.time - began)


@asynccontextmanager
async def _echo():
    """A TCP connection to another process, which sends back what it gets."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        ours = socket.create_connection(server.getsockname())
        theirs, _ = server.accept()
    with theirs:
        async with (
            trio.SocketStream(trio.socket.from_stdlib_socket(ours)) as stream,
            child(["cat"], stdin=theirs, stdout=theirs),
        ):
            yield stream


async def _time_echo(stream):
    began, received = trio.current_time(), 0
    await stream.send_all(_FRAME)
    while received < len(_FRAME):
        received += len(await stream.receive_some())
    return 1000 * (trio.current_time() - began)


def _summary(name, times):
    return {
        "Message": name,
        "Count": len(times),
        "Median, ms": f"{median(times):.2f}",
        "p99, ms": f"{p99(times):.2f}",
        "Slowest, ms": f"{max(times):.2f}",
    }

"""A Maps provider that costs next to nothing, in a process of its own.

Every reply is one template with digits for the search put in, so each search has businesses of its own.
"""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from zlib import crc32

from tests.benchmarks.bench import ROOT, CannotMeasure, child
from tests.fakes.provider import PATH, business

FOUND = 50
KEPT = 13
TERRITORY = ["80301", "80302", "80303"]

_WITHOUT_WEBSITE = 7
_MARK = "~" * 8
_SEARCH = re.compile(rb"[?&]query=([^& ]*?)(\d*)[& ]")
_WEBSITES = [
    "https://www.{}.example/",
    "http://{}.example/",
    "https://{}.example/",
    "https://www.{}.example/locations/boulder",
    "https://www.{}.example/?utm_source=google&utm_medium=organic&utm_campaign=gmb",
]
_HOURS = {day: ["8 AM–5 PM"] for day in "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()}


def _record(number):
    inside = number < KEPT + _WITHOUT_WEBSITE
    website = _WEBSITES[number % len(_WEBSITES)].format(f"{number}-{_MARK}-dental")
    listing = f"0x{_MARK}{number:08}:0x1{_MARK}{number:07}"
    return business(
        f"Dental Care {_MARK} {number}",
        TERRITORY[number % len(TERRITORY)] if inside else str(80400 + number),
        None if inside and number >= KEPT else website,
        business_id=listing,
        place_id=f"ChIJ{_MARK}{number:015}",
        place_link=f"https://www.google.com/maps/place/data=!3m1!4b1!4m2!3m1!1s{listing}",
        phone_number=f"+1{_MARK}{number:02}",
        types=["Dentist", "Cosmetic dentist", "Dental clinic"],
        working_hours=_HOURS,
    )


def _template():
    body = json.dumps({"status": "ok", "data": [_record(number) for number in range(FOUND)]})
    head = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
    return (head + body).encode().split(_MARK.encode())


_PIECES = _template()


def reply_to(request):
    words, number = _SEARCH.search(request).groups()
    # Scattered, as real keys are in an index. No two searches with the same words get the same digits.
    digits = (crc32(words) + int(number or 0) * 61_803_399) % 10 ** len(_MARK)
    return f"{digits:0{len(_MARK)}}".encode().join(_PIECES)


class _Connection(asyncio.Protocol):
    def __init__(self, loop):
        self._loop = loop

    def connection_made(self, transport):
        self._transport = transport
        self._pending = b""

    def data_received(self, data):
        *requests, self._pending = (self._pending + data).split(b"\r\n\r\n")
        for request in requests:
            if latency := float(sys.argv[1]):
                self._loop.call_later(latency, self._transport.write, reply_to(request))
            else:
                self._transport.write(reply_to(request))


async def _serve():
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: _Connection(loop), "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)  # ends when the parent does


@asynccontextmanager
async def cheap_provider(latency=0):
    """Gives the endpoint's URL."""
    command = [sys.executable, "-m", __name__, str(latency)]
    async with child(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        if not (port := await process.stdout.receive_some()):
            raise CannotMeasure("The loopback provider did not start.")
        yield f"http://127.0.0.1:{int(port)}{PATH}"


if __name__ == "__main__":
    asyncio.run(_serve())

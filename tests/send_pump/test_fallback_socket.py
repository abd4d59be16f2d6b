"""``leadline send`` while the database is away."""

import random
import tracemalloc
from contextlib import suppress

from nursery_tasks.files.document import Document
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.send_pump.delivery import State
from nursery_tasks.send_pump.fallback_socket import send_by_fallback_socket, serve_fallback_socket
from nursery_tasks.whatsapp.gateway import Outbound
from tests.fakes.harness import eventually
from tests.fakes.pump_rig import Rig


async def _listens(folder):
    with suppress(OSError):
        return await send_by_fallback_socket(folder, "no such instance", Outbound("0", "a", ""), 0)


async def test_a_file_arrives_whole_and_takes_little_memory(tmp_path):
    rig, content = Rig(), random.Random(1).randbytes(2**20)
    message = Outbound("1", "a", "caption", Document("a.bin", "application/octet-stream", content))
    async with rig.pump() as pump, open_helpers() as helpers:
        helpers.start_soon(serve_fallback_socket, tmp_path, {"default": pump})
        await eventually(lambda: _listens(tmp_path))
        tracemalloc.start()
        try:
            ended = await send_by_fallback_socket(tmp_path, "default", message, 10)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert ended.state is State.SENT
    assert [sent for _, sent in rig.gateway.sent] == [message]
    assert peak < 30 * len(content)

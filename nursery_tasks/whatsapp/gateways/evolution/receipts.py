"""Evolution replays no ack, so those of files that still lack one are read from its stored rows."""

from collections.abc import Awaitable, Callable

import structlog
import trio

from nursery_tasks.database.pool import patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.whatsapp.gateway import Ack, GatewayError, Wiring

log = structlog.get_logger()
SQL = load_statements(__file__)

LOOK_SECONDS = 5
_AT_ONCE = 50


async def reread_receipts(
    instance: str, wiring: Wiring, stored_ack: Callable[[str], Awaitable[Ack | None]]
) -> None:
    structlog.contextvars.bind_contextvars(instance=instance)
    while True:
        await wiring.wait_for_pump()
        try:
            for row in await patiently(wiring.database.fetch, SQL["take_due"], instance, _AT_ONCE):
                if ack := await stored_ack(row["id"]):
                    await wiring.acknowledge(ack)
        except GatewayError as error:
            log.info("Cannot read receipts for now.", error=str(error))
        await trio.sleep(LOOK_SECONDS)

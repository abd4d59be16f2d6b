"""Another program's message: queued like any other, and waited for."""

from contextlib import suppress

import trio

from config.settings import RateLimits
from nursery_tasks.database.pool import Connection, Database, DatabaseAway, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.files.document import store_file
from nursery_tasks.send_pump.delivery import OPEN_STATES, Settlement, State
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.whatsapp.gateway import Outbound

SQL = load_statements(__file__)

MAX_WAITING = 10_000
_POLL_SECONDS = 0.1
_WITHDRAW_SECONDS = 5


async def submit(database: Database, instance: str, message: Outbound, limits: RateLimits) -> Settlement:
    """How *message* stands when it has ended, or when the wait is over.

    A time-out ends only the wait: the message stays queued and goes once. With the fallback off it is
    withdrawn instead, so that the caller can safely try again.
    """
    standing = Settlement(State.UNKNOWN, "the database went away while it was being queued")
    with trio.move_on_after(max(limits.queue_timeout, _WITHDRAW_SECONDS)) as waiting:
        began = trio.current_time()
        if not await patiently(database.transaction, _queue_once, instance, message):
            return Settlement(State.WITHDRAWN, f"{MAX_WAITING} messages are already waiting")
        standing, waiting.deadline = Settlement(State.WAITING), began + limits.queue_timeout
        while standing.state in OPEN_STATES:
            await trio.sleep(_POLL_SECONDS)
            (row,) = await patiently(database.fetch, SQL["standing"], message.id)
            standing = Settlement(State(row["state"]), row["error"])
    if standing.state in OPEN_STATES and not limits.fallback_enabled:
        with suppress(DatabaseAway), trio.move_on_after(_WITHDRAW_SECONDS):
            if await database.fetchval(SQL["withdraw"], message.id):
                return Settlement(State.WITHDRAWN, "its turn did not come in RATE_LIMIT_QUEUE_TIMEOUT_MS")
        return Settlement(State.UNKNOWN, "it could not be withdrawn, and may still go out")
    return standing


async def _queue_once(connection: Connection, instance: str, message: Outbound) -> bool:
    if await connection.fetchrow(SQL["standing"], message.id):
        return True  # The commit that seemed to fail had gone through.
    if await connection.fetchval(SQL["count_open"], instance) >= MAX_WAITING:
        return False
    file_id = await store_file(connection, message.document) if message.document else None
    await enqueue(
        connection,
        instance,
        message.chat,
        message.text,
        Priority.OUTGOING,
        file_id=file_id,
        message_id=message.id,
    )
    return True

"""Whether an instance still owes anybody an answer or a file."""

from nursery_tasks.database.pool import Connection

# An order that waits because an admin paused the service would be waited for without end.
_BUSY = """
SELECT ($2::text IS NOT NULL AND NOT EXISTS (
           SELECT FROM leadline.inbox WHERE instance = $1 AND message_id = $2 AND message IS NULL))
    OR EXISTS (SELECT FROM leadline.outbox WHERE instance = $1 AND state IN ('waiting', 'sending', 'unsure'))
    OR EXISTS (
        SELECT FROM leadline.orders WHERE instance = $1 AND finished_at IS NULL AND (state = 'accepted' OR (
            $3 AND (state = 'running' OR NOT EXISTS (
                SELECT FROM leadline.controls WHERE name = 'paused' AND value = 'true')))))
"""


async def is_busy(connection: Connection, instance: str, message_id: str | None, with_orders: bool) -> bool:
    """*message_id* is an inbound one that may not have been stored yet."""
    return bool(await connection.fetchval(_BUSY, instance, message_id, with_orders))

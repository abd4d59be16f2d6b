"""How each instance stands, as the database knows it."""

from collections.abc import Sequence

import structlog
import trio
from attrs import asdict, frozen

from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.database.statements import load_statements

log = structlog.get_logger()
SQL = load_statements(__file__)

_LOG_EVERY_SECONDS = 5


@frozen
class QueueStatistics:
    """Finished messages are counted until they are pruned."""

    waiting: int  # due, and only waiting for their turn
    active: int
    completed: int  # accepted by the gateway
    failed: int  # refused, expired, or of unknown outcome
    delayed: int  # waiting for a retry, a backoff, a check, or the person to write
    delivered: int  # of the completed, those that reached the phone


@frozen
class InstanceStatus:
    name: str
    link: str
    detail: str
    seconds_since_event: float | None
    queue: QueueStatistics


def queue_name(instance: str) -> str:
    return f"baileys:{instance}"


async def get_queue_stats(connection: Connection, instance: str) -> QueueStatistics:
    (row,) = await connection.fetch(SQL["queue"], instance)
    return QueueStatistics(**row)


async def instance_statuses(connection: Connection, configured: Sequence[str] | None) -> list[InstanceStatus]:
    """Of the *configured* instances, or with None of all that have ever run."""
    return [
        InstanceStatus(**row, queue=await get_queue_stats(connection, row["name"]))
        for row in await connection.fetch(SQL["instances"], configured)
    ]


async def log_statistics(database: Database, instances: Sequence[str]) -> None:
    logged: dict[str, QueueStatistics] = {}
    while True:
        for instance in instances:
            if (queue := await patiently(get_queue_stats, database, instance)) != logged.get(instance):
                logged[instance] = queue
                log.debug("Queue statistics.", queue=queue_name(instance), instance=instance, **asdict(queue))
        await trio.sleep(_LOG_EVERY_SECONDS)

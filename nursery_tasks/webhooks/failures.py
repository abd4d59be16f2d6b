"""Finding out what is wrong with an endpoint, and sending again. Whatever is refused raises ``BadInput``."""

from contextlib import aclosing
from datetime import datetime
from uuid import uuid4

from attrs import frozen

from config.settings import Settings
from nursery_tasks.clients.registry import known_tag_if_given
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.net.dialler import GuardedConnection
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.webhooks import endpoints
from nursery_tasks.webhooks.endpoints import find_endpoint, receiver_of, unknown
from nursery_tasks.webhooks.events import TEST, sample_body
from nursery_tasks.webhooks.options import EventType
from nursery_tasks.webhooks.posting import Outcome, dialler_for, post

SQL = load_statements(__file__)


@frozen
class FailedEvent:
    id: str  # its webhook-id header
    webhook: int
    client: str | None
    type: str
    order_id: int | None
    leads: int | None
    created_at: datetime
    attempts: int
    tried_at: datetime
    error: str
    next_try: datetime | None  # None: not until it is retried


async def send_test(database: Database, settings: Settings, id: int, kind: str = TEST) -> Outcome:
    """Posts a sample now, from this process, and stores nothing."""
    if kind not in (TEST, *EventType):
        raise BadInput(f"There is no event {kind[:40]!r}. Choose from {', '.join(EventType)}.")
    endpoint = await find_endpoint(database, id)
    if (receiver := await receiver_of(database, id)) is None:
        raise unknown(id)
    body = sample_body(kind, endpoint.client, flat=endpoint.batch is None)
    async with aclosing(GuardedConnection(dialler_for(settings))) as connection:
        return await post(connection, receiver, f"msg_{uuid4().hex}", body)


async def failed_events(
    connection: Connection, at_most: int, id: int | None = None, client: str | None = None
) -> list[FailedEvent]:
    """Those that were tried and have not arrived, the newest first."""
    if id is not None:
        await find_endpoint(connection, id)
    client = await known_tag_if_given(connection, client)
    return [FailedEvent(**row) for row in await connection.fetch(SQL["failed"], at_most, id, client)]


async def retry_endpoint(connection: Connection, id: int | None) -> int:
    """Enable it, or all, and make every event due. Return how many wait. Needs a transaction."""
    if not await connection.fetch(endpoints.SQL["resume"], id) and id is not None:
        raise unknown(id)
    await connection.execute(SQL["retry"], id, None)
    waiting: int = await connection.fetchval(SQL["count"], id)
    return waiting


async def retry_event(connection: Connection, message_id: str) -> None:
    """It enables the event's endpoint too. Needs a transaction."""
    if (id := await connection.fetchval(SQL["endpoint_of"], message_id)) is None:
        raise BadInput(f"No event {message_id[:60]!r} has failed. See: leadline webhooks failed")
    await connection.execute(endpoints.SQL["resume"], id)
    await connection.execute(SQL["retry"], id, message_id)

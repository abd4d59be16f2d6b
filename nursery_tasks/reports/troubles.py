"""What stays wrong until the operator acts, beyond what ``read_overview`` shows."""

from datetime import datetime

from attrs import frozen

from nursery_tasks.database.incidents import Incident, recent_incidents
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.request import Request, request_of
from nursery_tasks.schedules.schedule import reason_text

SQL = load_statements(__file__)

MAX_PARKED = 10_000
MAX_LISTED = 50


@frozen
class FailingWebhook:
    id: int
    client: str | None
    disabled: bool
    failing_since: datetime | None  # None: it works again, but gave up on some events
    error: str | None


@frozen
class HeldSchedule:
    id: int
    client: str | None
    request: Request
    paused: bool
    reason: str  # why its run waits, or the last was skipped


@frozen
class LowBalance:
    client: str
    leads: int


@frozen
class Troubles:
    parked_queries: int  # counted up to MAX_PARKED
    webhooks: list[FailingWebhook]
    schedules: list[HeldSchedule]
    balances: list[LowBalance]
    alerts: list[Incident]  # but not those about webhooks and balances, which would outlast their cause


async def read_troubles(connection: Connection) -> Troubles:
    alerts = await recent_incidents(connection, 10 * MAX_LISTED)
    return Troubles(
        await connection.fetchval(SQL["parked"], MAX_PARKED),
        [FailingWebhook(*row) for row in await connection.fetch(SQL["webhooks"], MAX_LISTED)],
        [
            HeldSchedule(id, client, request_of(request), paused, reason_text(reason) if reason else "")
            for id, client, request, paused, reason in await connection.fetch(SQL["schedules"], MAX_LISTED)
        ],
        [LowBalance(*row) for row in await connection.fetch(SQL["balances"], MAX_LISTED)],
        [alert for alert in alerts if alert.kind not in ("balance", "webhook")][:MAX_LISTED],
    )

"""Sends the events that are due. Each endpoint has a task of its own, which posts one at a time.

Only the daemon with the order lease runs it. An event's row is deleted after the receiver has accepted it,
so a crash in between sends it again.
"""

from contextlib import aclosing
from http import HTTPStatus
from random import Random

import structlog
import trio

from config.settings import Settings
from nursery_tasks.database.incidents import raise_alert
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Connection, Database, DatabaseAway, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.net.dialler import GuardedConnection
from nursery_tasks.runtime import metrics
from nursery_tasks.runtime.job_nursery import JobNursery
from nursery_tasks.webhooks.endpoints import receiver_of
from nursery_tasks.webhooks.events import Event, SitesUnread, body_of
from nursery_tasks.webhooks.posting import Outcome, dialler_for, post
from nursery_tasks.webhooks.retries import waits_after

log = structlog.get_logger()
SQL = load_statements(__file__)

_FINISH_SECONDS = 5


class Sender:
    def __init__(self, database: Database, listener: Listener, settings: Settings) -> None:
        self._database = database
        self._listener = listener
        self._settings = settings
        self._wakeup = listener.subscribe("webhooks")
        self._dialler = dialler_for(settings)
        self._busy: set[int] = set()
        self._following = False
        self.nursery = JobNursery()

    async def follow(self) -> None:
        """Once it is cancelled, each endpoint's task ends after the request that it is making."""
        self._following = True
        try:
            while True:
                await self._wakeup.wait(await self._start_those_due())
        finally:
            self._following = False

    async def finish(self) -> None:
        """A request that is cut off would be made again by the next daemon."""
        with trio.move_on_after(_FINISH_SECONDS):
            await self.nursery.wait_idle()

    async def _start_those_due(self) -> float:
        """Return the seconds until more can be due."""
        waits = [self._listener.poll_seconds]
        for id, wait in await patiently(self._database.fetch_by_index, SQL["waits"], list(self._busy)):
            if wait > 0:
                waits.append(wait)
            else:
                await self.nursery.wait_ready()
                self._busy.add(id)
                self.nursery.start_soon(f"webhook {id}", self._serve, id)
        return min(waits)

    async def _serve(self, id: int) -> None:
        try:
            async with aclosing(GuardedConnection(self._dialler)) as connection:
                while self._following and await patiently(self._send_next, id, connection):
                    pass
        finally:
            self._busy.remove(id)
        self._wakeup.ring()

    async def _send_next(self, id: int, connection: GuardedConnection) -> bool:
        database = self._database
        rows = await database.fetch_by_index(SQL["next"], id)
        if not rows or (receiver := await receiver_of(database, id)) is None:
            return False
        event = Event(**rows[0])
        try:
            body = await body_of(event, database, self._settings)
        except SitesUnread:
            await database.execute(SQL["put_off"], event.id)
            return True
        except DatabaseAway:
            raise
        except Exception:  # It must not hold up the events behind it.
            log.exception("A webhook's event cannot be written.", message=event.message_id)
            outcome = Outcome(error="The event cannot be written. The log has the cause.")
        else:
            if body is None:
                await database.execute(SQL["drop"], event.id)
                return True
            outcome = await post(connection, receiver, event.message_id, body)
        metrics.WEBHOOKS.labels("failed" if outcome.error else "delivered").inc()
        # Patiently by themselves, or an outage of the database would repeat the request.
        if outcome.error is None:
            await patiently(database.execute, SQL["delivered"], event.id)
        else:
            log.warning("A webhook failed.", webhook=id, message=event.message_id, error=outcome.error)
            await patiently(database.transaction, _note_failure, id, event, outcome)
        return True


async def _note_failure(connection: Connection, id: int, event: Event, outcome: Outcome) -> None:
    if (before := await connection.fetchrow(SQL["lock"], id)) is None:
        return
    waits = waits_after(event.attempts + 1, before["failures"] + 1, outcome, Random())
    gone = outcome.status == HTTPStatus.GONE
    if gone:
        trouble = "is disabled"
    elif waits.event is None:
        trouble = "has given up on an event"
    else:
        trouble = "keeps failing" if before["alert_is_due"] else ""
    await connection.execute(SQL["event_failed"], event.id, event.attempts + 1, waits.event, outcome.error)
    await connection.execute(SQL["endpoint_failed"], id, waits.endpoint, outcome.error, gone, bool(trouble))
    if trouble:
        await raise_alert(
            connection,
            f"webhook:{id}",
            f"Webhook {id} of {before['client_tag'] or 'all clients'} {trouble}. {outcome.error} "
            f"Its events are kept for 30 days. Once it is mended: leadline webhooks retry {id}",
        )

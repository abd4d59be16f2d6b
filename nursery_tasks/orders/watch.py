"""A command that waits for its order. A daemon runs the order if it can; otherwise the command does."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import trio

from config.settings import Settings
from nursery_tasks.database.controls import Controls
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Database, DatabaseAway, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.emails.cache import CachedReader
from nursery_tasks.orders.notifier import Notifiers
from nursery_tasks.orders.order import Superseded
from nursery_tasks.orders.queue import OrderQueue
from nursery_tasks.places.sources.gate import Gate
from nursery_tasks.places.sources.registry import open_source
from nursery_tasks.runtime.nurseries import open_helpers

SQL = load_statements(__file__)

_RENEW_SECONDS = 0.5
# A daemon that has not taken the order up by then is stopping, or searches with other settings.
_UNCLAIMED_SECONDS = 2


@asynccontextmanager
async def watching(
    database: Database, order_id: int, settings: Settings, notifiers: Notifiers
) -> AsyncIterator[None]:
    """Inside the block the order gets run, and its leads are held for this command. Raises ``Superseded``."""
    own = f"command {order_id}"

    async def renew() -> None:
        running = False
        while True:
            arguments = order_id, own, max(settings.lease_seconds, 10), _UNCLAIMED_SECONDS
            if (runner := await patiently(database.fetchval, SQL["renew"], *arguments)) is None:
                raise Superseded
            if runner == own and not running:
                running = True
                helpers.start_soon(_run_queue, database, settings, notifiers, own)
            await trio.sleep(_RENEW_SECONDS)

    try:
        async with open_helpers() as helpers:
            helpers.start_soon(renew)
            yield
    finally:
        with trio.move_on_after(2, shield=True), suppress(DatabaseAway):
            await database.execute(SQL["leave"], order_id)


async def _run_queue(database: Database, settings: Settings, notifiers: Notifiers, runner: str) -> None:
    listener = Listener(database)
    controls = Controls(database, listener, settings)
    gate = Gate(open_source(settings, database), database, listener, settings)
    reader = CachedReader(database, settings) if settings.find_emails else None
    queue = OrderQueue(database, listener, controls, gate, reader, settings, notifiers, [runner])
    try:
        await patiently(controls.refresh)
        await patiently(gate.turns.refresh)
        async with open_helpers() as services:
            for service in (
                listener.run,
                controls.run,
                gate.run,
                queue.hold_orders,
                queue.admission.dispatch,
            ):
                services.start_soon(service)
            await queue.follow()
    finally:
        await gate.aclose()
        if reader:
            await reader.aclose()

"""A webhook's contents in Postgres: kept by any daemon, acted on by the owner of the chat side."""

from collections.abc import Awaitable, Callable, Sequence

import cattrs
import structlog
from attrs import evolve

from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.whatsapp import socket
from nursery_tasks.whatsapp.gateway import Ack, Inbound
from nursery_tasks.whatsapp.gateways.cloud.wire import Status

SQL = load_statements(__file__)


async def keep(connection: Connection, items: Sequence[tuple[str, Inbound | Status]]) -> None:
    """Safe to repeat."""
    for instance, item in items:
        if isinstance(item, Inbound):
            await connection.execute(socket.SQL["store"], instance, item.id, cattrs.unstructure(item))
        else:
            ack = item.ack
            rank = 3 if ack.delivered else 2 if ack.fault else 1
            await connection.execute(
                SQL["store_status"], instance, ack.id, item.our_id, rank, cattrs.unstructure(ack)
            )
    await connection.execute(SQL["note_event"], list({instance for instance, _ in items}))


class StatusRelay:
    """Hands one instance's stored statuses to its pump, oldest first."""

    def __init__(
        self,
        instance: str,
        database: Database,
        listener: Listener,
        wait_ready: Callable[[], Awaitable[None]],
        on_ack: Callable[[Ack], Awaitable[None]],
    ) -> None:
        self._instance = instance
        self._database = database
        self._listener = listener
        self._wait_ready = wait_ready
        self._on_ack = on_ack
        self._arrived = listener.subscribe(f"statuses:{instance}")

    async def run(self) -> None:
        structlog.contextvars.bind_contextvars(instance=self._instance)
        while True:
            await self._wait_ready()
            if not await self._relay_one():
                await self._arrived.wait(self._listener.poll_seconds)

    async def _relay_one(self) -> bool:
        row = await patiently(self._database.fetchrow, SQL["next_status"], self._instance)
        if row is None:
            return False
        if not row["stale"]:
            ack = cattrs.structure(row["ack"], Ack)
            await self._on_ack(evolve(ack, id=row["message_id"] or ack.id))
        clear = SQL["clear_status"]
        await patiently(self._database.execute, clear, self._instance, row["gateway_id"], row["rank"])
        return True

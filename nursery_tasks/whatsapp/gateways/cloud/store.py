"""A webhook's contents in Postgres: kept by any daemon, acted on by the owner of the chat side."""

from collections.abc import Sequence

import cattrs
import structlog
from attrs import evolve

from nursery_tasks.database.pool import Connection, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.wakeup import Wakeup
from nursery_tasks.whatsapp import socket
from nursery_tasks.whatsapp.gateway import Ack, Inbound, Status, Wiring

SQL = load_statements(__file__)


async def keep(connection: Connection, items: Sequence[tuple[str, Inbound | Status]]) -> None:
    """Safe to repeat."""
    for instance, item in items:
        if isinstance(item, Inbound):
            await connection.execute(socket.SQL["store"], instance, [cattrs.unstructure(item)])
        else:
            ack = item.ack
            rank = 3 if ack.delivered else 2 if ack.fault else 1
            await connection.execute(
                SQL["store_status"], instance, ack.id, item.our_id, rank, cattrs.unstructure(ack)
            )
    await connection.execute(SQL["note_event"], list({instance for instance, _ in items}))


async def relay_statuses(instance: str, wiring: Wiring, arrived: Wakeup) -> None:
    """Hands one instance's stored statuses to its pump, oldest first."""
    structlog.contextvars.bind_contextvars(instance=instance)
    database = wiring.database
    while True:
        await wiring.wait_for_pump()
        if (row := await patiently(database.fetchrow, SQL["next_status"], instance)) is None:
            await arrived.wait(wiring.listener.poll_seconds)
            continue
        if not row["stale"]:
            ack = cattrs.structure(row["ack"], Ack)
            await wiring.acknowledge(evolve(ack, id=row["message_id"] or ack.id))
        await patiently(database.execute, SQL["clear_status"], instance, row["gateway_id"], row["rank"])

"""Who used which admin command. It goes through the database so that the shell's reach the daemon's log."""

import structlog

from nursery_tasks.chat.admin.command import Caller
from nursery_tasks.database.listener import Listener, notify
from nursery_tasks.database.pool import Connection, Database, patiently

log = structlog.get_logger()

_TOPIC = "admin commands"
_RECORD = "INSERT INTO leadline.admin_commands (admin, in_group, command, obeyed) VALUES ($1, $2, $3, $4)"
_TAKE = """
WITH taken AS (UPDATE leadline.admin_commands SET logged = true WHERE NOT logged RETURNING *)
SELECT * FROM taken ORDER BY id
"""


async def record(connection: Connection, caller: Caller, command: str, obeyed: bool) -> None:
    await connection.execute(_RECORD, caller.id, caller.group, command, obeyed)
    await notify(connection, _TOPIC)


class Audit:
    def __init__(self, database: Database, listener: Listener) -> None:
        self._database = database
        self._listener = listener
        self._recorded = listener.subscribe(_TOPIC)

    async def run(self) -> None:
        while True:
            for row in await patiently(self._database.fetch, _TAKE):
                where = {"group": row["in_group"]} if row["in_group"] else {}
                event = "Admin command." if row["obeyed"] else "Admin command refused."
                log.info(event, command=row["command"], admin=row["admin"], **where)
            await self._recorded.wait(self._listener.poll_seconds)

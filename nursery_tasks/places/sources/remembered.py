"""What earlier answers have shown of each source."""

from attrs import astuple

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.cover.behaviour import Behaviour

SQL = load_statements(__file__)


async def read_behaviour(connection: Connection, source: str) -> Behaviour:
    row = await connection.fetchrow(SQL["read_behaviour"], source)
    return Behaviour(*row) if row else Behaviour()


async def write_behaviour(connection: Connection, source: str, behaviour: Behaviour) -> None:
    """What *behaviour* does not know stays as it was."""
    await connection.execute(SQL["write_behaviour"], source, *astuple(behaviour))

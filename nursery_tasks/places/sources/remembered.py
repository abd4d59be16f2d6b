"""What earlier answers have shown of each source."""

from attrs import astuple

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.cover.behaviour import Behaviour
from nursery_tasks.places.cover.density import Square
from nursery_tasks.places.cover.plane import Box

SQL = load_statements(__file__)

_MAX_SQUARES = 200_000


async def read_behaviour(connection: Connection, source: str) -> Behaviour:
    row = await connection.fetchrow(SQL["read_behaviour"], source)
    return Behaviour(*row) if row else Behaviour()


async def write_behaviour(connection: Connection, source: str, behaviour: Behaviour) -> None:
    """What *behaviour* does not know stays as it was."""
    await connection.execute(SQL["write_behaviour"], source, *astuple(behaviour))


async def read_density(connection: Connection, source: str, trade: str, box: Box) -> list[Square]:
    rows = await connection.fetch(SQL["read_density"], source, trade, *box, _MAX_SQUARES)
    return [(x, y, businesses) for x, y, businesses in rows]


async def write_density(connection: Connection, source: str, trade: str, squares: list[Square]) -> None:
    columns = ([square[index] for square in squares] for index in range(3))
    await connection.execute(SQL["write_density"], source, trade, *columns)

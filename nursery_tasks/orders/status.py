"""How orders stand. Nothing here writes."""

import cattrs
from attrs import field, frozen

from nursery_tasks.database.pool import Connection, Row
from nursery_tasks.database.statements import load_statements
from nursery_tasks.files.document import Document
from nursery_tasks.orders.order import Progress, Receipt
from nursery_tasks.orders.request import Request, request_of

SQL = load_statements(__file__)
LAST_ORDER = SQL["status"].format(id=SQL["last"].format(theirs=SQL["theirs"]))
LAST_FILE = SQL["last_file"].format(theirs=SQL["theirs"])


@frozen
class OrderStatus:
    id: int
    state: str
    request: Request
    progress: Progress = field(factory=Progress)
    place_in_line: int = 0
    has_more: bool = False
    file_on_its_way: bool = False
    receipt: Receipt | None = None  # once it has ended

    @property
    def open(self) -> bool:
        return self.state in ("accepted", "waiting", "running")


@frozen
class OrderCounts:
    running: int
    waiting: int


@frozen
class OrderFile:
    order_id: int
    file_id: int
    summary: str


async def read_order(connection: Connection, order_id: int) -> OrderStatus:
    (row,) = await connection.fetch(SQL["status"].format(id="$1"), order_id)
    return status_of(row)


async def last_order(connection: Connection, account_id: int) -> OrderStatus | None:
    """The latest. After a merge of accounts, an older one that is still open in a chat comes first."""
    row = await connection.fetchrow(LAST_ORDER, account_id)
    return row and status_of(row)


async def series_of(connection: Connection, order_id: int) -> list[int]:
    """It and the orders that go on from one another with it, oldest first. The last has all their pages."""
    return [row["id"] for row in await connection.fetch(SQL["series"], order_id)]


async def read_file(connection: Connection, order_id: int) -> Document | None:
    row = await connection.fetchrow(SQL["file"], order_id)
    return Document(*row) if row else None


async def count_open(connection: Connection) -> OrderCounts:
    (row,) = await connection.fetch(SQL["count_open"])
    return OrderCounts(**row)


def status_of(row: Row) -> OrderStatus:
    return OrderStatus(
        row["id"],
        row["state"],
        request_of(row["request"]),
        cattrs.structure(dict(row), Progress),
        row["place_in_line"],
        row["has_more"],
        row["on_its_way"],
        row["receipt"] and cattrs.structure(row["receipt"], Receipt),
    )


async def client_of(connection: Connection, order_id: int) -> str | None:
    """Its client's tag now: the client may have been renamed since the order began."""
    tag: str | None = await connection.fetchval(
        "SELECT client_tag FROM leadline.orders WHERE id = $1", order_id
    )
    return tag

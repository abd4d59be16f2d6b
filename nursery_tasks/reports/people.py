"""How a person is shown to the agency, and whose chats the admins have."""

from attrs import frozen

from nursery_tasks.clients.accounts import PHONE
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.text import one_line

SQL = load_statements(__file__)


@frozen
class Person:
    account: int
    name: str
    phone: str | None

    def __str__(self) -> str:
        return " ".join(filter(None, [f"#{self.account}", self.phone, one_line(self.name, 25)]))


@frozen
class Handover:
    person: Person
    client: str | None
    seconds_waiting: int | None  # None: an admin wrote last
    seconds_left: int


@frozen
class Handovers:
    total: int
    waiting: int
    chats: list[Handover]  # the first few, longest wait first


async def read_person(connection: Connection, account_id: int) -> Person | None:
    row = await connection.fetchrow(SQL["person"].format(phone=PHONE), account_id)
    return Person(*row) if row else None


async def read_handovers(
    connection: Connection, at_most: int = 10, account_id: int | None = None
) -> Handovers:
    rows = await connection.fetch(SQL["handovers"].format(phone=PHONE), at_most, account_id)
    chats = [
        Handover(
            Person(row["id"], row["name"], row["phone"]),
            row["client_tag"],
            row["seconds_waiting"],
            row["seconds_left"],
        )
        for row in rows
    ]
    return Handovers(rows[0]["total"], rows[0]["waiting"], chats) if rows else Handovers(0, 0, [])


def describe_handovers(handovers: Handovers, *, with_names: bool) -> list[str]:
    if not handovers.total:
        return []
    lines = [f"Chats with the admins: {handovers.total}, {handovers.waiting} waiting for an answer"]
    for chat in handovers.chats if with_names else []:
        state = "answered" if chat.seconds_waiting is None else f"waiting {chat.seconds_waiting // 60} min"
        lines.append(f"- {chat.person}{f' ({chat.client})' if chat.client else ''}: {state}")
    return lines

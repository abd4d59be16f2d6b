"""Prepaid leads. Charges and refunds are made by the database, as leads enter and leave a client's book."""

import re

from attrs import frozen

from nursery_tasks.clients.registry import known_tag, lock_imports
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import one_line

SQL = load_statements(__file__)

NOT_COVERED = "LL402"  # the SQLSTATE with which a bulk write beyond the balance is refused
MAX_NOTE = 200


@frozen
class Credited:
    client: str
    added: int
    balance: int

    def __str__(self) -> str:
        change = "added" if self.added > 0 else "taken off"
        return f"{self.client}: {abs(self.added):,} {change}. Prepaid leads left: {self.balance:,}."


def read_amount(typed: str) -> int:
    """No separators: 1,500 and 1.500 each mean two things."""
    if not re.fullmatch("[+-]?[0-9]{1,9}", typed) or not int(typed):
        raise BadInput(
            f"{typed[:40]!r} is not a number of leads. Give a whole number of up to 9 digits other than 0, "
            "such as 500, or -50 to correct."
        )
    return int(typed)


async def read_balance(connection: Connection, client_tag: str | None) -> int | None:
    """None: it was never given credit, and has no limit."""
    return None if client_tag is None else await connection.fetchval(SQL["balance"], client_tag)


def describe_balance(client_tag: str, balance: int | None) -> str:
    if balance is None:
        return f"{client_tag} was never given credit, so no balance limits it."
    return f"{client_tag}: Prepaid leads left: {balance:,}."


def is_used_up(balance: int | None) -> bool:
    return balance is not None and balance <= 0


async def lock_book(connection: Connection, client_tag: str) -> None:
    """Until the transaction ends, nobody else changes the client's book or its balance."""
    await connection.execute(SQL["lock"], client_tag)


async def add_credit(connection: Connection, typed_tag: str, leads: int, note: str = "") -> Credited:
    """Needs a transaction. Raises ``BadInput``, having written nothing."""
    if not leads:
        raise BadInput("Give a number of leads other than 0, such as 500, or -50 to correct.")
    if len(note) > MAX_NOTE:
        raise BadInput(f"The note is too long. Keep it to {MAX_NOTE} characters.")
    await lock_imports(connection)
    tag = await known_tag(connection, typed_tag)
    await lock_book(connection, tag)
    before = await read_balance(connection, tag) or 0
    if leads < 0 and before + leads < 0:
        raise BadInput(f"The balance of {tag} is {before:,}, so {-leads:,} cannot be taken off.")
    await connection.execute(SQL["open"], tag)
    await connection.execute(SQL["credit"], tag, leads, one_line(note, MAX_NOTE) or None)
    return Credited(tag, leads, before + leads)

"""Giving a client another tag, wherever the old one is stored."""

from attrs import frozen

from nursery_tasks.clients.accounts import client_alias, shell_alias
from nursery_tasks.clients.registry import MAX_TAG, find_tag, known_tag, lock_imports
from nursery_tasks.database.pool import INDEXING_SECONDS, Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.bad_input import BadInput

SQL = load_statements(__file__)


@frozen
class Renamed:
    client: str
    was: str


async def rename_client(connection: Connection, typed_old: str, typed_new: str) -> Renamed:
    """Needs a transaction. Until it ends, all other writers wait."""
    new = " ".join(typed_new.split())
    if not 0 < len(new) <= MAX_TAG or not new.isprintable():
        raise BadInput(f"The new tag must be printable text of 1 to {MAX_TAG} characters.")
    await lock_imports(connection)
    old = await known_tag(connection, typed_old)
    taken = await find_tag(connection, new)
    if new == old or taken not in (None, old):
        raise BadInput(f"There is already a client {taken!r}.")
    tables = [row[0] for row in await connection.fetch(SQL["tables"])]
    # Whoever acts on a message or places an order holds an account, and has read the tag since.
    await connection.execute(f"LOCK leadline.accounts, {', '.join(tables)} IN EXCLUSIVE MODE")
    for table in tables:
        if await connection.fetchval(f"SELECT true FROM {table} WHERE client_tag = $1::text LIMIT 1", new):
            raise BadInput(f"{table} still has rows of an earlier client {new!r}. Choose another tag.")
    # One statement, so that the agency's foreign keys are checked only when every table has changed.
    updates = ", ".join(
        f"table_{number} AS (UPDATE {table} SET client_tag = $2::text WHERE client_tag = $1::text)"
        for number, table in enumerate(tables)
    )
    await connection.execute(f"WITH {updates} SELECT", old, new, timeout=INDEXING_SECONDS)
    for alias in (shell_alias, client_alias):
        await connection.execute(SQL["own_account"], alias(old), alias(new))
    return Renamed(new, old)

"""Taking a person's access away. Each function needs a transaction."""

from collections.abc import Sequence

from nursery_tasks.chat.deliveries import cut_off
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)


async def revoke_invitation(
    connection: Connection, number: int | None, hashes: Sequence[bytes] = ()
) -> int | None:
    """By its number or its code's hash, with the access of whoever used it. None if there is none."""
    holders = await connection.fetch(SQL["lock_holders"], number, list(hashes))
    revoked: int | None = await connection.fetchval(SQL["revoke"], number, list(hashes))
    for holder in holders:
        await cut_off(connection, holder["id"])
    return revoked


async def set_blocked(connection: Connection, account_id: int, blocked: bool) -> None:
    await connection.execute(SQL["block"], account_id, blocked)
    if blocked:
        await cut_off(connection, account_id)

"""Whether a website is stored once in all, or once for each client.

The control and the unique indexes must agree, so they change in one transaction.
"""

import re

from nursery_tasks.database.controls import set_control
from nursery_tasks.database.pool import INDEXING_SECONDS, Connection, Row
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.bad_input import BadInput

SQL = load_statements(__file__)

GLOBAL, PER_CLIENT = "global", "per-client"

_TABLE = "public.client_query_results"
_WEBSITE = re.compile(r"\b(?:website|leadline_website_key)\b")


async def read_scope(connection: Connection) -> str:
    return PER_CLIENT if await connection.fetchval(SQL["read"]) else GLOBAL


async def switch_scope(connection: Connection, scope: str) -> bool:
    """Return whether it was otherwise before. Needs a transaction."""
    await connection.execute(SQL["lock"])
    if await read_scope(connection) == scope:
        return False
    for index in await connection.fetch(SQL["unique_indexes"]):
        keys = [key for key in index["keys"] if key != "client_tag"]
        if len(keys) != 1 or not _WEBSITE.search(keys[0]):
            continue
        if scope == PER_CLIENT and keys == index["keys"]:
            await _rebuild(connection, index, f"{keys[0]}, client_tag")
        elif scope == GLOBAL and keys != index["keys"]:
            await _refuse_if_shared(connection, index, keys[0])
            await _rebuild(connection, index, keys[0])
    await set_control(connection, "websites", scope)
    return True


async def _refuse_if_shared(connection: Connection, index: Row, key: str) -> None:
    if shared := await connection.fetchrow(
        SQL["shared"].format(key=key, predicate=index["predicate"] or "true")
    ):
        raise BadInput(
            f"Clients share websites ({shared['total']:,} in all): {shared['website']} belongs to "
            f"{' and '.join(map(repr, shared['clients'][:5]))}. "
            "Delete the extra rows from client_query_results, then switch again."
        )


async def _rebuild(connection: Connection, index: Row, keys: str) -> None:
    name = index["name"]
    if index["kind"]:
        await connection.execute(
            f"ALTER TABLE {_TABLE} DROP CONSTRAINT {name}, ADD CONSTRAINT {name} {index['kind']} ({keys})",
            timeout=INDEXING_SECONDS,
        )
    else:
        where = f"WHERE {index['predicate']}" if index["predicate"] else ""
        await connection.execute(
            f"DROP INDEX public.{name}; CREATE UNIQUE INDEX {name} ON {_TABLE} ({keys}) {where}",
            timeout=INDEXING_SECONDS,
        )

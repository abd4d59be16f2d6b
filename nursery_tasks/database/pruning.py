"""Deletes our own old history. Never the agency's tables."""

import trio

from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)

_FIRST_SECONDS = 5
_EVERY_SECONDS = 3600
_BATCH = 5000


async def keep_pruning(database: Database) -> None:
    await trio.sleep(_FIRST_SECONDS)
    while True:
        await prune(database)
        await trio.sleep(_EVERY_SECONDS)


async def prune(database: Database) -> None:
    for statement in SQL.values():
        while await patiently(database.execute, statement, _BATCH) != "DELETE 0":
            pass

"""A request that is sent again, because its answer was lost, does nothing twice."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import msgspec
from attrs import frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.bad_input import BadInput

SQL = load_statements(__file__)

T = TypeVar("T")


@frozen
class Attempt:
    key: str
    client_tag: str | None  # each client has its own keys, and so has the operator
    fingerprint: bytes  # of all that the request asks


async def earlier_answer(connection: Connection, attempt: Attempt | None, kind: type[T]) -> T | None:
    """Raises ``BadInput`` if the key came with another request."""
    if not (attempt and (row := await connection.fetchrow(SQL["earlier"], attempt.key, attempt.client_tag))):
        return None
    if row["fingerprint"] != attempt.fingerprint:
        raise BadInput("This Idempotency-Key was used for another request. Send a new key with each new one.")
    return msgspec.convert(row["answer"], kind)


async def once(
    connection: Connection, attempt: Attempt | None, kind: type[T], work: Callable[[Connection], Awaitable[T]]
) -> T:
    """The answer of *work*, or the one that it gave before. Call it first in a transaction.

    A repeat waits for the first to end. If that was refused, nothing is stored and the repeat runs.
    """
    if attempt is None:
        return await work(connection)
    await connection.execute(SQL["lock"], attempt.key, attempt.client_tag)
    if (answer := await earlier_answer(connection, attempt, kind)) is None:
        answer = await work(connection)
        await connection.execute(
            SQL["store"], attempt.key, attempt.client_tag, attempt.fingerprint, msgspec.to_builtins(answer)
        )
    return answer

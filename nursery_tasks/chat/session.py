"""Where one person's conversation stands."""

from collections.abc import Callable, Mapping
from typing import Any

import cattrs
from attrs import evolve, field, frozen

from nursery_tasks.chat.reading import Draft
from nursery_tasks.database.pool import Connection


@frozen
class Session:
    """Times are Unix seconds."""

    language: str | None = None
    draft: Draft = field(factory=Draft)
    following_live_pin: bool = False
    told_text_only_at: float = 0
    asked_for_code_at: float = 0
    wrong_codes: int = 0
    locked_until: float = 0


async def mutate_user_session(
    connection: Connection, account_id: int, update: Mapping[str, Any] | Callable[[Session], Session]
) -> Session:
    """Change some fields, or apply a function, under the row's lock. Call it inside a transaction."""
    stored = await connection.fetchval(
        "SELECT session FROM leadline.accounts WHERE id = $1 FOR NO KEY UPDATE", account_id
    )
    before = cattrs.structure(stored, Session)
    session = update(before) if callable(update) else evolve(before, **update)
    await connection.execute(
        "UPDATE leadline.accounts SET session = $2 WHERE id = $1", account_id, cattrs.unstructure(session)
    )
    return session

"""Where one person's conversation stands."""

from collections.abc import Callable, Mapping
from typing import Any

import cattrs
from attrs import evolve, field, frozen

from nursery_tasks.chat.loops import Rounds
from nursery_tasks.chat.parsing.intent import Draft
from nursery_tasks.database.pool import Connection

_READ = "SELECT session FROM leadline.accounts WHERE id = $1 FOR NO KEY UPDATE"
_WRITE = "UPDATE leadline.accounts SET session = $2 WHERE id = $1"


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
    rounds: Rounds = field(factory=Rounds)


def session_of(stored: object) -> Session:
    """One that cannot be read begins afresh."""
    try:
        return cattrs.structure(stored, Session)
    except Exception:
        return Session()


async def write_session(connection: Connection, account_id: int, session: Session) -> None:
    await connection.execute(_WRITE, account_id, cattrs.unstructure(session))


async def mutate_user_session(
    connection: Connection, account_id: int, update: Mapping[str, Any] | Callable[[Session], Session]
) -> Session:
    """Change some fields, or apply a function, under the row's lock. Call it inside a transaction."""
    before = session_of(await connection.fetchval(_READ, account_id))
    session = update(before) if callable(update) else evolve(before, **update)
    await write_session(connection, account_id, session)
    return session

"""The inbox's two statements: one reads the messages that are next, and one commits many turns."""

from collections.abc import Iterable

import cattrs
from attrs import frozen

from nursery_tasks.chat import confirmations
from nursery_tasks.chat.handler import Turn
from nursery_tasks.chat.standing import FACTS, Standing, standing_of
from nursery_tasks.clients import accounts
from nursery_tasks.clients.accounts import Account
from nursery_tasks.database.pool import Database, Row
from nursery_tasks.database.statements import inlined, load_statements
from nursery_tasks.runtime.text import clean
from nursery_tasks.send_pump import outbox
from nursery_tasks.whatsapp.gateway import MAX_TEXT, Inbound
from nursery_tasks.whatsapp.ids import new_message_id

SQL = load_statements(__file__)
_READ = SQL["read"].format(
    account=accounts.SQL["account"].format(lock=""),
    facts=FACTS,
    target=inlined(confirmations.SQL["target"], "(inbox.message->>'refers_to')", "(named || stored)", "$3"),
)
_COMMIT = SQL["commit"].format(
    worth_queueing=inlined(outbox.SQL["worth_queueing"], "kept.instance", "kept.chat", "reply", "NULL", "$3")
)


@frozen
class Pending:
    row_id: int
    instance: str
    message: Inbound
    first: bool  # from an admin or a client
    known: set[str]  # every alias of the author
    row: Row

    def standing(self) -> Standing | None:
        """None when the author has several accounts, which must be merged first."""
        if not self.row["owners"]:
            return Standing(Account(0, frozenset(self.known)))
        if len(self.row["owners"]) > 1:
            return None
        return standing_of(cattrs.structure({**self.row, "aliases": self.known}, Account), self.row)


async def read_pending(
    database: Database, admins: Iterable[str], at_most: int
) -> tuple[list[Pending], list[int]]:
    """Also the rows that cannot be read."""
    found, unreadable = [], []
    for row in await database.fetch(_READ, at_most, list(admins), confirmations.confirmation_endings()):
        if message := _message_of(row["message"]):
            known = {*message.aliases, *row["stored"]}
            found.append(Pending(row["row_id"], row["instance"], message, row["first"], known, row))
        else:
            unreadable.append(row["row_id"])
    return found, unreadable


async def commit_talk(database: Database, talk: list[tuple[Pending, Turn]]) -> set[int]:
    """At most one turn for each person. Return the rows that were committed."""
    turns = [{"row_id": pending.row_id} | _changes(pending, turn) for pending, turn in talk]
    rows = await database.fetch(_COMMIT, turns, outbox.TEXT_LIFE_SECONDS, outbox.MAX_WAITING_REPLIES)
    return {row["id"] for row in rows}


def _changes(pending: Pending, turn: Turn) -> dict[str, object]:
    if turn.answer is None:
        return {}
    return {
        "account_id": pending.row["id"],
        "version": pending.row["version"],
        "named": pending.message.aliases,
        "new_aliases": list(pending.known.difference(pending.row["stored"])),
        "name": pending.message.name,
        "session": cattrs.unstructure(turn.answer.session),
        "instance": pending.instance,
        "chat": pending.message.chat,
        "priority": turn.priority,
        "reply": clean(turn.answer.reply, MAX_TEXT) if turn.answer.reply else None,
        "reply_id": new_message_id(),
    }


def _message_of(stored: object) -> Inbound | None:
    try:
        message = cattrs.structure(stored, Inbound)
    except Exception:
        return None
    return message if message.aliases else None

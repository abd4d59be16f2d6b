"""The outbox in Postgres. A message is queued in the transaction that caused it."""

import cattrs
import trio
from attrs import frozen

from nursery_tasks.database.pool import Connection, Database, Row
from nursery_tasks.database.statements import inlined, load_statements
from nursery_tasks.files.document import Document
from nursery_tasks.runtime.text import clean
from nursery_tasks.send_pump.delivery import HOLD_SECONDS, Entry, Settlement, State, Tried
from nursery_tasks.send_pump.pacing import PROMOTE_AFTER_SECONDS, Pace, Priority
from nursery_tasks.whatsapp.gateway import MAX_TEXT, Ack, Outbound
from nursery_tasks.whatsapp.ids import new_message_id

SQL = load_statements(__file__)

MAX_WAITING_REPLIES = 20
TEXT_LIFE_SECONDS = 6 * 3600
FILE_LIFE_SECONDS = 3 * 86_400
_MAX_HEADS = 200
_ENQUEUE = SQL["enqueue"].format(worth_queueing=inlined(SQL["worth_queueing"], "$1", "$2", "$4", "$5", "$9"))


async def enqueue(
    connection: Connection,
    instance: str,
    chat: str,
    text: str,
    priority: Priority,
    *,
    file_id: int | None = None,
    mergeable: bool = False,
    confidential: bool = False,
    message_id: str | None = None,
    life: float | None = None,
) -> str | None:
    """Queue a message and return its id.

    A *mergeable* one is left out (None) when it repeats the chat's last unsent message, or when the chat
    already has more waiting than anyone would read.
    """
    queued: str | None = await connection.fetchval(
        _ENQUEUE,
        instance,
        chat,
        priority,
        clean(text, MAX_TEXT),
        file_id,
        message_id or new_message_id(),
        life or (FILE_LIFE_SECONDS if file_id else TEXT_LIFE_SECONDS),
        mergeable,
        MAX_WAITING_REPLIES,
        confidential,
    )
    return queued


@frozen
class StoredOutbox:
    """Any call may raise ``DatabaseAway``."""

    _database: Database
    _instance: str
    _needs_receipt: bool = False

    async def recover(self) -> Pace:
        """The stored pace. A send that was interrupted becomes unsure."""
        (row,) = await self._database.fetch(SQL["recover"], self._instance)
        return cattrs.structure(row["pace"] or {}, Pace).shifted(trio.current_time() - (row["age"] or 0))

    async def heads(self) -> list[Entry]:
        now = trio.current_time()
        return [
            Entry(
                id=row["message_id"],
                chat=row["chat"],
                priority=Priority(row["priority"]),
                state=State(row["state"]),
                tries=row["tries"],
                **{name: now + row[name] for name in ("queued_at", "due_at", "expires_at", "tried_at")},
            )
            for row in await self._database.fetch(
                SQL["heads"], self._instance, _MAX_HEADS, PROMOTE_AFTER_SECONDS
            )
        ]

    async def content(self, entry: Entry) -> Outbound | None:
        return _outbound(entry, await self._database.fetchrow(SQL["content"], entry.id))

    async def begin(self, entry: Entry, pace: Pace) -> Outbound | None:
        """None when the message is no longer waiting."""
        return _outbound(
            entry, await self._database.fetchrow(SQL["begin"], entry.id, self._instance, _stored(pace))
        )

    async def settle(self, message_id: str, expected: State, settlement: Settlement, pace: Pace) -> None:
        """Does nothing unless the state is *expected*. ``SENT`` stands for any state after a try began."""
        await self._database.execute(
            SQL["settle"],
            message_id,
            self._instance,
            _stored(pace),
            expected,
            settlement.state,
            settlement.error,
            settlement.due_in,
            settlement.refund,
            settlement.gateway_id,
            HOLD_SECONDS if settlement.held else None,
            settlement.fault,
            self._needs_receipt,
        )

    async def confirm(self, ack: Ack) -> None:
        await self._database.execute(SQL["confirm"], self._instance, ack.id, ack.delivered)

    async def find_undelivered(self, ack: Ack) -> Tried | None:
        row = await self._database.fetchrow(SQL["find_undelivered"], self._instance, ack.id)
        return None if row is None else Tried(*row)

    async def save_pace(self, pace: Pace) -> None:
        await self._database.execute(SQL["save_pace"], self._instance, _stored(pace))


def _stored(pace: Pace) -> object:
    # Relative to the moment of saving, so that no two machines' clocks are ever compared.
    return cattrs.unstructure(pace.shifted(-trio.current_time()))


def _outbound(entry: Entry, row: Row | None) -> Outbound | None:
    if row is None:
        return None
    document = Document(row["name"], row["media_type"], row["content"]) if row["name"] else None
    return Outbound(entry.id, row["chat"], row["text"], document)

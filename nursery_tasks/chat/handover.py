"""A chat in which the admins answer instead of the bot. Each function runs in its cause's transaction."""

from datetime import datetime

import trio
from attrs import frozen

from config.settings import Settings
from nursery_tasks.chat.session import session_of
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.accounts import PHONE
from nursery_tasks.clients.profiles import read_profile
from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.order import Origin
from nursery_tasks.reports.people import Person
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import one_line
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.whatsapp.gateway import MAX_TEXT, Inbound

SQL = load_statements(__file__)
_UNTOLD = SQL["untold"].format(phone=PHONE)

# Of one person, within an hour, that no admin has answered.
MAX_UNANSWERED_LINES = 10
# To each admin, however many people write. Lines that have to wait go together.
MAX_DIGESTS_A_MINUTE = 3
_LINE_LENGTH = 1500
_HOW_TO_ANSWER = "Answer with ADMIN SAY {who} <text>. ADMIN DONE {who} gives the chat back to the bot."
_CHECK_SECONDS = 5
MAX_KEPT_MESSAGES = 200


@frozen
class Message:
    text: str  # the person's is as the admins are told of it
    written_at: datetime
    by_admin: bool
    state: str | None  # of an admin's: the outbox's, or "delivered"
    error: str | None


def line_of(message: Inbound) -> str | None:
    """What the admins are told of *message*. On one line, so that it cannot pose as somebody else's."""
    if message.live_pin:
        return None
    text = one_line(message.text, MAX_TEXT)
    parts = [
        message.edit and "(edited)",
        message.media and "(a voice note, picture or file, which I cannot pass on)",
        message.pin and "(a pin at {:.5f},{:.5f})".format(*message.pin),
        text and f'"{text[:_LINE_LENGTH]}"',
        len(text) > _LINE_LENGTH and "(cut short)",
    ]
    return " ".join(part for part in parts if isinstance(part, str) and part) or None


async def begin(connection: Connection, account_id: int, origin: Origin, settings: Settings) -> str:
    """Return the reply to the person."""
    reply = Texts(origin.language)("human_begun", minutes=settings.handover_minutes)
    if limited := await pass_on(connection, account_id, "asks for a person.", origin, settings):
        return f"{reply} {limited}"
    return reply


async def pass_on(
    connection: Connection, account_id: int, line: str, origin: Origin, settings: Settings
) -> str | None:
    """Return a reply only for the first line that is over the limit."""
    address = origin.instance, origin.chat, origin.language
    await connection.execute(SQL["keep"], account_id, *address, settings.handover_minutes, True)
    over = not await _add_line(connection, account_id, line)
    if not over:
        await connection.execute(SQL["note_message"], account_id, line, None, MAX_KEPT_MESSAGES)
    changed = await connection.fetchval(SQL["note_limit"], account_id, over)
    return Texts(origin.language)("human_limit") if over and changed else None


async def say_to(connection: Connection, account_id: int, text: str, settings: Settings) -> bool:
    """Queue an admin's words. Return whether the admins hear the person's answer. Raises ``BadInput``."""
    if len(text) > MAX_TEXT:
        raise BadInput(f"That is longer than {MAX_TEXT} characters. Send it in parts.")
    row = await connection.fetchrow(SQL["address"], account_id)
    if row is None or row["chat"] is None:
        raise BadInput("I know of no chat with them. They must write to the bot first.")
    if row["blocked"]:
        raise BadInput(f"They are blocked. ADMIN UNBLOCK #{account_id} undoes that.")
    address, minutes = (row["instance"], row["chat"]), settings.handover_minutes
    if settings.admins:
        client = await read_profile(connection, row["client_tag"])
        language = session_of(row["session"]).language or client.language or settings.language
        if not await connection.fetchval(SQL["in_force"], account_id):
            notice = Texts(language)("human_joined", minutes=minutes)
            await enqueue(connection, *address, notice, Priority.REPLY)
        await connection.execute(SQL["keep"], account_id, *address, language, minutes, False)
        await connection.execute(SQL["answered"], account_id)
    sent_as = await enqueue(connection, *address, text, Priority.REPLY)
    await connection.execute(SQL["note_message"], account_id, text, sent_as, MAX_KEPT_MESSAGES)
    return bool(settings.admins)


async def read_messages(connection: Connection, account_id: int) -> list[Message]:
    """Since the admins have had the chat, oldest first."""
    return [Message(**row) for row in await connection.fetch(SQL["messages"], account_id)]


async def leave(connection: Connection, account_id: int) -> None:
    """By the person's own word."""
    if await end(connection, account_id):
        await _add_line(connection, account_id, "went back to the bot.")


async def end(connection: Connection, account_id: int, *, silently: bool = False) -> bool:
    """Return whether the admins had the chat."""
    row = await connection.fetchrow(SQL["end"], account_id)
    if row and not silently:
        text = Texts(row["language"])("human_over")
        await enqueue(connection, row["instance"], row["chat"], text, Priority.REPLY, mergeable=True)
    return row is not None


async def keep_ending_quiet_ones(database: Database) -> None:
    while True:
        await trio.sleep(_CHECK_SECONDS)
        await patiently(database.transaction, end_quiet_ones)


async def end_quiet_ones(connection: Connection) -> None:
    for row in await connection.fetch(SQL["end_quiet"]):
        text = Texts(row["language"])("human_unanswered" if row["unanswered"] else "human_over")
        await enqueue(connection, row["instance"], row["chat"], text, Priority.OUTGOING)
        if row["unanswered"]:
            await _add_line(connection, row["account_id"], "had no answer, and is back with the bot.")


async def any_untold(connection: Connection) -> bool:
    return bool(await connection.fetch(_UNTOLD, MAX_DIGESTS_A_MINUTE))


async def take_digest(connection: Connection) -> str | None:
    """As many waiting lines as fit a message. They count as told, so queue it in the same transaction."""
    lines: dict[int, str] = {}
    people: set[Person] = set()
    room = MAX_TEXT - 2 * len(_HOW_TO_ANSWER)
    for row in await connection.fetch(_UNTOLD, MAX_DIGESTS_A_MINUTE):
        person = Person(row["account_id"], row["name"], row["phone"])
        line = f"{person}: {row['text']}"
        if (room := room - len(line) - 1) < 0:
            break
        lines[row["id"]] = line
        people.add(person)
    if not lines:
        return None
    await connection.execute(SQL["told"], list(lines))
    who = f"#{people.pop().account}" if len(people) == 1 else "<who>"
    return "\n".join([*(lines[id] for id in sorted(lines)), _HOW_TO_ANSWER.format(who=who)])


async def _add_line(connection: Connection, account_id: int, line: str) -> bool:
    return bool(await connection.fetchval(SQL["add_line"], account_id, line, MAX_UNANSWERED_LINES))

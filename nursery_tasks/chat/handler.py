"""Acts on one inbound message. Claiming it, its effects and its reply are one transaction."""

import time
from collections import defaultdict
from collections.abc import Container

import structlog
from attrs import evolve

from config.settings import Settings
from nursery_tasks.chat import access
from nursery_tasks.chat.admin import admin_command, is_admin_command, names_a_command
from nursery_tasks.chat.admin.command import Caller
from nursery_tasks.chat.ordering import converse
from nursery_tasks.chat.parsing.intent import Intent, Word, read
from nursery_tasks.chat.session import Session, read_session, write_session
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients import accounts, codes
from nursery_tasks.database.pool import Connection
from nursery_tasks.orders.order import CHAT, Origin
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import Inbound

log = structlog.get_logger()

# The terminal chat's own user. Other names on that instance are the demo's customers.
OPERATOR = "you"
# A stranger's message is read only for its language, and long junk is slow to read.
_GREETING_LENGTH = 60
_CLAIM = "UPDATE leadline.inbox SET message = NULL WHERE id = $1 AND message IS NOT NULL RETURNING true"


def admin_ids(settings: Settings) -> list[str]:
    return [id for typed in settings.admins if (id := ids.from_typed(typed))]


class Handler:
    def __init__(self, settings: Settings, open_instances: Container[str] = ()) -> None:
        self._open_instances = open_instances
        self._settings = settings
        self._admins = {*admin_ids(settings), OPERATOR}
        per_minute = settings.rate_limits.messages_per_minute
        self._strangers = defaultdict[str, access.StrangerBudget](lambda: access.StrangerBudget(per_minute))

    async def handle(
        self, connection: Connection, row_id: int, instance: str, message: Inbound, where: str
    ) -> str:
        """Return what was made of it, for the log. *where* names the group, if it is one."""
        if not await connection.fetchval(_CLAIM, row_id):
            return "already handled"
        if ids.is_group(message.chat):
            known = await accounts.known_aliases(connection, message.aliases)
            if not (is_admin_command(message.text) and known & self._admins):
                return "ignored in a group"
            return await self._obey(connection, instance, message, Caller(message.aliases[0], group=where))

        account = await accounts.identify(connection, message.aliases, message.name)
        is_admin = bool(account.aliases & self._admins)
        if is_admin and is_admin_command(message.text):
            return await self._obey(connection, instance, message, Caller(message.aliases[0]))
        if account.blocked and not is_admin:
            return "blocked"
        allowed = (
            is_admin
            or account.has_code
            or self._settings.access == "open"
            or instance in self._open_instances
        )
        intent = read(
            message.text if allowed else message.text[:_GREETING_LENGTH],
            default_country=self._settings.country,
        )
        before = await read_session(connection, account.id)
        before = evolve(before, language=_language(before, intent))
        say = Texts(before.language or self._settings.language)
        now = time.time()

        reply: str | None
        if now < before.locked_until and not allowed:
            return "locked out"
        if await accounts.redeem(connection, account.id, message.text):
            session = evolve(before, wrong_codes=0, asked_for_code_at=0)
            reply, outcome = say("code_accepted"), "code accepted"
        elif not allowed:
            session, reply = access.turn_away(before, message.text, now, say)
            if reply and not self._strangers[instance].spend(now):
                session, reply = evolve(session, asked_for_code_at=before.asked_for_code_at), None
            outcome = "no access"
        elif codes.holds_a_code(message.text):
            session, reply, outcome = before, say("welcome"), "needless code"
        elif is_admin_command(message.text) and (
            intent.word is not Word.ORDER or names_a_command(message.text)
        ):
            session, reply, outcome = before, say("admins_only"), "not an admin"
        else:
            account = evolve(account, admin=is_admin)
            origin = Origin(CHAT, instance, message.chat, say.language)
            decided = await converse(connection, account, before, origin, message, intent, self._settings)
            session, reply = decided.session, decided.reply
            outcome = intent.word or "not understood"
        await write_session(connection, account.id, session)
        if reply:
            await enqueue(connection, instance, message.chat, reply, Priority.REPLY, mergeable=True)
        return outcome

    async def apologise(self, connection: Connection, row_id: int, instance: str, message: Inbound) -> None:
        """Set aside a message that cannot be handled, so that it does not hold up the rest."""
        claimed = await connection.fetchval(_CLAIM, row_id)
        if claimed and not ids.is_group(message.chat) and self._strangers[instance].spend(time.time()):
            text = Texts(self._settings.language)("trouble")
            await enqueue(connection, instance, message.chat, text, Priority.REPLY, mergeable=True)

    async def _obey(self, connection: Connection, instance: str, message: Inbound, caller: Caller) -> str:
        reply = await admin_command(connection, message.text, caller, self._settings)
        await enqueue(
            connection, instance, message.chat, reply.text, Priority.REPLY, confidential=reply.confidential
        )
        return "admin command"


def _language(session: Session, intent: Intent) -> str | None:
    """A greeting always sets the language. Any other message sets it only at first."""
    if intent.word is Word.GREETING:
        return intent.language or session.language
    return session.language or (
        intent.language if intent.word is Word.ORDER and intent.language != "en" else None
    )

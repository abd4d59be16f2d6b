"""Acts on one inbound message. Claiming it, its effects and its reply commit together."""

import time
from collections import defaultdict
from collections.abc import Container

import structlog
from attrs import evolve, frozen

from config.settings import Settings
from nursery_tasks.chat import access
from nursery_tasks.chat.admin import admin_command, is_admin_command, names_a_command
from nursery_tasks.chat.admin.command import Caller
from nursery_tasks.chat.conversation import Answer, answer, answer_for_admins
from nursery_tasks.chat.handover import line_of
from nursery_tasks.chat.loops import Rounds, next_round
from nursery_tasks.chat.ordering import carry_out, situation_of
from nursery_tasks.chat.parsing.intent import Intent, Word, read
from nursery_tasks.chat.session import Session, write_session
from nursery_tasks.chat.standing import Standing, read_standing
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients import accounts, codes
from nursery_tasks.clients.accounts import Account
from nursery_tasks.clients.profiles import read_profile
from nursery_tasks.database.pool import Connection
from nursery_tasks.orders.order import CHAT, Origin
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import Inbound

log = structlog.get_logger()

# A stranger's message is read only for its language, and long junk is slow to read.
_GREETING_LENGTH = 60
_CLAIM = "UPDATE leadline.inbox SET message = NULL WHERE id = $1 AND message IS NOT NULL RETURNING true"


def admin_ids(settings: Settings) -> list[str]:
    return [id for typed in settings.admins if (id := ids.from_typed(typed))]


@frozen
class Turn:
    outcome: str  # for the log
    answer: Answer | None = None  # None: nothing about the author is stored
    priority: Priority = Priority.REPLY


class Handler:
    def __init__(self, settings: Settings, open_instances: Container[str] = ()) -> None:
        self._open_instances = open_instances
        self._settings = settings
        self.admins = accounts.admin_aliases(settings)
        per_minute = settings.rate_limits.messages_per_minute
        self._strangers = defaultdict[str, access.StrangerBudget](lambda: access.StrangerBudget(per_minute))

    def talk(self, instance: str, message: Inbound, standing: Standing) -> Turn | None:
        """The turn, if it can be told without the database. Any other, or an effect, is for ``handle``."""
        if is_admin_command(message.text) and standing.account.aliases & self.admins:
            return None
        if ids.is_group(message.chat):
            return Turn("ignored in a group")
        if codes.candidates(message.text):
            return None
        return self._decide(instance, message, self._with_rights(standing))

    async def handle(
        self, connection: Connection, row_id: int, instance: str, message: Inbound, where: str
    ) -> str:
        """Return what was made of it, for the log. *where* names the group, if it is one."""
        if not await connection.fetchval(_CLAIM, row_id):
            return "already handled"
        if ids.is_group(message.chat):
            known = await accounts.known_aliases(connection, message.aliases)
            if not (is_admin_command(message.text) and known & self.admins):
                return "ignored in a group"
            return await self._obey(connection, instance, message, Caller(message.aliases[0], group=where))

        account = await accounts.identify(connection, message.aliases, message.name)  # which locks its row
        if account.aliases & self.admins and is_admin_command(message.text):
            return await self._obey(connection, instance, message, Caller(message.aliases[0]))
        standing = self._with_rights(await read_standing(connection, account, message.refers_to))
        heard = not self._shut_out(instance, standing)
        redeemed = heard and await accounts.redeem(connection, account.id, message.text)
        if redeemed:  # The welcome is in the language of the client that the code is for.
            invited = await accounts.identify(connection, message.aliases)
            standing = evolve(standing, profile=await read_profile(connection, invited.client_tag))
        turn = self._decide(instance, message, standing, redeemed=redeemed)
        if turn.answer:
            origin = Origin(CHAT, instance, message.chat, self._texts(turn.answer.session, standing).language)
            done = await carry_out(connection, standing, turn.answer, origin, self._settings)
            await write_session(connection, account.id, done.session)
            if done.reply:
                await enqueue(connection, instance, message.chat, done.reply, turn.priority, mergeable=True)
        return turn.outcome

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

    def _decide(self, instance: str, message: Inbound, standing: Standing, *, redeemed: bool = False) -> Turn:
        if why := self._shut_out(instance, standing):
            return Turn(why, Answer(standing.session))
        if standing.with_admins and not redeemed:
            word = read(message.text, homes=(self._settings.country,)).word
            return Turn(
                "with the admins", answer_for_admins(standing.session, standing.last, word, line_of(message))
            )
        if not (redeemed or self._has_access(instance, standing.account)):
            return self._turn_away(instance, message.text, standing)
        intent = read(message.text, homes=standing.homes(self._settings.country))
        before = _with_language(standing.session, intent)
        say = self._texts(before, standing)
        if redeemed:
            session = evolve(before, wrong_codes=0, asked_for_code_at=0)
            return Turn("code accepted", Answer(session, say("code_accepted")))
        if codes.holds_a_code(message.text):
            outcome, decided = "needless code", Answer(before, say("welcome"))
        elif is_admin_command(message.text) and (
            intent.word is not Word.ORDER or names_a_command(message.text)
        ):
            outcome, decided = "not an admin", Answer(before, say("admins_only"))
        else:
            situation = situation_of(evolve(standing, session=before), self._settings)
            outcome, decided = intent.word or "not understood", answer(situation, message, intent, say)
        return _unless_looping(outcome, decided, standing.session, message, intent)

    def _turn_away(self, instance: str, text: str, standing: Standing) -> Turn:
        budget, now = self._strangers[instance], time.time()
        if budget.is_spent(now) and not codes.is_guess(text):
            return Turn("no access")
        before = _with_language(
            standing.session, read(text[:_GREETING_LENGTH], homes=(self._settings.country,))
        )
        session, reply = access.turn_away(before, text, now, self._texts(before, standing))
        # Ranked below replies, so that no client waits at the pump behind strangers.
        return Turn(
            "no access", Answer(session, reply if reply and budget.spend(now) else None), Priority.OUTGOING
        )

    def _with_rights(self, standing: Standing) -> Standing:
        account = standing.account
        return evolve(standing, account=evolve(account, admin=bool(account.aliases & self.admins)))

    def _has_access(self, instance: str, account: Account) -> bool:
        return accounts.may_order(account, self._settings) or instance in self._open_instances

    def _shut_out(self, instance: str, standing: Standing) -> str | None:
        if standing.account.blocked and not standing.account.admin:
            return "blocked"
        locked = time.time() < standing.session.locked_until
        return "locked out" if locked and not self._has_access(instance, standing.account) else None

    def _texts(self, session: Session, standing: Standing) -> Texts:
        return Texts(session.language or standing.profile.language or self._settings.language)


def _unless_looping(outcome: str, decided: Answer, before: Session, message: Inbound, intent: Intent) -> Turn:
    """No away message is just STATUS, HELP or a pin, so those are answered however often they come."""
    if decided.effect or message.pin or intent.word in (Word.STATUS, Word.BALANCE, Word.HELP):
        return Turn(outcome, evolve(decided, session=evolve(decided.session, rounds=Rounds())))
    if not decided.reply:
        return Turn(outcome, decided)
    draft = decided.session.draft
    new_order = draft.ready and draft.request != before.draft.request
    rounds, answered = next_round(before.rounds, message.text, time.time(), new_order=new_order)
    if answered or (intent.word in (Word.STOP, Word.NO) and draft != before.draft):
        return Turn(outcome, evolve(decided, session=evolve(decided.session, rounds=rounds)))
    return Turn("taken for an auto-responder", Answer(evolve(before, rounds=rounds)))


def _with_language(session: Session, intent: Intent) -> Session:
    """A greeting always sets the language. Any other message sets it only at first."""
    if intent.word is Word.GREETING:
        return evolve(session, language=intent.language or session.language)
    shown = intent.language if intent.word is Word.ORDER and intent.language != "en" else None
    return evolve(session, language=session.language or shown)

"""Carries a conversation's turn out on the order lifecycle, inside the message's transaction."""

import time
from functools import partial

from attrs import evolve

from config.settings import Settings
from nursery_tasks.chat.conversation import Answer, Effect, Situation, answer
from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.chat.parsing.intent import Intent, Word
from nursery_tasks.chat.receipts import refusal_text
from nursery_tasks.chat.session import Session
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.accounts import Account, read_quota
from nursery_tasks.clients.territories import read_territory
from nursery_tasks.database.pool import Connection
from nursery_tasks.orders.lifecycle import place_order, stop_order
from nursery_tasks.orders.order import Origin
from nursery_tasks.orders.refusals import OrderRefused
from nursery_tasks.orders.search.pages import read_leads
from nursery_tasks.orders.status import last_file, last_order
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.registry import finds_emails
from nursery_tasks.runtime.text import one_line
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.whatsapp.gateway import Inbound


async def converse(
    connection: Connection,
    account: Account,
    session: Session,
    origin: Origin,
    message: Inbound,
    intent: Intent,
    settings: Settings,
) -> Answer:
    say, last = Texts(origin.language), await last_order(connection, account.id)
    wants_file = last and intent.word in (Word.RESEND, Word.CANT_OPEN)
    file = await last_file(connection, account.id) if wants_file else None
    quota = await read_quota(connection, account, settings) if intent.word is Word.STATUS else None
    situation = Situation(
        session,
        time.time(),
        last,
        has_file=file is not None,
        orders_left=quota.left if quota else None,
        territory=await read_territory(connection, account.client_tag),
        country=settings.country,
        has_emails=finds_emails(settings),
    )
    decided = answer(situation, message, intent, say)
    match decided.effect:
        case Effect.PLACE | Effect.CONTINUE:
            after = last.id if last and decided.effect is Effect.CONTINUE else None
            try:
                await place_order(connection, account, decided.request, origin, settings, after)
            except OrderRefused as refusal:
                return Answer(session, refusal_text(refusal, say))  # The draft stays, for another START.
        case Effect.STOP if last:
            await stop_order(connection, last.id, notifiers())
        case Effect.RESEND if file:
            send = partial(enqueue, connection, origin.instance, origin.chat, mergeable=True)
            await send(file.summary, Priority.OUTGOING, file_id=file.file_id)
        case Effect.TOP_FIVE if file:
            leads = (await read_leads(connection, file.order_id, at_most=5)).values()
            return evolve(decided, reply=say("top_five", leads="\n".join(map(_line, range(1, 6), leads))))
    return decided


def _line(number: int, place: Place) -> str:
    return f"{number}. " + ", ".join(
        one_line(part, 120) for part in (place.name, place.phone, place.website) if part
    )

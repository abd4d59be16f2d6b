"""What the conversation reads and writes about a person's orders, inside the message's transaction."""

import cattrs
from attrs import evolve

from config.settings import Settings
from nursery_tasks.chat.conversation import Answer, Effect, LastOrder, Situation
from nursery_tasks.chat.session import Session
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients import accounts
from nursery_tasks.clients.accounts import Account
from nursery_tasks.database.controls import read_controls
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders import records
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.runtime.text import one_line
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority

SQL = load_statements(__file__)


async def situation_of(
    connection: Connection, account: Account, session: Session, now: float, settings: Settings
) -> Situation:
    last = await connection.fetchrow(SQL["last_order"], account.id)
    situation = Situation(
        session,
        now,
        last=cattrs.structure(dict(last), LastOrder) if last else None,
        has_file=bool(last and await connection.fetchrow(SQL["last_file"], account.id)),
        country=settings.country,
        has_emails=settings.has_emails,
    )
    if account.client_tag is None:
        return situation
    entries = await connection.fetchval(records.SQL["territory"], account.client_tag)
    return evolve(situation, territory=Territory(entries or []))


async def with_limits(
    connection: Connection, situation: Situation, account: Account, is_admin: bool, settings: Settings
) -> Situation:
    """Adds the quota and the length of the queue, which only a few commands need."""
    (counts,) = await connection.fetch(SQL["count_open"])
    controls = await read_controls(connection, settings)
    slots = max(0 if controls.paused else controls.limit, counts["running"])
    situation = evolve(situation, queue_full=counts["open"] >= slots + settings.queue_limit)
    if is_admin and account.daily_limit is None:
        return situation
    limit = settings.daily_limit if account.daily_limit is None else account.daily_limit
    zone = account.time_zone or settings.time_zone
    used = await accounts.used_today(connection, account.id, situation.now, zone)
    return evolve(situation, orders_left=max(limit - used, 0), daily_limit=limit, time_zone=zone)


async def carry_out(
    connection: Connection,
    answer: Answer,
    last: LastOrder | None,
    account: Account,
    instance: str,
    chat: str,
    say: Texts,
) -> None:
    if answer.effect in (Effect.PLACE, Effect.CONTINUE):
        request = cattrs.unstructure(answer.request)
        order_id = await connection.fetchval(
            SQL["place"], account.id, account.client_tag, instance, chat, say.language, request
        )
        if answer.effect is Effect.CONTINUE and last:
            await connection.execute(records.SQL["carry_over"], order_id, last.id, answer.request.count)
    elif answer.effect is Effect.STOP and last:
        await stop_order(connection, last.id)
    elif answer.effect is Effect.RESEND:
        (order,) = await connection.fetch(SQL["last_file"], account.id)
        await enqueue(
            connection,
            instance,
            chat,
            order["summary"],
            Priority.OUTGOING,
            file_id=order["file_id"],
            mergeable=True,
        )
    elif answer.effect is Effect.TOP_FIVE:
        (order,) = await connection.fetch(SQL["last_file"], account.id)
        rows = await connection.fetch(records.SQL["leads"], order["id"], 0, 5)
        lines = [
            _line(number, cattrs.structure(row["place"], Place)) for number, row in enumerate(rows, start=1)
        ]
        await enqueue(
            connection,
            instance,
            chat,
            say("top_five", leads="\n".join(lines)),
            Priority.REPLY,
            mergeable=True,
        )


async def stop_order(connection: Connection, order_id: int) -> bool:
    """Return whether it was still open. Its owner is told either way: now, or when it has stopped."""
    order = await connection.fetchrow(SQL["stop"], order_id)
    if order and order["state"] == "stopped":
        await enqueue(
            connection,
            order["instance"],
            order["chat"],
            Texts(order["language"])("cancelled"),
            Priority.REPLY,
        )
    return order is not None


def _line(number: int, place: Place) -> str:
    return f"{number}. " + ", ".join(
        one_line(part, 120) for part in (place.name, place.phone, place.website) if part
    )

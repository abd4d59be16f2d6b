"""Carries a conversation's turn out on the order lifecycle, inside the message's transaction."""

import time
from functools import partial

from attrs import evolve

from config.settings import Settings
from nursery_tasks.chat import handover, own_schedules, past_orders
from nursery_tasks.chat.conversation import Answer, Effect, Situation
from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.chat.receipts import refusal_text
from nursery_tasks.chat.scheduled_runs import has_window
from nursery_tasks.chat.standing import Standing
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.quotas import quota_of
from nursery_tasks.database.pool import Connection
from nursery_tasks.ledger import book
from nursery_tasks.orders.estimate.estimate import Budget
from nursery_tasks.orders.lifecycle import place_order, stop_order
from nursery_tasks.orders.order import Origin
from nursery_tasks.orders.refusals import OrderRefused
from nursery_tasks.orders.search.covering import price_of_sending
from nursery_tasks.orders.search.pages import read_leads
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.registry import finds_emails, page_size, source_traits
from nursery_tasks.runtime.text import one_line
from nursery_tasks.schedules.registry import MAX_PER_PERSON, TooManySchedules
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority


def situation_of(standing: Standing, settings: Settings) -> Situation:
    quota = quota_of(standing.account, standing.recent_orders, settings)
    return Situation(
        standing.session,
        time.time(),
        standing.last,
        has_file=standing.file is not None,
        orders_left=quota.left if quota else None,
        territory=standing.territory,
        homes=standing.homes(settings.country),
        has_emails=finds_emails(settings),
        source=source_traits(settings),
        target=standing.target,
        profile=standing.profile,
        has_admins=bool(settings.admins and settings.chat_instances),
        balance=standing.balance,
        zone=standing.account.time_zone or settings.time_zone,
        has_schedules=standing.has_schedules,
        schedule_is_running=standing.scheduled_order is not None,
        has_window=has_window(settings),
        provider_paused=standing.provider_paused and source_traits(settings).paid,
        budget=Budget(settings.order_max_calls, page_size(settings))
        if source_traits(settings).paid
        else None,
    )


async def carry_out(
    connection: Connection, standing: Standing, decided: Answer, origin: Origin, settings: Settings
) -> Answer:
    say, account, last, file = Texts(origin.language), standing.account, standing.last, standing.file
    zone = account.time_zone or settings.time_zone
    with_draft = evolve(decided.session, draft=standing.session.draft)  # after a refusal, for another START
    match decided.effect:
        case Effect.PLACE | Effect.CONTINUE:
            after = last.id if last and decided.effect is Effect.CONTINUE else None
            try:
                await place_order(connection, account, decided.request, origin, settings, after)
            except OrderRefused as refusal:
                return Answer(with_draft, refusal_text(refusal, say))
            if standing.scheduled_order:
                return evolve(decided, reply=say("after_schedule"))
        case Effect.ADD_SCHEDULE if repeat := decided.repeat:
            try:
                added = await own_schedules.add(
                    connection, account, decided.request, repeat, origin, settings
                )
            except OrderRefused as refusal:
                return Answer(with_draft, refusal_text(refusal, say))
            except TooManySchedules:
                return Answer(with_draft, say("schedules_full", count=MAX_PER_PERSON))
            return evolve(decided, reply=added)
        case Effect.LIST_SCHEDULES:
            listed = await own_schedules.listing(connection, account, say)
            return evolve(decided, reply=f"{decided.reply} {listed}" if decided.reply else listed)
        case Effect.END_SCHEDULES:
            ended = await own_schedules.end(connection, account, decided.schedule_id, say)
            if decided.schedule_id is None and last and last.open:
                await stop_order(connection, last.id, notifiers())
            return evolve(decided, reply=ended)
        case Effect.STOP_SCHEDULED_ORDER if standing.scheduled_order:
            await stop_order(connection, standing.scheduled_order, notifiers())
        case Effect.STOP if last:
            await stop_order(connection, last.id, notifiers())
        case Effect.RESEND | Effect.TOP_FIVE if file:
            client, price, balance = await price_of_sending(connection, file.order_id)
            if price > max(balance, 0):
                return evolve(decided, reply=say("resend_no_credit"))
            # A file that is not paid for never arrived, so it is sent instead of its first leads.
            if decided.effect is Effect.TOP_FIVE and not price:
                leads = (await read_leads(connection, file.order_id, at_most=5)).values()
                return evolve(decided, reply=say("top_five", leads="\n".join(map(_line, range(1, 6), leads))))
            send = partial(enqueue, connection, origin.instance, origin.chat, mergeable=True)
            await send(file.summary, Priority.OUTGOING, file_id=file.file_id)
            if price:
                await book.settle(connection, client)
        case Effect.LIST_ORDERS:
            return evolve(decided, reply=await past_orders.listing(connection, account, zone, say))
        case Effect.SEND_AGAIN:
            return evolve(
                decided,
                reply=await past_orders.send_again(connection, account, decided.order_id, origin, zone),
            )
        case Effect.HAND_OVER:
            return evolve(decided, reply=await handover.begin(connection, account.id, origin, settings))
        case Effect.PASS_ON:
            return evolve(
                decided, reply=await handover.pass_on(connection, account.id, decided.line, origin, settings)
            )
        case Effect.TAKE_BACK:
            await handover.leave(connection, account.id)
    return decided


def _line(number: int, place: Place) -> str:
    return f"{number}. " + ", ".join(
        one_line(part, 120) for part in (place.name, place.phone, place.website) if part
    )

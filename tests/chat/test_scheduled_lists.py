"""Schedules in a chat: making and ending them, and how their runs speak."""

from collections import Counter
from datetime import UTC, datetime

import pytest
from attrs import evolve

from nursery_tasks.chat.conversation import Effect
from nursery_tasks.chat.notifiers import ChatNotifier
from nursery_tasks.chat.scheduled_runs import run_notifiers
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.credit import add_credit
from nursery_tasks.files.document import Document, store_file
from nursery_tasks.orders.lifecycle import finish_order
from nursery_tasks.orders.order import Ending, Receipt, order_of
from nursery_tasks.schedules.registry import MAX_PER_PERSON, list_schedules
from nursery_tasks.schedules.runs import run_if_due
from nursery_tasks.schedules.schedule import Wait
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority
from tests.chat.test_conversation import RUNNING, talk
from tests.chat.test_handover import SETTINGS, A, B, said, write
from tests.fakes.cloud import fake_cloud
from tests.fakes.harness import rows_of
from tests.fakes.people import add_person
from tests.fakes.provider import business
from tests.whatsapp.gateways.test_cloud import ANA, HELD, CloudStage

say = Texts("en")
ORDER = "dentists in 80302"
WEEKLY = f"{ORDER} every Monday"
FALL_DUE = "UPDATE leadline.schedules SET next_run_at = now(), retry_at = NULL; NOTIFY leadline, 'schedules'"
FALL_SILENT = "UPDATE leadline.accounts SET seen_at = now() - interval '25 hours'"
FINISHED = "SELECT count(finished_at) = $1 FROM leadline.orders"


def from_schedule(news, number=1):
    return say("schedule_says", number=number, news=news)


async def subscribe(database, person=A, text=WEEKLY):
    await write(database, person, text)
    return await write(database, person, "START")


async def fall_due(database, settings=SETTINGS, instances=None):
    """Each schedule gets its turn. Returns what each then waits for."""
    await database.execute(FALL_DUE)
    for schedule in await list_schedules(database):
        await database.transaction(run_if_due, schedule.id, settings, run_notifiers(settings, instances))
    return [schedule.waiting_for for schedule in await list_schedules(database)]


async def end_empty(database, ending):
    for row in await database.fetch("SELECT * FROM leadline.orders WHERE finished_at IS NULL"):
        await database.transaction(
            finish_order, order_of(row), Receipt(Counter(), ending, 1), None, ChatNotifier()
        )


async def states(database):
    return [row["state"] for row in await database.fetch("SELECT state FROM leadline.orders ORDER BY id")]


def test_the_confirmation_gives_the_next_runs_by_the_persons_clock():
    before_the_clocks_change = datetime(2027, 3, 8, 14, 30, tzinfo=UTC).timestamp()
    reply = talk(WEEKLY, now=before_the_clocks_change, zone="America/Denver").reply
    assert "every Monday at 08:00 (America/Denver)" in reply
    assert reply.splitlines()[1:-1] == [f"Monday 2027-03-{day} 08:00" for day in ("08", "15", "22")]
    assert talk(WEEKLY, has_window=True).reply == f"{say('schedule_window')}\n{talk(WEEKLY).reply}"


@pytest.mark.parametrize(
    ("facts", "messages", "effect", "reply"),
    [
        ({}, [WEEKLY, "ok"], Effect.ADD_SCHEDULE, None),
        (RUNNING, [WEEKLY, "ok"], Effect.ADD_SCHEDULE, None),
        ({}, [WEEKLY, "just once", "ok"], Effect.PLACE, None),
        ({}, [f"{ORDER} hourly", "ok"], None, say("ask_repeat", words="hourly")),
        ({}, ["every Monday", "ok"], None, say("ask_what_to_repeat")),
        ({"has_schedules": True}, ["stop"], Effect.LIST_SCHEDULES, say("nothing_to_stop")),
        ({"schedule_is_running": True}, ["stop"], Effect.STOP_SCHEDULED_ORDER, None),
        ({"schedule_is_running": True}, [ORDER, "stop"], None, say("dropped")),
        ({"schedule_is_running": True}, ["status"], None, say("schedule_running")),
        (RUNNING | {"schedule_is_running": True}, ["stop"], Effect.STOP, None),
        (RUNNING, ["stop all"], Effect.STOP, None),
    ],
)
def test_answers(facts, messages, effect, reply):
    decided = talk(*messages, **facts)
    assert (decided.effect, decided.reply) == (effect, reply)


def test_a_schedule_never_brings_earlier_leads_again():
    asked = f"{WEEKLY}, including ones I already have"
    assert talk(asked).reply == f"{say('note_only_new')} {talk(WEEKLY).reply}"
    assert not talk(asked, "ok").request.include_sent


async def test_a_subscription_from_its_first_message_to_its_end(chat):
    found = [business("Old One"), business("Old Two")]
    chat.provider.answer = lambda _params: list(found)
    async with chat.tree(NOTIFY_ON_START="true"):
        await chat.ask(A, WEEKLY)
        assert (await chat.ask(A, "START")).startswith("Schedule 1 is set. Its next run is on Monday")
        assert chat.provider.calls == []

        await chat.database.execute(FALL_DUE)
        first = await chat.hear(A)
        assert first.text == from_schedule(f"2 leads: {ORDER}. 2 seen = 2 new.")
        await chat.database.execute(FALL_DUE)
        assert (await chat.hear(A)).text == from_schedule(say("schedule_nothing_new", request=ORDER))
        await chat.database.execute(FALL_DUE)
        await chat.wait_for(FINISHED, 3)
        found.append(business("New One"))
        await chat.database.execute(FALL_DUE)
        assert [row["Name"] for row in rows_of((await chat.hear(A)).file_bytes)] == ["New One"]

        listed = await chat.ask(A, "SCHEDULES")
        assert (
            f"#1: {ORDER}, every Monday at 08:00 (next: Monday" in listed and "last time: 1 lead)" in listed
        )
        assert await chat.ask(B, "STOP 1") == say("schedule_unknown", number=1)
        assert await chat.ask(A, "STOP 1") == f"Schedule 1 has ended: {ORDER}, every Monday at 08:00."
        assert await chat.ask(A, "SCHEDULES") == say("schedules_none")
    assert len(chat.waha.sent_to(A)) == 8


async def test_outside_the_window_nothing_is_searched_or_sent_until_the_person_writes(stage):
    async with fake_cloud() as meta:
        bot = CloudStage(stage.database, stage.folder, stage.provider, meta)
        async with bot.tree():
            assert (await bot.ask(ANA, WEEKLY)).startswith(say("schedule_window"))
            await bot.ask(ANA, "START")
            await bot.database.execute(f"{FALL_SILENT}; {FALL_DUE}")
            await bot.wait_for("SELECT waiting_for = 'window' FROM leadline.schedules")
            assert (bot.provider.calls, len(meta.sent)) == ([], 2)

            hold = bot.provider.hold()
            await bot.ask(ANA, "hello")
            await bot.provider.wait_calls(1)
            await bot.database.execute(FALL_SILENT)  # It closes during the search.
            hold.release()
            await bot.wait_for(HELD, 1)
            assert await bot.database.fetchval("SELECT tried_at FROM leadline.outbox WHERE held") is None
            await bot.tell(ANA, "hello")
            assert len(rows_of((await bot.hear(ANA)).file_bytes)) == 3


async def test_bad_news_is_told_once_in_a_row(database):
    await subscribe(database)
    heard = []
    for ending in (Ending.PROVIDER, Ending.PROVIDER, Ending.COMPLETE, Ending.COMPLETE, Ending.PROVIDER):
        await fall_due(database)
        await end_empty(database, ending)
        heard.append(await said(database, A))
    failed = [from_schedule(say("schedule_failed", request=ORDER, reason=say("reason_provider")))]
    assert heard == [failed, [], [from_schedule(say("schedule_nothing_new", request=ORDER))], [], failed]
    assert await write(database, A, "more") == [say("nothing_to_start")]


async def test_a_person_is_told_once_that_the_balance_or_the_quota_is_used_up(stage):
    database = stage.database
    await stage.add_client()
    await add_person(database, f"{A}@c.us", "client_a")
    await subscribe(database)
    for leads in (5, -5):
        await database.transaction(add_credit, "client_a", leads)
    assert [await fall_due(database), await fall_due(database)] == [[None], [None]]
    assert await said(database, A) == [
        from_schedule(say("schedule_refused", request=ORDER, reason=say("no_credit")))
    ]
    await database.transaction(add_credit, "client_a", 5)
    await database.execute("UPDATE leadline.accounts SET daily_limit = 0")
    assert [await fall_due(database), await fall_due(database)] == [[Wait.QUOTA], [Wait.QUOTA]]
    assert await said(database, A) == [from_schedule(say("schedule_after_midnight", request=ORDER))]


async def test_an_open_run_is_stopped_alone_and_keeps_out_no_order(database):
    await subscribe(database)
    await fall_due(database)
    assert await write(database, A, "stop") == [from_schedule(say("cancelled"))]
    await fall_due(database)
    await write(database, A, "gyms in 80302")
    assert await write(database, A, "start") == [say("after_schedule")]
    assert await write(database, A, "stop") == [say("cancelled")]
    assert await states(database) == ["stopped", "accepted", "stopped"]
    await fall_due(database)  # skipped, so the open order is not its last run
    assert await write(database, A, "unsubscribe") == [
        f"Schedule 1 has ended: {ORDER}, every Monday at 08:00."
    ]
    assert (await states(database), await list_schedules(database)) == (["stopped"] * 3, [])


async def test_the_most_schedules_fit_in_one_message(database):
    long = "chiropractors, orthodontists and physiotherapists in 80302 and 80304 without website"
    for minute in range(MAX_PER_PERSON + 1):
        replies = await subscribe(
            database, text=f"{long} every Monday, Wednesday and Saturday at 9:{minute:02}"
        )
    assert replies == [say("schedules_full", count=MAX_PER_PERSON)]
    await fall_due(database)
    (listed,) = await write(database, A, "schedules")
    assert listed.endswith('"stop all".') and listed.count("\n#") == MAX_PER_PERSON


async def test_many_due_at_once_take_a_quarter_of_each_minutes_messages(database):
    settings = evolve(SETTINGS, rate_limits=evolve(SETTINGS.rate_limits, messages_per_minute=8))
    people = [f"1555555020{number}" for number in range(5)]
    for person in people:
        await subscribe(database, person)
    assert await fall_due(database, settings) == [None] * 2 + [Wait.CHAT] * 3

    async def a_minute_later():
        await database.execute(
            """UPDATE leadline.orders SET created_at = created_at - interval '61 seconds';
            DELETE FROM leadline.schedules WHERE waiting_for IS NULL"""
        )
        return await fall_due(database, settings)

    await end_empty(database, Ending.COMPLETE)
    assert await a_minute_later() == [Wait.CHAT] * 3  # The two messages have not gone.
    await said(database, people[0])
    assert await a_minute_later() == [None, None, Wait.CHAT]


async def test_nothing_is_searched_for_a_chat_that_cannot_take_the_file(database):
    await subscribe(database)
    assert await fall_due(database, instances=()) == [Wait.CHAT]
    await write(database, A, "human")
    assert await fall_due(database) == [Wait.CHAT]
    await write(database, A, "bot")
    file_id = await store_file(database, Document("leads.csv", "text/csv", b"a"))
    await enqueue(database, "default", f"{A}@c.us", "earlier", Priority.OUTGOING, file_id=file_id)
    await database.execute("UPDATE leadline.outbox SET queued_at = now() - interval '1 hour'")
    assert (await fall_due(database), await states(database)) == ([Wait.CHAT], [])
    await said(database, A)
    assert (await fall_due(database), await states(database)) == ([None], ["accepted"])

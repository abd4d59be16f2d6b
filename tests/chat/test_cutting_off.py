"""A blocked or revoked person gets no file, whatever their order was doing."""

import re

import pytest
import trio

from nursery_tasks.chat.admin import admin_command
from nursery_tasks.chat.admin.command import Caller
from nursery_tasks.chat.deliveries import settle_deliveries
from nursery_tasks.send_pump.delivery import Settlement, State
from nursery_tasks.send_pump.outbox import StoredOutbox
from nursery_tasks.send_pump.pacing import Pace
from tests.fakes.harness import eventually, rows_of, settings_of

A, B = "15555550101", "15555550102"
FILE_IS = "SELECT message_id FROM leadline.outbox WHERE file_id IS NOT NULL AND state = $1"
IDLE = "SELECT NOT EXISTS (SELECT FROM leadline.outbox WHERE state IN ('waiting', 'sending', 'unsure'))"
HERE = "FROM pg_stat_activity WHERE datname = current_database()"
WAITERS = f"SELECT count(*) >= $1 {HERE} AND wait_event_type = 'Lock'"


@pytest.fixture(params=[f"BLOCK {A}", "REVOKE 1"], ids=["block", "revoke"])
def command(request):
    return request.param


async def obey(chat, text):
    reply = await chat.database.transaction(
        admin_command, f"ADMIN {text}", Caller("shell:test"), settings_of()
    )
    assert reply.obeyed
    return reply.text


async def admit(chat, person):
    await chat.ask(person, re.search(r"\w{4}-\w{4}-\w{4}", await obey(chat, "INVITE"))[0])


async def hear_file(chat, person):
    while not (sent := await chat.hear(person)).file_name:
        pass
    return sent


def files(chat):
    return [sent for sent in chat.waha.sent_to(A) if sent.file_name]


async def standing(chat):
    """Of the first order: charged, leads withheld."""
    await chat.database.transaction(settle_deliveries)
    await chat.wait_for(IDLE)
    assert not any("could not send" in sent.text for sent in chat.waha.sent)
    sql = "SELECT charged, sent OR on_its_way FROM leadline.orders JOIN leadline.deliveries ON order_id = id"
    return tuple(await chat.database.fetchrow(f"{sql} WHERE id = 1"))


async def order_with_the_link_down(chat, tree):
    hold = chat.provider.hold()
    await chat.order(A)
    await chat.wait_for(IDLE)
    await chat.waha.set_status("STARTING")
    await eventually(lambda: not tree.pumps["default"].link.working)
    hold.release()
    return await chat.wait_for(FILE_IS, "waiting")


@pytest.mark.parametrize("state", ["waiting", "running"])
async def test_an_open_order_ends_free_of_charge_and_gives_up_its_slot(chat, command, state):
    hold = chat.provider.hold()
    await obey(chat, "PAUSE" if state == "waiting" else "RESUME")
    async with chat.tree(ACCESS="code", SCRAPE_LIMIT=1) as tree:
        await admit(chat, A)
        await chat.order(A)
        await chat.wait_for("SELECT state = $1 FROM leadline.orders", state)
        await obey(chat, command)
        await eventually(lambda: not tree.orders.admission.nursery.busy)
        await obey(chat, "RESUME")
        hold.release()
        await admit(chat, B)
        await chat.order(B)
        assert len(rows_of((await hear_file(chat, B)).file_bytes)) == 3
        assert (await standing(chat), files(chat)) == ((False, False), [])


async def test_a_queued_file_is_withdrawn(chat, command):
    async with chat.tree(ACCESS="code") as tree:
        await admit(chat, A)
        await order_with_the_link_down(chat, tree)
        await obey(chat, command)
        assert not await chat.database.fetchval("SELECT charged FROM leadline.orders")
        await chat.waha.set_status("WORKING")
        await chat.tell(A, "RESEND")
        assert (await standing(chat), files(chat)) == ((False, False), [])


@pytest.mark.parametrize("state", [State.SENDING, State.UNSURE, State.SENT])
async def test_a_try_that_fails_afterwards_is_not_repeated(chat, state):
    async with chat.tree(ACCESS="code") as tree:
        await admit(chat, A)
        id = await order_with_the_link_down(chat, tree)
        await chat.database.execute("UPDATE leadline.outbox SET state = $2 WHERE message_id = $1", id, state)
        await obey(chat, f"BLOCK {A}")
        again = Settlement(State.WAITING, "not now", held=state is State.SENT)
        await StoredOutbox(chat.database, "default").settle(id, state, again, Pace())
        assert await chat.database.fetchval(FILE_IS, "withdrawn") == id
        assert await standing(chat) == (False, False)


async def race(chat, table, *racers):
    """Each racer starts once those before it wait: the first for *table*, which is then let go."""

    async def hold():
        await chat.database.execute(
            f"DO $$ BEGIN LOCK leadline.{table} IN SHARE MODE; "
            "WHILE NOT EXISTS (SELECT FROM go) LOOP PERFORM pg_sleep(0.02); END LOOP; END $$"
        )

    await chat.database.execute("CREATE TABLE go ()")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(hold)
        await chat.wait_for(f"SELECT true {HERE} AND wait_event = 'PgSleep'")
        for count, racer in enumerate(racers, 1):
            nursery.start_soon(racer)
            await chat.wait_for(WAITERS, count)
        await chat.database.execute("INSERT INTO go DEFAULT VALUES")


@pytest.mark.parametrize("first", ["the end", "the command"])
async def test_a_race_with_the_orders_end_sends_no_file(chat, command, first):
    async def end():
        hold.release()

    hold = chat.provider.hold()
    async with chat.tree(ACCESS="code") as tree:
        await admit(chat, A)
        await chat.order(A)
        await chat.provider.wait_calls(1)
        await chat.wait_for(IDLE)
        await chat.waha.set_status("STARTING")
        await eventually(lambda: not tree.pumps["default"].link.working)
        if first == "the end":
            await race(chat, "ledger", end, lambda: obey(chat, command))
        else:
            await race(chat, "admin_commands", lambda: obey(chat, command), end)
        await eventually(lambda: not tree.orders.admission.nursery.busy)
        await chat.waha.set_status("WORKING")
        assert (await standing(chat), files(chat)) == ((False, False), [])


async def test_a_resend_that_races_with_it_sends_nothing_and_the_first_delivery_stands(chat, command):
    async with chat.tree(ACCESS="code"):
        await admit(chat, A)
        await chat.order(A)
        await hear_file(chat, A)
        await chat.wait_for(IDLE)
        await race(chat, "admin_commands", lambda: obey(chat, command), lambda: chat.tell(A, "RESEND"))
        assert (await standing(chat), len(files(chat))) == ((True, True), 1)
